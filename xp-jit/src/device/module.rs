//! Binaries that are loaded on a device, for the rest of the process, and their kernels.

use smallvec::SmallVec;

use super::recording::submit_borrowed;
use super::{Buffer, Device, Grid, Kind, Param, Stream, Use, cuda, host};
use crate::{Result, trace};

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
pub(crate) struct Function {
    /// As the user knows it.
    name: &'static str,
    code: Code,
}

#[derive(Clone, Copy)]
enum Code {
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

    pub(crate) fn function(&self, symbol: &str, name: &str) -> Result<Function> {
        let code = match self.loaded {
            Loaded::Cuda(module) => Code::Cuda(module.function(symbol)?),
            Loaded::Host(module) => Code::Host(module.function(symbol)?),
        };
        Ok(Function { name: trace::intern(name), code })
    }

    /// The memory of a variable. Its uses are not put in order with launches.
    pub(crate) fn variable(&self, symbol: &str) -> Result<Buffer> {
        let (address, len) = match self.loaded {
            Loaded::Cuda(module) => module.variable(symbol)?,
            Loaded::Host(module) => module.variable(symbol)?,
        };
        Ok(Buffer::foreign(self.device, address, len, None))
    }
}

impl Function {
    pub(crate) fn is_on_gpu(self) -> bool {
        matches!(self.code, Code::Cuda(_))
    }

    /// Allows the kernel all the shared memory that there is, and says what it can do then.
    pub(crate) fn prepare(self) -> Result<Attributes> {
        match self.code {
            Code::Cuda(function) => function.prepare(),
            Code::Host(_) => Ok(Attributes::OF_HOST),
        }
    }

    /// The size of each parameter, if the device can tell.
    pub(crate) fn param_sizes(self) -> Result<Option<Vec<usize>>> {
        match self.code {
            Code::Cuda(function) => function.param_sizes(),
            Code::Host(_) => Ok(None),
        }
    }

    /// The size of block that keeps the device busiest, given its dynamic shared memory.
    pub(crate) fn best_block(self, shared: u32) -> Result<u32> {
        match self.code {
            Code::Cuda(function) => function.best_block(shared),
            Code::Host(_) => Ok(host::Function::BLOCK),
        }
    }

    /// How many such blocks the device can hold at once.
    pub(crate) fn resident_blocks(self, threads: u32, shared: u32) -> Result<usize> {
        match self.code {
            Code::Cuda(function) => function.resident_blocks(threads, shared),
            Code::Host(_) => Ok(rayon::current_num_threads()),
        }
    }

    /// Queues the kernel; on the host, runs it.
    ///
    /// # Safety
    ///
    /// The function was loaded on the stream's device, and `params` holds each of its
    /// parameters. With this grid it is sound to run, and touches no buffer but those in `uses`.
    #[inline]
    pub(crate) unsafe fn launch<'a>(
        self,
        stream: &Stream,
        grid: &Grid,
        params: impl IntoIterator<Item = Param<'a>>,
        uses: &mut [Use],
    ) -> Result<()> {
        let _span = trace::launch(self.name, grid);
        // SAFETY: the caller vouches for the kernel, and `submit_borrowed` keeps others off its buffers.
        let run = |params| unsafe { self.start(stream, grid, params) };
        submit_borrowed(stream, uses, params, run, |params| {
            let (grid, copies): (_, Vec<_>) =
                (*grid, params.into_iter().map(<[_]>::to_vec).collect());
            Box::new(move |stream| {
                // SAFETY: as above, with the same parameters; the graph holds the buffers.
                unsafe { self.start(stream, &grid, copies.iter().map(Vec::as_slice)) }
                    .map_err(|why| why.in_kernel(self.name))
            })
        })?;
        stream.after_launch()
    }

    /// # Safety
    ///
    /// As for `launch`, and the kernel's uses have been put in order.
    #[inline]
    unsafe fn start<'a>(
        self,
        stream: &Stream,
        grid: &Grid,
        params: impl IntoIterator<Item = Param<'a>>,
    ) -> Result<()> {
        let mut addresses = SmallVec::<[_; 8]>::new();
        params.into_iter().for_each(|one| addresses.push(one.as_ptr().cast()));
        let params = &addresses[..];
        // SAFETY: the caller promises the same.
        unsafe {
            match (self.code, stream.queue(), stream.device().0) {
                (Code::Cuda(function), Some(queue), _) => function.launch(queue, grid, params),
                (Code::Host(function), _, Kind::Cpu) => function.launch(grid, params, false, None),
                // The threads that skip a snippet, and its barriers, are xp's doing.
                (Code::Host(function), _, Kind::Sim(seed)) => {
                    function.launch(grid, params, !grid.scheduled, seed)
                }
                _ => unreachable!("a function is launched on the device that loaded it"),
            }
        }
    }
}
