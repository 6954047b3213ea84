//! A kernel whose grid the user chooses, loaded and ready to launch.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use xp_device::{Attributes, Function, Grid};

use crate::{Launch, Result, bail};

pub(crate) struct Launchable {
    pub function: Function,
    pub attributes: Attributes,
    /// The last amount of shared memory in the high half, and the best block for it in the low.
    best_block: AtomicU64,
}

impl Launchable {
    pub(crate) fn new(function: Function) -> Result<Self> {
        Ok(Self { attributes: function.prepare()?, function, best_block: AtomicU64::new(u64::MAX) })
    }

    /// The launch is not empty.
    #[inline]
    pub(crate) fn grid(&self, launch: &Launch) -> Result<Grid> {
        let device = self.function.device();
        let grid =
            launch.plan(device.target(), &self.attributes, |shared| self.best_block(shared))?;
        if grid.cooperative && device.ordinal().is_some() {
            let blocks = grid.block_count();
            let most = self.function.resident_blocks(grid.thread_count(), grid.shared)?;
            if blocks > most as u64 {
                bail!(
                    Argument,
                    "a cooperative launch of {blocks} blocks is too large: {most} fit at once"
                );
            }
        }
        Ok(grid)
    }

    #[inline]
    fn best_block(&self, shared: u32) -> Result<u32> {
        let last = self.best_block.load(Relaxed);
        if last >> 32 == u64::from(shared) {
            return Ok(last as u32);
        }
        let threads =
            self.function.best_block(shared)?.min(self.attributes.max_threads_per_block as u32);
        self.best_block.store(u64::from(shared) << 32 | u64::from(threads), Relaxed);
        Ok(threads)
    }
}
