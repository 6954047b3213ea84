//! Makes a graph of one call of a library, by capturing a stream for that moment.
//!
//! A thread that waits for a whole context must not meet a capture in it: the wait fails, the capture is ruined, and
//! driver 580 can crash in `cuCtxSynchronize`. xp cannot hold off another library's waits. So it captures in a *green
//! context*, which shares the primary context's memory and code, and whose captures such a wait passes over. Drivers
//! before CUDA 12.5 have none. There the graph's own stream is captured, and a ruined capture is begun again.

use std::ffi::c_uint;
use std::ptr::{null_mut, with_exposed_provenance_mut};

use parking_lot::Mutex;

use super::Gpu;
use super::driver::{check, fetch};
use super::sys::{self, CUresult};
use crate::Result;
use crate::backend::gpu::calls::{NON_BLOCKING, RELAXED};

const DOING: &str = "adding a library's call to a graph";
const INVALIDATED: CUresult = 901;
/// How often a call is captured, if other threads keep ruining that.
const ATTEMPTS: usize = 100;
const MULTIPROCESSORS: c_uint = 1;
const OWN_DEFAULT_STREAM: c_uint = 1;
const KERNEL_NODE: c_uint = 0;

/// The GPU's stream in a green context, or `None` if the driver cannot make one. Like the GPU it is never destroyed. The
/// GPU's context is current.
fn green_stream(gpu: &Gpu) -> Option<sys::CUstream> {
    /// Each GPU's number, and the address of its stream.
    static MADE: Mutex<Vec<(usize, usize)>> = Mutex::new(Vec::new());
    let mut made = MADE.lock();
    if let Some(&(_, address)) = made.iter().find(|one| one.0 == gpu.ordinal()) {
        return Some(with_exposed_provenance_mut(address));
    }
    // SAFETY: each call fills in its output, from what the call before has made.
    let make = || unsafe {
        let mut all = sys::Resource::default();
        check(DOING, sys::cuDeviceGetDevResource(gpu.handle, &mut all, MULTIPROCESSORS))?;
        let share = fetch(DOING, |to| sys::cuDevResourceGenerateDesc(to, &all, 1))?;
        let context =
            fetch(DOING, |to| sys::cuGreenCtxCreate(to, share, gpu.handle, OWN_DEFAULT_STREAM))?;
        fetch(DOING, |to| sys::cuGreenCtxStreamCreate(to, context, NON_BLOCKING, 0))
            .inspect_err(|_| _ = sys::cuGreenCtxDestroy(context))
    };
    make().ok().inspect(|stream| made.push((gpu.ordinal(), stream.expose_provenance())))
}

/// The graph of what a library has queued.
pub(super) struct Captured(sys::CUgraph);

impl Captured {
    /// Captures what `call` queues on the stream that it is given. The GPU's context is current, and `private` is an open
    /// stream of it that nobody else knows.
    pub(super) fn new(
        gpu: &Gpu,
        private: sys::CUstream,
        call: impl Fn(sys::CUstream) -> Result<()>,
    ) -> Result<Self> {
        let _lock = gpu.capturing.write();
        let Some(green) = green_stream(gpu) else { return Self::on(private, call) };
        let mut captured = Self::on(green, call)?;
        captured.move_kernels_to(gpu.context).map(|()| captured)
    }

    /// As [`new`](Self::new), on this very stream, which no other thread uses meanwhile.
    pub(super) fn on(
        stream: sys::CUstream,
        call: impl Fn(sys::CUstream) -> Result<()>,
    ) -> Result<Self> {
        let mut attempts = 1..ATTEMPTS;
        loop {
            let mut captured = Self(null_mut());
            // SAFETY: the stream is open, other threads keep off it, and the capture ends on this thread.
            let (queued, ended) = unsafe {
                check(DOING, sys::cuStreamBeginCapture_v2(stream, RELAXED))?;
                (call(stream), sys::cuStreamEndCapture(stream, &mut captured.0))
            };
            if ended != INVALIDATED || attempts.next().is_none() {
                return queued.and(check(DOING, ended)).map(|()| captured);
            }
        }
    }

    pub(super) fn raw(&self) -> sys::CUgraph {
        self.0
    }

    /// A replay takes about 2 µs longer each time that it passes from one context to another.
    fn move_kernels_to(&mut self, context: sys::CUcontext) -> Result<()> {
        let mut count = 0;
        // SAFETY: the graph is valid, `nodes` has room for `count` of its nodes, zeros are valid pointers and numbers,
        // and the driver copies the parameters that it has just lent.
        unsafe {
            check(DOING, sys::cuGraphGetNodes(self.0, null_mut(), &mut count))?;
            let mut nodes = vec![null_mut(); count];
            if count > 0 {
                check(DOING, sys::cuGraphGetNodes(self.0, nodes.as_mut_ptr(), &mut count))?;
            }
            for node in nodes {
                if fetch(DOING, |to| sys::cuGraphNodeGetType(node, to))? == KERNEL_NODE {
                    let mut kernel: sys::KernelNodeInContext = std::mem::zeroed();
                    check(DOING, sys::cuGraphKernelNodeGetParams_v2(node, &mut kernel))?;
                    kernel.context = context;
                    check(DOING, sys::cuGraphKernelNodeSetParams_v2(node, &kernel))?;
                }
            }
        }
        Ok(())
    }
}

impl Drop for Captured {
    fn drop(&mut self) {
        if !self.0.is_null() {
            // SAFETY: this is the only owner, and a graph that it was added to has a copy.
            unsafe { sys::cuGraphDestroy(self.0) };
        }
    }
}
