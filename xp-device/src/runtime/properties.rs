//! What a device is, and how much of its memory xp holds.

use super::{Device, recording};
use crate::Result;

/// What [`Device::properties`] tells. What only a GPU has is `None` on `cpu` and `sim`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Properties {
    /// The model, as its maker calls it.
    pub name: String,
    /// The size of the device's memory.
    pub memory_bytes: usize,
    /// How much of that is not taken by any process, or by xp's pool.
    pub free_bytes: usize,
    /// A GPU's multiprocessors, or the threads that kernels use on the host.
    pub processors: usize,
    /// The most shared memory that a block can have.
    pub max_shared_bytes: usize,
    /// Major and minor: `(9, 0)` for an H100.
    pub compute_capability: Option<(u32, u32)>,
    /// The size of its last cache.
    pub l2_bytes: Option<usize>,
    /// The newest CUDA that its driver supports, major and minor.
    pub cuda_version: Option<(u32, u32)>,
}

/// The memory that xp holds on a device. `cpu` and `sim` share theirs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolUsage {
    /// The bytes in arrays, graphs and the scratch memory of streams.
    pub used_bytes: usize,
    /// The used bytes, and those that are kept for reuse.
    pub total_bytes: usize,
}

impl Device {
    /// The device's model and sizes.
    pub fn properties(self) -> Result<Properties> {
        let offered = self.backend().properties()?;
        let max_shared_bytes = self.target().limit_shared(offered.max_shared_bytes);
        Ok(Properties { max_shared_bytes, ..offered })
    }

    /// How much of its memory xp holds. This does not wait.
    pub fn pool_usage(self) -> Result<PoolUsage> {
        self.backend().pool_usage()
    }

    /// Limits the [`used_bytes`](PoolUsage::used_bytes) of the pool, or lifts the limit. An allocation past it is an error of the
    /// kind `OutOfMemory`. The pool also keeps no more for reuse than fits beside them. Workspaces count, such as the
    /// 32 MiB of a matrix product on `sm_90`. This call releases what is kept now.
    pub fn set_pool_limit(self, bytes: impl Into<Option<usize>>) -> Result<()> {
        self.release_memory()?;
        self.backend().budget().set_limit(bytes.into());
        Ok(())
    }

    /// The limit that [`set_pool_limit`](Self::set_pool_limit) has set.
    pub fn pool_limit(self) -> Option<usize> {
        self.backend().budget().limit()
    }

    /// Waits for the device, and gives the memory that is kept for reuse back to the system.
    pub fn release_memory(self) -> Result<()> {
        recording::refuse("releasing memory")?;
        self.backend().release_memory()
    }
}
