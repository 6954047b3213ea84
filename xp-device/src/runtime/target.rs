use std::fmt;
use std::str::FromStr;

use crate::{Error, Result, error};

/// What a kernel is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// The host's processor, with schedules of loops.
    Cpu,
    /// The host's processor, with the schedules of a GPU.
    Sim,
    /// A GPU architecture: 90 is `sm_90`.
    Cuda(u32),
}

impl Target {
    /// The threads in a warp, which is `xp::warp_size` in C++. The host runs blocks in warps of CUDA's size.
    #[inline]
    pub const fn warp_size(self) -> usize {
        match self {
            Self::Cpu | Self::Sim | Self::Cuda(_) => 32,
        }
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match (name, name.strip_prefix("sm_").map(str::parse)) {
            ("cpu", _) => Ok(Self::Cpu),
            ("sim", _) => Ok(Self::Sim),
            (_, Some(Ok(arch))) => Ok(Self::Cuda(arch)),
            _ => Err(error!(Argument, "`{name}` is not a target; use cpu, sim, or one like sm_90")),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu => f.write_str("cpu"),
            Self::Sim => f.write_str("sim"),
            Self::Cuda(arch) => write!(f, "sm_{arch}"),
        }
    }
}
