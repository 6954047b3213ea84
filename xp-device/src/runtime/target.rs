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
    /// As `Sim`, for a GPU whose wavefronts have 64 lanes, as AMD's larger ones do.
    Sim64,
    /// One of NVIDIA's architectures: 90 is `sm_90`.
    Cuda(u32),
    /// One of AMD's architectures, whose names are in hexadecimal: 0x90a is `gfx90a`.
    Hip(u32),
}

impl Target {
    /// The threads in a warp, which is `xp::warp_size` in C++. CUDA's own functions have warps of 32 everywhere.
    #[inline]
    pub const fn warp_size(self) -> usize {
        match self {
            Self::Sim64 | Self::Hip(..0x1000) => 64,
            Self::Cpu | Self::Sim | Self::Cuda(_) | Self::Hip(_) => 32,
        }
    }

    /// Whether it is a real GPU, and not the host.
    #[inline]
    pub const fn is_gpu(self) -> bool {
        matches!(self, Self::Cuda(_) | Self::Hip(_))
    }

    /// Whether it is the host, with the schedules of a GPU.
    #[inline]
    pub const fn is_simulated(self) -> bool {
        matches!(self, Self::Sim | Self::Sim64)
    }

    /// The simulator whose warps are as large.
    pub const fn simulator(self) -> Self {
        if self.warp_size() == 64 { Self::Sim64 } else { Self::Sim }
    }

    /// As much of the shared memory that the back end offers as a block may have. `sim64` has the limit of AMD's GPUs.
    pub(crate) fn limit_shared(self, offered: usize) -> usize {
        if self == Self::Sim64 { offered.min(64 << 10) } else { offered }
    }

    /// Whether several blocks can form a cluster, and write to each other's shared memory.
    pub const fn has_clusters(self) -> bool {
        matches!(self, Self::Sim | Self::Cuda(90..))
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
            ("sim64", _) => Ok(Self::Sim64),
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
            Self::Sim64 => f.write_str("sim64"),
            Self::Cuda(arch) => write!(f, "sm_{arch}"),
            Self::Hip(arch) => write!(f, "gfx{arch:x}"),
        }
    }
}
