//! What a back end implements. The rest of `runtime` knows a back end only through these traits.
//!
//! A back end either runs work at once, as the host's does, or queues it, as a GPU's does. Only the second kind
//! has a [`BackendQueue`] and a [`Fence`]. An implementation is given only streams, queues and events of its
//! own back end, unless a method says otherwise, and gets its own types back with [`Any`].

use std::any::Any;
use std::ffi::c_void;
use std::sync::Arc;
use std::time::Duration;

use super::budget::Budget;
use super::foreign_graph::ForeignGraph;
use super::math::{FourierStep, Matrices, Multiplication, Number, Task};
use super::pooled::{Allocation, Pooled};
use super::stream::StreamState;
use super::{Attributes, Event, Log, Owner, Params, PoolUsage, Properties, Stream, Use};
use crate::checks::failure::StreamId;
use crate::checks::outcome::Check;
use crate::checks::verdict::Verdict;
use crate::{Grid, Result};

/// A device that has been opened. It is never closed.
pub(crate) trait BackendDevice: Any + Send + Sync {
    fn properties(&self) -> Result<Properties>;

    /// The count of what the pool has lent, with its limit.
    fn budget(&self) -> &Budget;

    fn pool_usage(&self) -> Result<PoolUsage>;

    /// Waits for the device, and gives the memory that is kept for reuse back to the system.
    fn release_memory(&self) -> Result<()>;

    /// Waits for all of the device's work, and returns a failed check that is this thread's to hear of.
    fn synchronize(&self) -> Result<()>;

    /// Waits for all of the device's work, where the user has not asked for a wait. This reports no failed
    /// check, and ruins no capture.
    fn drain(&self) -> Result<()>;

    /// Lets other devices reach the pool's memory, where they can.
    fn share_with_peers(&self);

    /// Lets this GPU's streams reach the memory of another device, of any back end. Returns false if the two are not peers.
    fn reach(&self, other: &'static dyn BackendDevice) -> bool;

    /// Frees memory from [`BackendStream::allocate`], behind all of its uses.
    ///
    /// # Safety
    ///
    /// A stream of this device made the allocation, and no later work uses it.
    unsafe fn free(&self, allocation: Allocation);

    /// The address and the owner of `len` bytes of the host's memory, which this device can copy while the host
    /// goes on. `len` is not 0, and the bytes may be uninitialised.
    fn pinned(&'static self, len: usize) -> Result<(usize, Owner)>;

    /// The address and the owner of `len` bytes from outside the pool, unless the pool's memory is just as
    /// good for other processes. `len` is not 0.
    fn unpooled(&'static self, len: usize) -> Result<Option<(usize, Owner)>>;

    fn new_stream(&'static self) -> Result<Arc<StreamState>>;

    /// Wraps another library's stream, unless the device has no such thing.
    ///
    /// # Safety
    ///
    /// `raw` is a stream of this device while `owner` lives.
    unsafe fn adopt_stream(
        &'static self,
        raw: *mut c_void,
        owner: Owner,
    ) -> Option<Arc<StreamState>>;

    /// # Safety
    ///
    /// As for [`Module::load`](super::Module::load).
    unsafe fn load(&'static self, image: &[u8]) -> Result<Box<dyn BackendModule>>;

    /// Makes a graph of the work that `queue_work` gives a new stream, which runs none of it. A device without
    /// graphs returns `None`, and the commands are then replayed one by one.
    fn build_graph(
        &'static self,
        queue_work: &dyn Fn(Arc<StreamState>) -> Result<()>,
    ) -> Result<Option<Box<dyn BackendGraph>>>;
}

/// A device's libraries for dense mathematics. Each method puts its own `uses` in order.
///
/// It is apart from [`BackendDevice`], whose table of methods every program has. The linker could then not leave out faer and
/// rustfft, which are most of a debug build, from a program that does not use them.
pub(crate) trait BackendMath {
    fn can_multiply(&self, operands: [Number; 2], result: Number) -> bool;

    /// # Safety
    ///
    /// As for [`math::multiply`](super::math::multiply).
    unsafe fn multiply(
        &'static self,
        stream: &Stream,
        how: Multiplication,
        uses: [Use; 3],
        matrices: [Matrices; 3],
    ) -> Result<()>;

    fn working_number(&self, task: Task, number: Number) -> Number;

    /// # Safety
    ///
    /// As for [`math::factor`](super::math::factor).
    unsafe fn factor(
        &'static self,
        stream: &Stream,
        task: Task,
        number: Number,
        uses: &mut [Use],
        stacks: &[Matrices],
    ) -> Result<Vec<i32>>;

    /// The most axes that one [`FourierStep`] may have.
    fn fourier_axes(&self) -> usize;

    /// Transforms the array at the first of the `ends` into the array at the second.
    ///
    /// # Safety
    ///
    /// As for [`math::transform`](super::math::transform), for this step. `uses` has the buffers of both arrays.
    unsafe fn transform(
        &'static self,
        stream: &Stream,
        step: FourierStep,
        uses: [Use; 2],
        ends: [usize; 2],
    ) -> Result<()>;
}

/// A stream. Its work runs in order, either at once or from a [`BackendQueue`].
pub(crate) trait BackendStream: Any + Send + Sync {
    /// The driver's handle, or null.
    fn raw(&self) -> *mut c_void;

    /// The stream that the same handle means on the calling thread, if that is another one.
    fn on_this_thread(&self) -> Option<Arc<StreamState>>;

    /// Takes `len` bytes from the device's pool, which are ready on this stream. `len` is not 0.
    fn allocate(&self, len: usize) -> Result<Pooled>;

    /// # Safety
    ///
    /// The range is not empty, it is valid until the work has run, and its uses have been put in order.
    unsafe fn clear(&self, address: usize, len: usize) -> Result<()>;

    /// Copies between any two kinds of memory.
    ///
    /// # Safety
    ///
    /// As for [`clear`](Self::clear), for both ranges.
    unsafe fn copy(&self, to: usize, from: usize, len: usize) -> Result<()>;

    /// Waits for the work so far, and leaves its failed checks to be reported.
    fn wait(&self) -> Result<()>;

    /// Returns a failed check of work here that is known to be done. It does not wait.
    fn poll(&self) -> Result<()> {
        Ok(())
    }

    /// Returns a failed check of this thread's work here, once the thread has waited for a result.
    fn report_result(&self) -> Result<()>;

    /// Waits for the work so far, and returns a failed check of that work.
    fn synchronize(&self) -> Result<()>;

    /// Marks the end of the work so far.
    fn record(&self) -> Result<Arc<dyn BackendEvent>>;

    /// Makes later work wait for the event, which may be of any back end.
    fn wait_for(&self, event: &Event) -> Result<()>;

    /// The log that this stream's kernels print to.
    fn log(&self) -> Result<&'static Log>;
}

/// The queued work of one stream. Buffers remember the queues that have used them, so a queue may outlive its
/// stream.
pub(crate) trait BackendQueue: Any + Send + Sync {
    /// Another reference to this queue.
    fn share(&self) -> Arc<dyn BackendQueue>;

    /// What failed checks know the stream by.
    fn id(&self) -> StreamId;

    /// Whether the stream's handle means this queue on the calling thread.
    fn is_reachable(&self) -> bool;

    /// Whether the stream is still there, and the calling thread can reach it.
    fn is_open(&self) -> bool;

    /// Whether the stream has gone away, and its work is done.
    fn has_ended(&self) -> bool;

    /// Whether the work goes into a graph from [`BackendDevice::build_graph`].
    fn is_building(&self) -> bool;

    /// Whether another library is capturing the stream's work into a graph.
    fn is_capturing(&self) -> bool;

    /// The graph that another library is capturing the open stream into.
    fn foreign_graph(&self) -> Result<Arc<ForeignGraph>>;

    /// Lets other threads wait for the work so far, where they cannot reach the stream to ask for that.
    fn publish(&self) -> Result<()>;

    /// Runs `work` with the queue's device selected in the driver.
    fn with_device(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<()>;

    /// Makes later work on this queue wait for all that `other` has so far. The device is selected.
    fn wait_for(&self, other: &dyn BackendQueue) -> Result<()>;

    /// A fence behind the work so far, unless that work is known to be done.
    fn fence(&self) -> Result<Option<Arc<dyn Fence>>>;

    /// Takes the verdict on work that has just been queued, and settles it once that work is done.
    fn watch(&self, verdict: Arc<Verdict>);

    /// Prints what the kernels of the queue's device have sent.
    fn print_log(&self);
}

/// A point in a queue's work, which xp makes for its own use.
pub(crate) trait Fence: Send + Sync {
    /// Whether the work before the fence is known to be done, or will never run since the device is lost.
    fn has_passed(&self) -> bool;

    fn wait(&self) -> Result<()>;
}

/// A point in a stream's work, which the user has asked for.
pub(crate) trait BackendEvent: Any + Send + Sync {
    fn is_done(&self) -> Result<bool>;

    /// Waits for the work before the event, and returns a failed check of that work.
    fn synchronize(&self) -> Result<()>;

    /// The time since an `earlier` event of the same device. The work before both is done.
    fn duration_since(&self, earlier: &dyn BackendEvent) -> Result<Duration>;
}

/// A binary on a device. It is unloaded once it has been dropped and its launches have run.
pub(crate) trait BackendModule: Send + Sync {
    /// The kernel with this symbol. Whoever holds the kernel keeps the module loaded.
    fn function(&self, symbol: &str) -> Result<Box<dyn BackendFunction>>;

    /// The address and the size of the variable with this symbol.
    fn variable(&self, symbol: &str) -> Result<(usize, usize)>;

    /// Prepares a launch on `stream`: keeps the module for it, and tells its parameters where to report a failed
    /// check. Returns what will tell the outcome, if the launch can fail after it has returned.
    fn arm(&self, stream: &Stream, params: &mut Params) -> Result<Option<Check>>;
}

/// A kernel in a module. [`Function`](super::Function) describes each method.
pub(crate) trait BackendFunction: Send + Sync {
    fn prepare(&self) -> Result<Attributes>;

    fn param_sizes(&self) -> Result<Option<Vec<usize>>>;

    fn best_block(&self, shared: u32) -> Result<u32>;

    fn resident_blocks(&self, threads: u32, shared: u32) -> Result<usize>;

    fn largest_cluster(&self, shared: u32) -> Result<usize>;

    /// `params` has the address of each parameter. On `sim`, `written` has the addresses of the buffers that the kernel may
    /// write, for the race detector.
    ///
    /// # Safety
    ///
    /// As for [`Function::launch`](super::Function::launch). The launch is armed, and its uses have been put in
    /// order.
    unsafe fn launch(
        &self,
        stream: &Stream,
        grid: &Grid,
        params: &[*const c_void],
        written: &[std::ops::Range<usize>],
    ) -> Result<()>;
}

/// Work that a device replays with one call.
pub(crate) trait BackendGraph: Send + Sync {
    /// The check of the replay that is about to be queued, if it needs one.
    fn check(&self) -> Option<Check>;

    /// Queues a replay. The uses of all that the graph touches have been put in order.
    fn launch(&self, stream: &Stream) -> Result<()>;
}
