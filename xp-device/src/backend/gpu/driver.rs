//! What a maker's back end supplies besides its plain [`Calls`].

use std::any::Any;
use std::ffi::c_int;
use std::sync::Arc;

use super::calls::{Code, RawContext, RawFunction, RawModule, RawStream};
use super::{Calls, Gpu, Queue};
use crate::checks::outcome::GraphRecord;
use crate::runtime::foreign_graph::ForeignGraph;
use crate::runtime::interface::{BackendFunction, BackendGraph};
use crate::{PoolUsage, Properties, Result, Target};

/// What a driver tells of a GPU as it opens it.
pub(crate) struct Hardware {
    pub target: Target,
    /// The driver's own number for the GPU.
    pub handle: c_int,
    pub context: RawContext,
    pub multiprocessors: u32,
    /// The most shared memory that a block can have, in bytes.
    pub shared_limit: usize,
}

/// A maker's driver. Where a method is given a GPU or a queue, that GPU's context is current.
pub(crate) trait Driver: Sync {
    /// The name of its devices, without their numbers.
    fn name(&self) -> &'static str;

    fn calls(&self) -> &'static Calls;

    /// Starts the driver, and opens none of the GPUs.
    fn gpu_count(&self) -> Result<usize>;

    /// Opens one of the GPUs that it has counted, for good.
    fn retain(&self, ordinal: usize) -> Result<Hardware>;

    fn properties(&self, gpu: &Gpu) -> Result<Properties>;

    /// Does what [`BackendDevice::drain`](crate::runtime::interface::BackendDevice::drain) says.
    fn drain(&self, gpu: &Gpu) -> Result<()>;

    /// `None` if xp is to make plain allocations.
    fn new_pool(&self, gpu: &Gpu) -> Result<Option<Box<dyn DriverPool>>>;

    /// # Safety
    ///
    /// `image` is a whole binary.
    unsafe fn load(&self, gpu: &Gpu, image: &[u8]) -> Result<RawModule>;

    /// False only if the compiler is known to have left no check in the binary.
    fn may_have_checks(&self, image: &[u8]) -> bool;

    /// # Safety
    ///
    /// `raw` is a function in a module on `gpu` that stays loaded while the result is used.
    unsafe fn function(
        &self,
        gpu: &'static Gpu,
        raw: RawFunction,
    ) -> Result<Box<dyn BackendFunction>>;

    /// `None` if graphs are to be replayed command by command.
    fn new_builder(&self, gpu: &'static Gpu) -> Result<Option<Box<dyn GraphBuilder>>>;

    /// The graph that another library is capturing the open queue into.
    fn foreign_graph(&self, queue: &Queue) -> Result<Arc<ForeignGraph>>;
}

/// A driver's pool, whose memory is taken and freed in the order of a stream.
///
/// # Safety
///
/// For each method, the pool's context is current, and the stream is open and not being captured.
pub(crate) trait DriverPool {
    unsafe fn allocate(&self, address: &mut u64, size: usize, stream: RawStream) -> Code;

    /// The stream is also behind every use of the memory.
    unsafe fn free(&self, address: u64, stream: RawStream);

    fn usage(&self) -> Result<PoolUsage>;

    /// Gives back to the system what is known to be free.
    fn trim(&self) -> Result<()>;

    /// Lets every GPU that is a peer of the pool's own reach the memory.
    fn grant_to_peers(&self, own: &Gpu);
}

/// A graph that is being built. The GPU's context is current while it is used.
pub(crate) trait GraphBuilder: Any {
    /// The record in which the graph's kernels report a failed check.
    fn record(&mut self) -> Result<&mut GraphRecord>;

    /// # Safety
    ///
    /// The range is valid at each replay.
    unsafe fn clear(&mut self, address: usize, len: usize) -> Result<()>;

    /// # Safety
    ///
    /// Both ranges are valid at each replay.
    unsafe fn copy(&mut self, to: usize, from: usize, len: usize) -> Result<()>;

    /// The graph of all that has been added.
    fn finish(&mut self) -> Result<Box<dyn BackendGraph>>;
}
