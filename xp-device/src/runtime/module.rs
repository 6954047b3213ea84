//! Binaries that are loaded on a device, and their kernels. A module is unloaded when its last kernel is gone.

use std::ops::Range;
use std::sync::Arc;

use super::interface::{BackendFunction, BackendModule};
use super::order::{Effects, ordered_with};
use super::{Buffer, Device, ParamPlace, Params, Stream, Target, Use, recording, trace};
use crate::{Grid, Result};

/// A binary that is loaded on a device.
pub struct Module {
    device: Device,
    loaded: Box<dyn BackendModule>,
}

/// A kernel in a module, which it keeps loaded. Clones share the kernel.
#[derive(Clone)]
pub struct Function(Arc<NamedFunction>);

struct NamedFunction {
    /// The kernel's name as the user knows it.
    name: String,
    code: Box<dyn BackendFunction>,
    module: Arc<Module>,
}

/// What a compiled kernel uses, and its limits. What only a GPU's compiler knows is `None` on `cpu`
/// and `sim`, whose limits are an H100's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Attributes {
    /// The largest block that the kernel can be launched with.
    pub max_threads_per_block: usize,
    /// The most dynamic shared memory that a block can have.
    pub max_dynamic_shared_bytes: usize,
    /// The registers of each thread.
    pub registers: Option<usize>,
    /// The static shared memory of each block.
    pub static_shared_bytes: Option<usize>,
    /// The local memory of each thread: spilled registers, and arrays that did not fit in any.
    pub local_bytes: Option<usize>,
    /// The constant memory of the whole module.
    pub constant_bytes: Option<usize>,
    /// The size in `__cluster_dims__`, if the kernel states one.
    pub cluster: Option<[usize; 3]>,
}

impl Module {
    /// Loads a binary that was compiled for the device's target.
    ///
    /// # Safety
    ///
    /// `image` is a whole binary, since a driver reads it without knowing its length. Its code is trusted, as a
    /// linked library's is.
    pub unsafe fn load(device: Device, image: &[u8]) -> Result<Arc<Self>> {
        // SAFETY: the caller promises the same.
        let loaded = unsafe { device.backend().load(image) }?;
        Ok(Arc::new(Self { device, loaded }))
    }

    /// The kernel with this `symbol`. Messages and profilers call it `name`.
    pub fn function(self: &Arc<Self>, symbol: &str, name: &str) -> Result<Function> {
        let code = self.loaded.function(symbol)?;
        Ok(Function(Arc::new(NamedFunction { name: name.into(), code, module: self.clone() })))
    }

    /// The size in bytes of the variable with this symbol.
    pub fn variable_size(&self, symbol: &str) -> Result<usize> {
        Ok(self.loaded.variable(symbol)?.1)
    }

    /// The memory of the variable with this symbol.
    ///
    /// # Safety
    ///
    /// The caller keeps the module loaded while the buffer is used, and puts its uses in order with launches.
    pub unsafe fn variable(&self, symbol: &str) -> Result<Buffer> {
        let (address, len) = self.loaded.variable(symbol)?;
        // SAFETY: the variable is that memory, and the caller vouches for its uses.
        Ok(unsafe { Buffer::foreign(self.device, address, len, None) })
    }
}

impl Function {
    /// The device that the kernel is loaded on.
    #[inline]
    pub fn device(&self) -> Device {
        self.0.module.device
    }

    /// Allows the kernel all the shared memory that there is, and says what it can do then.
    pub fn prepare(&self) -> Result<Attributes> {
        let offered = self.0.code.prepare()?;
        let most = self.device().target().limit_shared(offered.max_dynamic_shared_bytes);
        Ok(Attributes { max_dynamic_shared_bytes: most, ..offered })
    }

    /// The size of each parameter, if the device can tell.
    pub fn param_sizes(&self) -> Result<Option<Vec<usize>>> {
        self.0.code.param_sizes()
    }

    /// The size of block that keeps the device busiest, given its dynamic shared memory.
    pub fn best_block(&self, shared: u32) -> Result<u32> {
        self.0.code.best_block(shared)
    }

    /// How many such blocks the device can hold at once.
    pub fn resident_blocks(&self, threads: u32, shared: u32) -> Result<usize> {
        self.0.code.resident_blocks(threads, shared)
    }

    /// The most blocks that a cluster can have, if they are as large as can be and have this much dynamic shared memory. On
    /// the host, which has no clusters, it is the number that a schedule may simulate within one block.
    pub fn largest_cluster(&self, shared: u32) -> Result<usize> {
        match self.device().target() {
            Target::Sim64 => Ok(1),
            _ => self.0.code.largest_cluster(shared),
        }
    }

    /// Queues the kernel; on the host, runs it.
    ///
    /// # Safety
    ///
    /// The function was loaded on the stream's device, and `places` has each of its parameters. With this
    /// grid it is sound to run, and touches no buffer but those in `uses`.
    #[inline]
    pub unsafe fn launch(
        &self,
        stream: &Stream,
        grid: &Grid,
        (params, places): (&mut Params, &[ParamPlace]),
        uses: &mut [Use],
    ) -> Result<()> {
        let _span = trace::launch(&self.0.name, grid);
        let written = self.written(uses);
        if recording::is_on() {
            // SAFETY: the caller promises the same, and the graph holds the buffers.
            let command = unsafe { self.command(*grid, params.clone(), places, written) };
            return recording::record(stream.device(), uses, command);
        }
        let effects =
            Effects { check: self.0.module.loaded.arm(stream, params)?, ..Effects::default() };
        // SAFETY: the caller vouches for the kernel, and `ordered_with` keeps others off its buffers.
        ordered_with(stream, uses, effects, || unsafe {
            self.start(stream, grid, (params, places), &written)
        })?;
        stream.after_launch()
    }

    /// The addresses of the buffers that a launch may write, if the device looks for races.
    #[inline]
    fn written(&self, uses: &[Use]) -> Vec<Range<usize>> {
        if !self.device().target().is_simulated() {
            return Vec::new();
        }
        let bytes = |Use { buffer, .. }: &Use| buffer.address()..buffer.address() + buffer.len();
        uses.iter().filter(|one| one.writes).map(bytes).collect()
    }

    /// A launch as a graph keeps it.
    ///
    /// # Safety
    ///
    /// As for `launch`, each time that the command runs.
    #[cold]
    unsafe fn command(
        &self,
        grid: Grid,
        params: Params,
        places: &[ParamPlace],
        written: Vec<Range<usize>>,
    ) -> recording::Command {
        let copy = |place: &ParamPlace| match *place {
            ParamPlace::Packed(start) => (start, None),
            ParamPlace::Borrowed(bytes) => (0, Some(bytes.to_vec())),
        };
        let (function, copies): (_, Vec<_>) = (self.clone(), places.iter().map(copy).collect());
        Box::new(move |stream| {
            let places = copies.iter().map(|(start, bytes)| {
                bytes.as_deref().map_or(ParamPlace::Packed(*start), ParamPlace::Borrowed)
            });
            let (mut params, places) = (params.clone(), places.collect::<Vec<_>>());
            let outcome = function.0.module.loaded.arm(stream, &mut params).and_then(|check| {
                recording::COMMAND_CHECKS.with_borrow_mut(|checks| checks.extend(check));
                // SAFETY: the caller of `command` vouches for the kernel.
                unsafe { function.start(stream, &grid, (&mut params, &places), &written) }
            });
            outcome.map_err(|why| why.in_kernel(&function.0.name))
        })
    }

    /// # Safety
    ///
    /// As for `launch`. The launch is armed, and its uses have been put in order.
    #[inline]
    unsafe fn start(
        &self,
        stream: &Stream,
        grid: &Grid,
        (params, places): (&mut Params, &[ParamPlace]),
        written: &[Range<usize>],
    ) -> Result<()> {
        let params = &params.addresses(places)[..];
        // SAFETY: the caller promises the same.
        unsafe { self.0.code.launch(stream, grid, params, written) }
    }
}
