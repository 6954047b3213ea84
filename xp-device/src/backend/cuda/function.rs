use std::ffi::c_void;
use std::ptr::null_mut;

use smallvec::SmallVec;

use super::driver::{check, driver_version, fetch};
use super::graph::Builder;
use super::sys::{
    self, CUfunction_attribute as Attribute, CUlaunchAttributeID as Id,
    CUlaunchAttributeValue as Value,
};
use super::{Gpu, Queue};
use crate::runtime::interface::BackendFunction;
use crate::{Attributes, Grid, Result, Stream};

/// Smaller blocks leave less of the GPU idle at the end of a launch.
const PREFERRED_BLOCK: i32 = 256;
const DEFAULT_SHARED_LIMIT: usize = 48 << 10;

/// A kernel in a module. Whoever holds it keeps the module loaded.
pub(crate) struct Function {
    gpu: &'static Gpu,
    raw: sys::CUfunction,
    /// Whether `xp::await_stream` does anything in it, so that it may start before earlier ones end.
    may_start_early: bool,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Function {}
// SAFETY: as above.
unsafe impl Sync for Function {}

impl Function {
    /// # Safety
    ///
    /// `raw` is a function in a module on `gpu` that stays loaded while the value is used.
    pub(super) unsafe fn new(gpu: &'static Gpu, raw: sys::CUfunction) -> Result<Self> {
        let function = Self { gpu, raw, may_start_early: false };
        let arch = function.attribute(Attribute::CU_FUNC_ATTRIBUTE_PTX_VERSION)?;
        // Before CUDA 12.3 graphs refuse such launches.
        Ok(Self { may_start_early: arch >= 90 && driver_version() >= Some(12030), ..function })
    }

    fn attribute(&self, which: Attribute) -> Result<usize> {
        let _current = self.gpu.enter()?;
        // SAFETY: the function is loaded, and the call fills in its first argument.
        let value = unsafe {
            fetch("asking about the kernel", |to| sys::cuFuncGetAttribute(to, which, self.raw))
        };
        value.map(|value| value as usize)
    }
}

/// A launch of the grid, with no stream and no attributes.
#[inline]
fn configuration(grid: &Grid) -> sys::CUlaunchConfig {
    sys::CUlaunchConfig {
        blocks: grid.blocks,
        threads: grid.threads,
        shared: grid.shared,
        stream: null_mut(),
        attributes: null_mut(),
        attribute_count: 0,
    }
}

impl BackendFunction for Function {
    fn prepare(&self) -> Result<Attributes> {
        let _current = self.gpu.enter()?;
        let static_shared = self.attribute(Attribute::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?;
        let dynamic_shared = self.gpu.shared_limit.saturating_sub(static_shared);
        if self.gpu.shared_limit > DEFAULT_SHARED_LIMIT {
            let which = Attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: the function is loaded. This raises a limit, and reserves nothing.
            check("allowing the kernel more shared memory", unsafe {
                sys::cuFuncSetAttribute(self.raw, which, dynamic_shared as i32)
            })?;
        }
        let cluster = [
            Attribute::CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH,
            Attribute::CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT,
            Attribute::CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH,
        ];
        if self.gpu.arch() >= 90 {
            let which = Attribute::CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED;
            // SAFETY: as above.
            check("allowing the kernel large clusters", unsafe {
                sys::cuFuncSetAttribute(self.raw, which, 1)
            })?;
        }
        Ok(Attributes {
            max_threads_per_block: self
                .attribute(Attribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            max_dynamic_shared_bytes: dynamic_shared,
            registers: Some(self.attribute(Attribute::CU_FUNC_ATTRIBUTE_NUM_REGS)?),
            static_shared_bytes: Some(static_shared),
            local_bytes: Some(self.attribute(Attribute::CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)?),
            constant_bytes: Some(self.attribute(Attribute::CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES)?),
            cluster: Some(cluster.map(|which| self.attribute(which).unwrap_or(0)))
                .filter(|size| !size.contains(&0)),
        })
    }

    /// `None` before CUDA 12.4.
    fn param_sizes(&self) -> Result<Option<Vec<usize>>> {
        let _current = self.gpu.enter()?;
        let (mut sizes, mut offset, mut size) = (Vec::new(), 0, 0);
        loop {
            // SAFETY: the function is loaded, and the call fills in its last two arguments.
            match unsafe { sys::cuFuncGetParamInfo(self.raw, sizes.len(), &mut offset, &mut size) }
            {
                0 => sizes.push(size),
                sys::NOT_SUPPORTED => return Ok(None),
                // It fails past the last parameter.
                _ => return Ok(Some(sizes)),
            }
        }
    }

    fn best_block(&self, shared: u32) -> Result<u32> {
        let _current = self.gpu.enter()?;
        let best_up_to = |limit| {
            let (mut blocks, mut threads) = (0, 0);
            // SAFETY: the function is loaded, and the call fills in its first two arguments.
            let outcome = unsafe {
                sys::cuOccupancyMaxPotentialBlockSize(
                    &mut blocks,
                    &mut threads,
                    self.raw,
                    0,
                    shared as usize,
                    limit,
                )
            };
            check("working out the kernel's occupancy", outcome)
                .map(|()| (blocks * threads, threads as u32))
        };
        let (small, any) = (best_up_to(PREFERRED_BLOCK)?, best_up_to(0)?);
        Ok(if 4 * small.0 >= 3 * any.0 { small.1 } else { any.1 }.max(1))
    }

    fn resident_blocks(&self, threads: u32, shared: u32) -> Result<usize> {
        let _current = self.gpu.enter()?;
        // SAFETY: the function is loaded, and the call fills in its first argument.
        let each = unsafe {
            fetch("working out the kernel's occupancy", |to| {
                sys::cuOccupancyMaxActiveBlocksPerMultiprocessor(
                    to,
                    self.raw,
                    threads as i32,
                    shared as usize,
                )
            })
        }?;
        Ok(each as usize * self.gpu.multiprocessors as usize)
    }

    fn largest_cluster(&self, shared: u32) -> Result<usize> {
        // Code for an older GPU knows nothing of clusters, wherever it runs.
        if self.attribute(Attribute::CU_FUNC_ATTRIBUTE_PTX_VERSION)? < 90 {
            return Ok(1);
        }
        let threads = self.attribute(Attribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)? as u32;
        // The grid only has to divide into clusters of any size.
        let config = configuration(&Grid { shared, ..Grid::of_schedule(64, threads) });
        let _current = self.gpu.enter()?;
        // SAFETY: the function is loaded, and the call fills in its first argument.
        let blocks = unsafe {
            fetch("working out the kernel's largest cluster", |to| {
                sys::cuOccupancyMaxPotentialClusterSize(to, self.raw, &config)
            })
        }?;
        Ok(blocks.max(1) as usize)
    }

    unsafe fn launch(
        &self,
        stream: &Stream,
        grid: &Grid,
        params: &[*const c_void],
        _: &[std::ops::Range<usize>],
    ) -> Result<()> {
        let queue = Queue::behind(stream);
        let _current = self.gpu.enter()?;
        let mut attributes = SmallVec::<[_; 2]>::new();
        let mut add = |id, numbers: &[u32]| {
            let value = Value(std::array::from_fn(|at| numbers.get(at).copied().unwrap_or(0)));
            attributes.push(sys::CUlaunchAttribute { id, value });
        };
        let starts_early = grid.scheduled && self.may_start_early;
        if starts_early && queue.builder.is_none() {
            add(Id::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, &[1]);
        }
        if grid.cooperative {
            add(Id::CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &[1]);
        }
        if let Some(blocks) = grid.cluster {
            add(Id::CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, &blocks);
        }
        if let Some(mut builder) = Builder::of(queue) {
            let kernel = (self.raw, grid, params);
            // SAFETY: the caller vouches for the kernel.
            return unsafe { builder.launch(kernel, &attributes, starts_early) };
        }
        let config = sys::CUlaunchConfig {
            stream: queue.raw(),
            attributes: attributes.as_ptr(),
            attribute_count: attributes.len() as u32,
            ..configuration(grid)
        };
        // A kernel's first launch allocates its local memory.
        self.gpu.with_room(|| {
            // SAFETY: the caller vouches for the kernel. The driver only reads the parameters, now.
            let outcome = unsafe { sys::cuLaunchKernelEx(&config, self.raw, params.as_ptr(), 0) };
            check("launching", outcome)
        })
    }
}
