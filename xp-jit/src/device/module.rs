//! Binaries that are loaded on a device, for the rest of the process, and their kernels.

use std::ffi::c_void;

use super::check::Mode;
use super::{Buffer, Device, Grid, Kind, Stream, Use, cuda, host, ordered};
use crate::Result;

#[derive(Clone, Copy)]
pub(crate) struct Module {
    device: Device,
    loaded: Loaded,
}

#[derive(Clone, Copy)]
enum Loaded {
    Cuda(cuda::Module),
    Host(host::Module),
}

#[derive(Clone, Copy)]
pub(crate) enum Function {
    Cuda(cuda::Function),
    Host(host::Function),
}

/// What a compiled kernel uses, and its limits. What only a GPU's compiler knows is `None` on `cpu`
/// and `sim`, whose limits are an H100's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Attributes {
    /// The largest block that it can be launched with.
    pub max_threads_per_block: usize,
    /// The most dynamic shared memory that a block can have.
    pub max_dynamic_shared_bytes: usize,
    /// For each thread.
    pub registers: Option<usize>,
    /// For each block.
    pub static_shared_bytes: Option<usize>,
    /// For each thread: spilled registers, and arrays that did not fit in any.
    pub local_bytes: Option<usize>,
    /// Of the whole module.
    pub constant_bytes: Option<usize>,
    /// The size in `__cluster_dims__`, if the kernel states one.
    pub cluster: Option<[usize; 3]>,
}

impl Attributes {
    pub(crate) const OF_HOST: Self = host::Function::ATTRIBUTES;
}

impl Module {
    /// `image` is whole, and was compiled for the device's target.
    pub(crate) fn load(device: Device, image: &[u8]) -> Result<Self> {
        let loaded = match device.0 {
            Kind::Cuda(gpu) => Loaded::Cuda(cuda::Module::load(gpu, image)?),
            Kind::Cpu | Kind::Sim(_) => Loaded::Host(host::Module::load(image)?),
        };
        Ok(Self { device, loaded })
    }

    pub(crate) fn function(&self, symbol: &str) -> Result<Function> {
        match self.loaded {
            Loaded::Cuda(module) => module.function(symbol).map(Function::Cuda),
            Loaded::Host(module) => module.function(symbol).map(Function::Host),
        }
    }

    /// The memory of a variable. Its uses are not put in order with launches.
    pub(crate) fn variable(&self, symbol: &str) -> Result<Buffer> {
        let (address, len) = match self.loaded {
            Loaded::Cuda(module) => module.variable(symbol)?,
            Loaded::Host(module) => module.variable(symbol)?,
        };
        Ok(Buffer::foreign(self.device, address, len))
    }
}

impl Function {
    /// Allows the kernel all the shared memory that there is, and says what it can do then.
    pub(crate) fn prepare(self) -> Result<Attributes> {
        match self {
            Self::Cuda(function) => function.prepare(),
            Self::Host(_) => Ok(Attributes::OF_HOST),
        }
    }

    /// The size of each parameter, if the device can tell.
    pub(crate) fn param_sizes(self) -> Result<Option<Vec<usize>>> {
        match self {
            Self::Cuda(function) => function.param_sizes(),
            Self::Host(_) => Ok(None),
        }
    }

    /// The size of block that keeps the device busiest, given its dynamic shared memory.
    pub(crate) fn best_block(self, shared: u32) -> Result<u32> {
        match self {
            Self::Cuda(function) => function.best_block(shared),
            Self::Host(_) => Ok(host::Function::BLOCK),
        }
    }

    /// How many such blocks the device can hold at once.
    pub(crate) fn resident_blocks(self, threads: u32, shared: u32) -> Result<usize> {
        match self {
            Self::Cuda(function) => function.resident_blocks(threads, shared),
            Self::Host(_) => Ok(rayon::current_num_threads()),
        }
    }

    /// Queues the kernel; on the host, runs it.
    ///
    /// # Safety
    ///
    /// The function was loaded on the stream's device, and `params` points to each of its
    /// parameters. With this grid it is sound to run, and touches no buffer but those in `uses`.
    #[inline]
    pub(crate) unsafe fn launch(
        self,
        stream: &Stream,
        grid: &Grid,
        params: &[*const c_void],
        uses: &mut [Use],
    ) -> Result<()> {
        // SAFETY: the caller vouches for the kernel, and `ordered` keeps others off its buffers.
        ordered(stream, uses, || unsafe {
            match (self, stream.queue(), stream.device().0) {
                (Self::Cuda(function), Some(queue), _) => function.launch(queue, grid, params),
                (Self::Host(function), _, Kind::Cpu) => function.launch(grid, params, false, None),
                // The threads that skip a snippet, and its barriers, are xp's doing.
                (Self::Host(function), _, Kind::Sim(seed)) => {
                    function.launch(grid, params, !grid.scheduled, seed)
                }
                _ => unreachable!("a function is launched on the device that loaded it"),
            }
        })?;
        if Mode::current()? == Mode::Sync
            && !stream.queue().is_some_and(|queue| queue.is_capturing())
        {
            stream.synchronize()?;
        }
        Ok(())
    }
}
