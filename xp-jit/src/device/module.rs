//! Binaries that are loaded on a device, and their kernels. A module is unloaded when its last kernel is gone.

use std::sync::Arc;

use super::check::{ON_HOST, Record};
use super::order::{Effects, ordered_with};
use super::{Buffer, Device, Grid, Kind, Params, Place, Stream, Use, cuda, host, recording};
use crate::{Result, trace};

pub(crate) struct Module {
    device: Device,
    loaded: Loaded,
}

enum Loaded {
    Cuda(cuda::Module),
    Host(host::Module),
}

#[derive(Clone)]
pub(crate) struct Function(Arc<Kernel>);

struct Kernel {
    /// As the user knows it.
    name: String,
    code: Code,
    module: Arc<Module>,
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
    pub(crate) fn load(device: Device, image: &[u8]) -> Result<Arc<Self>> {
        let loaded = match device.0 {
            Kind::Cuda(gpu) => Loaded::Cuda(cuda::Module::load(gpu, image)?),
            Kind::Cpu | Kind::Sim(_) => Loaded::Host(host::Module::load(image)?),
        };
        Ok(Arc::new(Self { device, loaded }))
    }

    pub(crate) fn function(self: &Arc<Self>, symbol: &str, name: &str) -> Result<Function> {
        let code = match &self.loaded {
            Loaded::Cuda(module) => Code::Cuda(module.function(symbol)?),
            Loaded::Host(module) => Code::Host(module.function(symbol)?),
        };
        Ok(Function(Arc::new(Kernel { name: name.into(), code, module: self.clone() })))
    }

    /// The memory of a variable. The caller keeps the module loaded, and puts its uses in order with launches.
    pub(crate) fn variable(&self, symbol: &str) -> Result<Buffer> {
        let (address, len) = match &self.loaded {
            Loaded::Cuda(module) => module.variable(symbol)?,
            Loaded::Host(module) => module.variable(symbol)?,
        };
        Ok(Buffer::foreign(self.device, address, len, None))
    }
}

impl Function {
    pub(crate) fn is_on_gpu(&self) -> bool {
        matches!(self.0.code, Code::Cuda(_))
    }

    /// Allows the kernel all the shared memory that there is, and says what it can do then.
    pub(crate) fn prepare(&self) -> Result<Attributes> {
        match self.0.code {
            Code::Cuda(function) => function.prepare(),
            Code::Host(_) => Ok(Attributes::OF_HOST),
        }
    }

    /// The size of each parameter, if the device can tell.
    pub(crate) fn param_sizes(&self) -> Result<Option<Vec<usize>>> {
        match self.0.code {
            Code::Cuda(function) => function.param_sizes(),
            Code::Host(_) => Ok(None),
        }
    }

    /// The size of block that keeps the device busiest, given its dynamic shared memory.
    pub(crate) fn best_block(&self, shared: u32) -> Result<u32> {
        match self.0.code {
            Code::Cuda(function) => function.best_block(shared),
            Code::Host(_) => Ok(host::Function::BLOCK),
        }
    }

    /// How many such blocks the device can hold at once.
    pub(crate) fn resident_blocks(&self, threads: u32, shared: u32) -> Result<usize> {
        match self.0.code {
            Code::Cuda(function) => function.resident_blocks(threads, shared),
            Code::Host(_) => Ok(host::thread_count()),
        }
    }

    /// Queues the kernel; on the host, runs it.
    ///
    /// # Safety
    ///
    /// The function was loaded on the stream's device, and `places` has each of its parameters. With this
    /// grid it is sound to run, and touches no buffer but those in `uses`.
    #[inline]
    pub(crate) unsafe fn launch(
        &self,
        stream: &Stream,
        grid: &Grid,
        (params, places): (&mut Params, &[Place]),
        uses: &mut [Use],
    ) -> Result<()> {
        let _span = trace::launch(&self.0.name, grid);
        if recording::is_on() {
            // SAFETY: the caller promises the same, and the graph holds the buffers.
            let command = unsafe { self.command(*grid, params.clone(), places) };
            return recording::record(stream.device(), uses, command);
        }
        let effects = Effects { check: self.arm(stream, params)?, ..Effects::default() };
        // SAFETY: the caller vouches for the kernel, and `ordered_with` keeps others off its buffers.
        ordered_with(stream, uses, effects, || unsafe {
            self.start(stream, grid, params, places)
        })?;
        stream.after_launch()
    }

    /// A launch as a graph keeps it.
    ///
    /// # Safety
    ///
    /// As for `launch`, each time that the command runs.
    #[cold]
    unsafe fn command(&self, grid: Grid, params: Params, places: &[Place]) -> recording::Command {
        let copy = |place: &Place| match *place {
            Place::Packed(start) => (start, None),
            Place::Borrowed(bytes) => (0, Some(bytes.to_vec())),
        };
        let (function, copies): (_, Vec<_>) = (self.clone(), places.iter().map(copy).collect());
        Box::new(move |stream| {
            let places = copies.iter().map(|(start, bytes)| {
                bytes.as_deref().map_or(Place::Packed(*start), Place::Borrowed)
            });
            let (mut params, places) = (params.clone(), places.collect::<Vec<_>>());
            // A command runs on the host or is added to a graph, so it has no check of its own.
            let outcome = function.arm(stream, &mut params).and_then(|_| {
                // SAFETY: the caller of `command` vouches for the kernel.
                unsafe { function.start(stream, &grid, &mut params, &places) }
            });
            outcome.map_err(|why| why.in_kernel(&function.0.name))
        })
    }

    /// Prepares a launch on `stream`: keeps the module for it, and tells its parameters where to report a
    /// failed check. On a GPU, returns what will tell the outcome.
    #[inline]
    fn arm(&self, stream: &Stream, params: &mut Params) -> Result<Option<cuda::Check>> {
        let (Loaded::Cuda(module), Some(queue)) = (&self.0.module.loaded, stream.queue()) else {
            params.set_record(ON_HOST.with(Record::address));
            return Ok(None);
        };
        module.in_use.note(queue);
        module.arm(queue, params)
    }

    /// # Safety
    ///
    /// As for `launch`. The launch is armed, and its uses have been put in order.
    #[inline]
    unsafe fn start(
        &self,
        stream: &Stream,
        grid: &Grid,
        params: &mut Params,
        places: &[Place],
    ) -> Result<()> {
        let params = &params.addresses(places)[..];
        // SAFETY: the caller promises the same.
        unsafe {
            match (self.0.code, stream.queue(), stream.device().0) {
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
