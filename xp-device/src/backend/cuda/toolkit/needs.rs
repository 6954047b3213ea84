//! Which major versions of CUDA suit a driver and a GPU. The searches for NVRTC and for the libraries,
//! `xp doctor` and `xp install` all decide by this.

use std::fmt;

use crate::backend::cuda::{driver_version, gpu_archs};

const OLDEST_CUDA: u32 = 12;
/// The newest major version that xp is tested with. A newer one is used if it is there.
const NEWEST_CUDA: u32 = 13;
/// CUDA 13 has dropped Maxwell, Pascal and Volta, although its driver still serves them.
const OLDEST_ARCH_OF_13: u32 = 75;

/// The driver and the GPU that a part of NVIDIA's toolkit has to suit.
#[derive(Clone, Copy, Debug)]
pub struct CudaNeeds {
    /// The driver's major version of CUDA, if there is a driver that xp can use.
    pub driver: Option<u32>,
    /// The GPU's architecture, 70 for `sm_70`, if there is a GPU.
    pub arch: Option<u32>,
}

impl CudaNeeds {
    /// The needs of this architecture under this machine's driver. It does not start the driver.
    pub fn of(arch: Option<u32>) -> Self {
        let driver = driver_version().map(|version| version / 1000);
        Self { driver: driver.filter(|&major| major >= OLDEST_CUDA), arch }
    }

    /// The needs of all of this machine's GPUs, which are those of the oldest.
    pub fn of_machine() -> Self {
        Self::of(gpu_archs().into_iter().min())
    }

    /// Why a major version of CUDA does not suit, as the end of a sentence about it: "is too old for xp".
    pub fn objection(self, major: u32) -> Option<String> {
        if major < OLDEST_CUDA {
            Some("is too old for xp".into())
        } else if self.driver.is_some_and(|driver| major > driver) {
            Some("is newer than this driver".into())
        } else {
            let dropped = self.arch.filter(|&arch| major >= 13 && arch < OLDEST_ARCH_OF_13);
            dropped.map(|arch| format!("no longer supports sm_{arch}"))
        }
    }

    /// Whether this major version of CUDA suits.
    pub fn allow(self, major: u32) -> bool {
        self.objection(major).is_none()
    }

    /// The major versions that suit, newest first.
    pub fn versions(self) -> impl Iterator<Item = u32> {
        let all = OLDEST_CUDA..=self.driver.unwrap_or(NEWEST_CUDA);
        all.rev().filter(move |&major| self.allow(major))
    }

    /// The major version to install.
    pub fn best(self) -> u32 {
        self.versions().find(|&major| major <= NEWEST_CUDA).unwrap_or(OLDEST_CUDA)
    }
}

/// The command that installs this major version of CUDA, on a machine that it suits.
pub fn install_command(major: u32) -> String {
    if major < NEWEST_CUDA { format!("xp install --cuda {major}") } else { "xp install".into() }
}

impl fmt::Display for CudaNeeds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.driver, self.arch) {
            (Some(major), Some(arch)) => {
                write!(f, "an sm_{arch} GPU and a driver for CUDA {major}")
            }
            (Some(major), None) => write!(f, "a driver for CUDA {major}, and no GPU"),
            (None, _) => f.write_str("no NVIDIA driver"),
        }
    }
}
