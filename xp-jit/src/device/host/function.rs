use std::ffi::c_void;

use super::block::{Entry, Kernel};
use super::{division, grid, shared};
use crate::device::check::{ON_HOST, Record};
use crate::device::{Attributes, Grid};
use crate::{Result, bail};

/// A kernel in a library. Whoever holds it keeps the library loaded.
#[derive(Clone, Copy)]
pub(crate) struct Function(pub(super) Entry);

impl Function {
    /// What a GPU would most likely be given, so that a kernel sees the same grid here.
    pub(in crate::device) const BLOCK: u32 = 256;

    /// An H100's limits.
    pub(in crate::device) const ATTRIBUTES: Attributes = Attributes {
        max_threads_per_block: 1024,
        max_dynamic_shared_bytes: shared::LIMIT,
        registers: None,
        static_shared_bytes: None,
        local_bytes: None,
        constant_bytes: None,
        cluster: None,
    };

    /// # Safety
    ///
    /// As for [`crate::device::Function::launch`].
    pub(in crate::device) unsafe fn launch(
        self,
        grid: &Grid,
        params: &[*const c_void],
        strict: bool,
        seed: Option<u32>,
    ) -> Result<()> {
        if grid.cluster.is_some() {
            bail!(Unsupported, "a cluster runs only on a GPU");
        }
        let kernel = Kernel { entry: self.0, params: params.as_ptr(), grid: *grid, strict, seed };
        // SAFETY: the caller's promises hold until this returns.
        let outcome = division::during_launch(|| unsafe { grid::run(kernel) });
        // The record says more about a failed check than the thread that it ended.
        outcome.or_else(|why| ON_HOST.with(Record::take).and(Err(why)))
    }
}
