use std::ffi::c_void;
use std::ops::Range;
use std::sync::Arc;

use super::block::{Entry, Kernel};
use super::races::{self, Binary};
use super::{division, grid, shared, threads};
use crate::checks::record::{ON_HOST, Record};
use crate::runtime::interface::BackendFunction;
use crate::{Attributes, Grid, Result, Stream, bail};

/// A kernel in a library. Whoever holds it keeps the library loaded.
pub(crate) struct Function {
    pub(super) entry: Entry,
    pub(super) watched: Option<Arc<Binary>>,
}

/// The size of block that a GPU would most likely be given, so that a kernel sees the same grid here.
const BLOCK: u32 = 256;
/// Each of so many blocks can still have several warps.
const SIMULATED_CLUSTER: usize = 4;

impl Attributes {
    /// The attributes of every kernel on `cpu` and `sim`, whose limits are an H100's.
    #[doc(hidden)]
    pub const OF_HOST: Self = Self {
        max_threads_per_block: 1024,
        max_dynamic_shared_bytes: shared::LIMIT,
        registers: None,
        static_shared_bytes: None,
        local_bytes: None,
        constant_bytes: None,
        cluster: None,
    };
}

impl BackendFunction for Function {
    fn prepare(&self) -> Result<Attributes> {
        Ok(Attributes::OF_HOST)
    }

    fn param_sizes(&self) -> Result<Option<Vec<usize>>> {
        Ok(None)
    }

    fn best_block(&self, _: u32) -> Result<u32> {
        Ok(BLOCK)
    }

    fn resident_blocks(&self, _: u32, _: u32) -> Result<usize> {
        Ok(threads::thread_count())
    }

    fn largest_cluster(&self, _: u32) -> Result<usize> {
        Ok(SIMULATED_CLUSTER)
    }

    unsafe fn launch(
        &self,
        stream: &Stream,
        grid: &Grid,
        params: &[*const c_void],
        written: &[Range<usize>],
    ) -> Result<()> {
        if grid.cluster.is_some() {
            bail!(Unsupported, "a cluster runs only on a GPU");
        }
        // In a schedule, the threads that skip a snippet, and its barriers, are xp's doing.
        let (target, seed) = (stream.device().target(), stream.device().seed);
        let (strict, warp) = (target.is_simulated() && !grid.scheduled, target.warp_size() as u32);
        let grid = Grid { in_order: grid.in_order || self.watched.is_some(), ..*grid };
        let kernel =
            Kernel { entry: self.entry, params: params.as_ptr(), grid, warp, strict, seed };
        // SAFETY: the caller's promises hold until this returns.
        let run = || division::during_launch(|| unsafe { grid::run(kernel) });
        let outcome = match &self.watched {
            Some(binary) => races::watching(binary, &grid, warp, written, run),
            None => run(),
        };
        // The record says more about a failed check than the thread that it ended.
        outcome.or_else(|why| ON_HOST.with(Record::take).and(Err(why)))
    }
}
