//! Makes a graph of one call of cuBLAS or cuFFT, by capturing a stream for that moment.
//!
//! A thread that waits for a whole context must not meet a capture in it: the wait fails, the capture is ruined, and
//! driver 580 can crash in `cuCtxSynchronize`. xp cannot hold off another library's waits. So it captures in a *green
//! context*, which shares the primary context's memory and code, and whose captures such a wait passes over. Drivers
//! before CUDA 12.5 have none. There the graph's own stream is captured, and a ruined capture is begun again.

use std::ffi::c_uint;
use std::ptr::null_mut;

use super::Gpu;
use super::driver::{RELAXED, check, fetch};
use super::stream::NON_BLOCKING;
use super::sys::{self, CUresult};
use crate::Result;

const DOING: &str = "adding a library's call to a graph";
const INVALIDATED: CUresult = 901;
/// How often a call is captured, if other threads keep ruining that.
const ATTEMPTS: usize = 100;
const MULTIPROCESSORS: c_uint = 1;
const OWN_DEFAULT_STREAM: c_uint = 1;
const KERNEL_NODE: c_uint = 0;

/// A GPU's stream in a green context, once a capture has made it. Like the GPU it is never destroyed.
#[derive(Default)]
pub(super) struct GreenStream(Option<sys::CUstream>);

impl GreenStream {
    /// `None` if the driver cannot make one. The GPU's context is current.
    fn get(&mut self, gpu: &Gpu) -> Option<sys::CUstream> {
        // SAFETY: each call fills in its output, from what the call before has made.
        let make = || unsafe {
            let mut all = sys::Resource::default();
            check(DOING, sys::cuDeviceGetDevResource(gpu.handle, &mut all, MULTIPROCESSORS))?;
            let share = fetch(DOING, |to| sys::cuDevResourceGenerateDesc(to, &all, 1))?;
            let context = fetch(DOING, |to| {
                sys::cuGreenCtxCreate(to, share, gpu.handle, OWN_DEFAULT_STREAM)
            })?;
            fetch(DOING, |to| sys::cuGreenCtxStreamCreate(to, context, NON_BLOCKING, 0))
                .inspect_err(|_| _ = sys::cuGreenCtxDestroy(context))
        };
        self.0 = self.0.or_else(|| make().ok());
        self.0
    }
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
        let (mut lock, mut attempts) = (gpu.capturing.write(), 1..ATTEMPTS);
        let green = lock.get(gpu);
        let stream = green.unwrap_or(private);
        loop {
            let mut captured = Self(null_mut());
            // SAFETY: the stream is open, the lock keeps other threads off it, and the capture ends on this thread.
            let (queued, ended) = unsafe {
                check(DOING, sys::cuStreamBeginCapture_v2(stream, RELAXED))?;
                (call(stream), sys::cuStreamEndCapture(stream, &mut captured.0))
            };
            if ended != INVALIDATED || attempts.next().is_none() {
                queued.and(check(DOING, ended))?;
                if green.is_some() {
                    captured.move_kernels_to(gpu.context)?;
                }
                return Ok(captured);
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
