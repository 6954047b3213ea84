use std::ptr::null_mut;

use cudarc::driver::sys::{self, CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL};
use parking_lot::Mutex;

use super::driver::{check, fetch};
use super::{Gpu, Queue};
use crate::Result;

/// An instantiated CUDA graph.
pub(in crate::device) struct Graph {
    gpu: &'static Gpu,
    raw: Mutex<sys::CUgraphExec>,
}

// SAFETY: the handle may be used from any thread, by one at a time.
unsafe impl Send for Graph {}
// SAFETY: as above; the lock sees to that.
unsafe impl Sync for Graph {}

impl Graph {
    /// Of what `work` queues on `queue`, which nobody else knows.
    pub(in crate::device) fn capture(
        queue: &Queue,
        work: impl FnOnce() -> Result<()>,
    ) -> Result<Self> {
        let (gpu, doing) = (queue.gpu(), "building a graph");
        let (_current, _no_waits) = (gpu.enter()?, gpu.capturing.write());
        // SAFETY: the stream is open, the capture ends on the thread that began it, and the graph is
        // destroyed once, when it is no longer needed.
        unsafe {
            let begun =
                sys::cuStreamBeginCapture_v2(queue.raw(), CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
            check(doing, begun)?;
            let (queued, mut graph) = (work(), null_mut());
            let raw = queued
                .and(check(doing, sys::cuStreamEndCapture(queue.raw(), &mut graph)))
                .and_then(|()| fetch(doing, |to| sys::cuGraphInstantiateWithFlags(to, graph, 0)));
            if !graph.is_null() {
                sys::cuGraphDestroy(graph);
            }
            Ok(Self { gpu, raw: Mutex::new(raw?) })
        }
    }

    /// The uses of all that it touches have been put in order.
    pub(in crate::device) fn launch(&self, queue: &Queue) -> Result<()> {
        let (_current, raw) = (self.gpu.enter()?, self.raw.lock());
        // SAFETY: the graph and the stream are valid, and the context is current.
        check("replaying a graph", unsafe { sys::cuGraphLaunch(*raw, queue.raw()) })
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        if let Ok(_current) = self.gpu.enter() {
            // SAFETY: this is the only owner. Replays that are already queued still run.
            unsafe { sys::cuGraphExecDestroy(*self.raw.get_mut()) };
        }
    }
}
