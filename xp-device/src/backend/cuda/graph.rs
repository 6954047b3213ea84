//! CUDA graphs, built node by node.
//!
//! Capturing a stream would be shorter to write. But any thread that waited for the GPU meanwhile would
//! fail, and ruin the capture. Only a call of cuBLAS, cuFFT or NCCL has to be [captured](super::capture), each by itself.

use std::any::Any;
use std::ffi::{c_uint, c_void};
use std::ptr;
use std::sync::Arc;

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use super::capture::Captured;
use super::driver::{check, fetch};
use super::sys::{self, CUgraphNode, CUresult};
use super::{Gpu, Queue};
use crate::backend::gpu::driver::GraphBuilder;
use crate::checks::outcome::{Check, GraphRecord};
use crate::runtime::interface::BackendGraph;
use crate::{Grid, Result, Stream};

const DOING: &str = "building a graph";
const UNIFIED_MEMORY: c_uint = 4;
/// An edge that lets a kernel start once the previous one has called `xp::await_stream`.
const PROGRAMMATIC_EDGE: [u8; 8] = [1, 0, 1, 0, 0, 0, 0, 0];

/// A graph that is being built: a chain of nodes. The GPU's context is current while it is used.
pub(super) struct Builder {
    gpu: &'static Gpu,
    raw: sys::CUgraph,
    /// The last node, and whether it is a kernel.
    last: Option<(CUgraphNode, bool)>,
    record: Option<GraphRecord>,
}

impl Builder {
    pub(super) fn new(gpu: &'static Gpu) -> Result<Self> {
        // SAFETY: the call fills in its first argument.
        let raw = unsafe { fetch(DOING, |to| sys::cuGraphCreate(to, 0)) }?;
        Ok(Self { gpu, raw, last: None, record: None })
    }

    /// The builder of a queue whose work goes into a graph.
    #[inline]
    pub(super) fn of(queue: &Queue) -> Option<MappedMutexGuard<'_, Self>> {
        Some(MutexGuard::map(queue.builder.as_ref()?.lock(), |builder| {
            let builder: &mut dyn Any = &mut **builder;
            builder.downcast_mut().expect("this back end has made the builder")
        }))
    }

    /// Appends the node that `add` makes, given where to put it, the graph, and the nodes that it follows.
    ///
    /// # Safety
    ///
    /// `add` fills in the node whenever it succeeds.
    unsafe fn append(
        &mut self,
        add: impl FnOnce(*mut CUgraphNode, sys::CUgraph, *const CUgraphNode, usize) -> CUresult,
    ) -> Result<CUgraphNode> {
        let after = self.last.as_ref().map_or(ptr::null(), |last| &raw const last.0);
        // SAFETY: the caller promises the same.
        let node = unsafe { fetch(DOING, |to| add(to, self.raw, after, self.last.iter().len())) }?;
        self.last = Some((node, false));
        Ok(node)
    }

    /// # Safety
    ///
    /// As for a launch with these arguments, at each replay.
    pub(super) unsafe fn launch(
        &mut self,
        (function, grid, params): (sys::CUfunction, &Grid, &[*const c_void]),
        attributes: &[sys::CUlaunchAttribute],
        starts_early: bool,
    ) -> Result<()> {
        let Grid { blocks, threads, shared, .. } = *grid;
        let params = params.as_ptr();
        let kernel = sys::KernelNode { function, blocks, threads, shared, params, extra: 0 };
        let overlapped = self.last.take_if(|last| last.1 && starts_early);
        // SAFETY: the driver copies the parameters now, and the nodes are this graph's.
        unsafe {
            let node = self.append(|to, graph, after, count| {
                sys::cuGraphAddKernelNode(to, graph, after, count, &kernel)
            })?;
            self.last = Some((node, true));
            for attribute in attributes {
                let outcome =
                    sys::cuGraphKernelNodeSetAttribute(node, attribute.id, &attribute.value);
                check(DOING, outcome)?;
            }
            overlapped.map_or(Ok(()), |(previous, _)| {
                let edge = &PROGRAMMATIC_EDGE;
                check(DOING, sys::cuGraphAddDependencies_v2(self.raw, &previous, &node, edge, 1))
            })
        }
    }

    pub(super) fn append_captured(&mut self, child: &Captured) -> Result<()> {
        // SAFETY: the call fills in the node, with a copy of the child.
        let node = unsafe {
            self.append(|to, graph, after, count| {
                sys::cuGraphAddChildGraphNode(to, graph, after, count, child.raw())
            })
        };
        node.map(drop)
    }
}

impl GraphBuilder for Builder {
    fn record(&mut self) -> Result<&mut GraphRecord> {
        Ok(match &mut self.record {
            Some(record) => record,
            none => none.insert(GraphRecord::new(self.gpu.lend_record()?)),
        })
    }

    unsafe fn clear(&mut self, address: usize, len: usize) -> Result<()> {
        let (context, width_and_height) = (self.gpu.context, [len, 1]);
        let fill = sys::FillNode { address, pitch: 0, value: 0, element_size: 1, width_and_height };
        // SAFETY: the call fills in the node.
        let node = unsafe {
            self.append(|to, graph, after, count| {
                sys::cuGraphAddMemsetNode(to, graph, after, count, &fill, context)
            })
        };
        node.map(drop)
    }

    unsafe fn copy(&mut self, to: usize, from: usize, len: usize) -> Result<()> {
        let end =
            |address| sys::CopyEnd { memory_type: UNIFIED_MEMORY, address, ..Default::default() };
        let copy = sys::CopyNode { from: end(from), to: end(to), extents: [len, 1, 1] };
        let context = self.gpu.context;
        // SAFETY: the call fills in the node.
        let node = unsafe {
            self.append(|to, graph, after, count| {
                sys::cuGraphAddMemcpyNode(to, graph, after, count, &copy, context)
            })
        };
        node.map(drop)
    }

    fn finish(&mut self) -> Result<Box<dyn BackendGraph>> {
        // SAFETY: the graph is valid, and the call fills in its first argument.
        let raw = self.gpu.with_room(|| unsafe {
            fetch(DOING, |to| sys::cuGraphInstantiateWithFlags(to, self.raw, 0))
        })?;
        let record = self.record.take().map(Arc::new);
        Ok(Box::new(Graph { gpu: self.gpu, raw: Mutex::new(raw), record }))
    }
}

impl Drop for Builder {
    fn drop(&mut self) {
        // SAFETY: this is the only owner, and a graph that was compiled from it is a copy.
        unsafe { sys::cuGraphDestroy(self.raw) };
    }
}

impl Queue {
    /// Runs a `call` of one of NVIDIA's libraries, which queues this queue's work on the open stream that it is given. The
    /// context is current.
    pub(super) fn call_library(&self, call: impl Fn(sys::CUstream) -> Result<()>) -> Result<()> {
        match Builder::of(self) {
            Some(mut builder) => {
                builder.append_captured(&Captured::new(self.gpu(), self.raw(), call)?)
            }
            None => call(self.raw()),
        }
    }
}

/// An instantiated CUDA graph.
struct Graph {
    gpu: &'static Gpu,
    raw: Mutex<sys::CUgraphExec>,
    /// `None` if none of its kernels can fail a check.
    record: Option<Arc<GraphRecord>>,
}

// SAFETY: the handle may be used from any thread, by one at a time.
unsafe impl Send for Graph {}
// SAFETY: as above; the lock sees to that.
unsafe impl Sync for Graph {}

impl BackendGraph for Graph {
    fn check(&self) -> Option<Check> {
        self.record.as_ref().map(Check::of_replay)
    }

    fn launch(&self, stream: &Stream) -> Result<()> {
        self.record.iter().try_for_each(|record| record.expect_no_breakdown())?;
        let queue = Queue::behind(stream);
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
