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
    /// One of NVIDIA's architectures: 90 is `sm_90`.
    Cuda(u32),
    /// One of AMD's architectures, whose names are in hexadecimal: 0x90a is `gfx90a`.
    Hip(u32),
}

impl Target {
    /// The threads in a warp, which is `xp::warp_size` in C++. The host runs blocks in warps of CUDA's size.
    #[inline]
    pub const fn warp_size(self) -> usize {
        match self {
            Self::Hip(..0x1000) => 64,
            Self::Cpu | Self::Sim | Self::Cuda(_) | Self::Hip(_) => 32,
        }
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        if let Some(Ok(arch)) =
            name.strip_prefix("gfx").map(|digits| u32::from_str_radix(digits, 16))
        {
            return Ok(Self::Hip(arch));
        }
        match (name, name.strip_prefix("sm_").map(str::parse)) {
            ("cpu", _) => Ok(Self::Cpu),
            ("sim", _) => Ok(Self::Sim),
            (_, Some(Ok(arch))) => Ok(Self::Cuda(arch)),
            _ => Err(error!(
                Argument,
                "`{name}` is not a target; use cpu, sim, or one like sm_90 or gfx942"
            )),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu => f.write_str("cpu"),
            Self::Sim => f.write_str("sim"),
            Self::Cuda(arch) => write!(f, "sm_{arch}"),
            Self::Hip(arch) => write!(f, "gfx{arch:x}"),
        }
    }
}
