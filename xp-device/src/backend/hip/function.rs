//! Kernels on AMD's GPUs: their limits, and their launches.

use std::ffi::c_void;
use std::ops::Range;
use std::ptr::null_mut;

use super::runtime::CALLS;
use super::sys;
use crate::backend::gpu::calls::RawFunction;
use crate::backend::gpu::{Gpu, Queue};
use crate::runtime::interface::BackendFunction;
use crate::{Attributes, Grid, Result, Stream, bail};

/// A wavefront for each of a compute unit's four vector units, which is the block that AMD advises.
const PREFERRED_BLOCK: usize = 256;

/// A kernel in a module. Whoever holds it keeps the module loaded.
pub(super) struct Function {
    gpu: &'static Gpu,
    raw: RawFunction,
}

// SAFETY: the run time's handles may be used from any thread.
unsafe impl Send for Function {}
// SAFETY: as above.
unsafe impl Sync for Function {}

impl Function {
    /// # Safety
    ///
    /// `raw` is a function in a module on `gpu` that stays loaded while the value is used.
    pub(super) unsafe fn new(gpu: &'static Gpu, raw: RawFunction) -> Self {
        Self { gpu, raw }
    }

    fn attribute(&self, which: u32) -> Result<usize> {
        let _current = self.gpu.enter()?;
        // SAFETY: the function is loaded, and the call fills in its first argument.
        let value = unsafe {
            CALLS.fetch("asking about the kernel", |to| {
                sys::hipFuncGetAttribute(to, which, self.raw)
            })
        };
        value.map(|value| value as usize)
    }
}

impl BackendFunction for Function {
    fn prepare(&self) -> Result<Attributes> {
        let static_shared = self.attribute(sys::HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?;
        Ok(Attributes {
            max_threads_per_block: self.attribute(sys::HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            max_dynamic_shared_bytes: self.gpu.shared_limit.saturating_sub(static_shared),
            registers: Some(self.attribute(sys::HIP_FUNC_ATTRIBUTE_NUM_REGS)?),
            static_shared_bytes: Some(static_shared),
            local_bytes: Some(self.attribute(sys::HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)?),
            constant_bytes: None,
            cluster: None,
        })
    }

    fn param_sizes(&self) -> Result<Option<Vec<usize>>> {
        Ok(None)
    }

    fn best_block(&self, _: u32) -> Result<u32> {
        Ok(self.attribute(sys::HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?.clamp(1, PREFERRED_BLOCK)
            as u32)
    }

    fn resident_blocks(&self, threads: u32, shared: u32) -> Result<usize> {
        let _current = self.gpu.enter()?;
        // SAFETY: the function is loaded, and the call fills in its first argument.
        let each = unsafe {
            CALLS.fetch("working out the kernel's occupancy", |to| {
                sys::hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(
                    to,
                    self.raw,
                    threads as i32,
                    shared as usize,
                )
            })
        }?;
        Ok(each as usize * self.gpu.multiprocessors as usize)
    }

    fn largest_cluster(&self, _: u32) -> Result<usize> {
        Ok(1)
    }

    unsafe fn launch(
        &self,
        stream: &Stream,
        grid: &Grid,
        params: &[*const c_void],
        _: &[Range<usize>],
    ) -> Result<()> {
        let Grid { blocks, threads, shared, .. } = *grid;
        if grid.cluster.is_some() {
            bail!(Unsupported, "AMD's GPUs have no clusters");
        } else if blocks
            .iter()
            .zip(threads)
            .any(|(blocks, threads)| blocks.checked_mul(threads).is_none())
        {
            bail!(
                Unsupported,
                "on AMD's GPUs a launch has fewer than 2^32 threads along each axis, not {blocks:?} blocks of {threads:?}"
            );
        }
        let (stream, _current) = (Queue::behind(stream).raw(), self.gpu.enter()?);
        let ([x, y, z], [width, height, depth]) = (blocks, threads);
        let (raw, params) = (self.raw, params.as_ptr().cast_mut().cast());
        // A kernel's first launch allocates its local memory.
        self.gpu.with_room(|| {
            // SAFETY: the caller vouches for the kernel. The run time only reads the parameters, now.
            CALLS.check("launching", unsafe {
                match grid.cooperative {
                    true => sys::hipModuleLaunchCooperativeKernel(
                        raw, x, y, z, width, height, depth, shared, stream, params,
                    ),
                    false => sys::hipModuleLaunchKernel(
                        raw,
                        x,
                        y,
                        z,
                        width,
                        height,
                        depth,
                        shared,
                        stream,
                        params,
                        null_mut(),
                    ),
                }
            })
        })
    }
}
