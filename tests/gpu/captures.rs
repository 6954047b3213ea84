//! xp beside another library's graph capture, and its own graphs beside that library's waits.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

use cudarc::driver::{CudaContext, sys};
use libtest_mimic::Trial;
use xp::{Array, ArrayView, Graph, Launch, RawKernel, Rng, Stream};

use crate::common::gpu::{gpu, quick, stream};
use crate::common::{array, assert_shows, kernel, launch, trials};

pub fn tests() -> Vec<Trial> {
    trials![
        a_capture_survives_whatever_is_dropped,
        a_capture_survives_another_threads_work,
        a_foreign_graph_keeps_its_arrays_and_can_be_launched_again,
        a_foreign_graph_draws_new_numbers_and_reports_its_failures,
        graphs_are_built_while_another_library_waits_for_the_gpu,
        products_and_transforms_are_captured_although_another_library_waits,
        a_graph_keeps_cooperative_launches_and_clusters,
    ]
}

/// A graph that another library has captured, in the global mode as PyTorch does.
pub struct ForeignGraph(sys::CUgraphExec);

impl ForeignGraph {
    pub fn capture(stream: &Stream, work: impl FnOnce()) -> Self {
        let (raw, mut graph, mut compiled) = (stream.as_raw().cast(), null_mut(), null_mut());
        let global = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL;
        // SAFETY: the stream is open, and each call fills in the handle that it is given.
        unsafe {
            sys::cuStreamBeginCapture_v2(raw, global).result().unwrap();
            stream.scope(work);
            sys::cuStreamEndCapture(raw, &mut graph).result().unwrap();
            sys::cuGraphInstantiateWithFlags(&mut compiled, graph, 0).result().unwrap();
            sys::cuGraphDestroy(graph).result().unwrap();
        }
        Self(compiled)
    }

    pub fn replay(&self, stream: &Stream) {
        // SAFETY: the graph is valid until the drop.
        unsafe { sys::cuGraphLaunch(self.0, stream.as_raw().cast()) }.result().unwrap();
    }
}

impl Drop for ForeignGraph {
    fn drop(&mut self) {
        // SAFETY: this is the only owner.
        unsafe { sys::cuGraphExecDestroy(self.0) };
    }
}

/// Runs `meanwhile` outside the captured stream, and checks that the capture is none the worse.
fn assert_capture_survives(meanwhile: impl FnOnce()) {
    let (quick, captured) = (quick(), stream());
    let (x, mut y) = captured.scope(|| (array(&[1, 2]), array(&[0, 0])));
    let outside = gpu().stream();
    let graph = ForeignGraph::capture(&captured, || {
        quick.call_into(&x, &mut y).unwrap();
        outside.scope(meanwhile);
    });
    graph.replay(&captured);
    assert_eq!(captured.scope(|| y.to_vec()).unwrap(), [2, 3]);
}

fn a_capture_survives_whatever_is_dropped() {
    let things: Vec<Box<dyn std::any::Any>> = gpu().scope(|| {
        let (mut x, used) = (array(&[1, 2]), kernel("", "T y", "y += 7"));
        used.call_into((), &mut x).unwrap();
        let tensor = x.to_dlpack(Some(&gpu().stream())).unwrap();
        // SAFETY: the tensor is ready on the current stream, and nothing writes it.
        let imported = unsafe { ArrayView::<i32>::from_dlpack(tensor) }.unwrap();
        let slice =
            CudaContext::new(0).unwrap().new_stream().unwrap().alloc_zeros::<i32>(4).unwrap();
        vec![
            Box::new(Array::<f32>::zeros(1 << 20).unwrap()) as _,
            Box::new(Array::<f32>::pinned(16).unwrap()) as _,
            Box::new(array(&[1]).to_dlpack(None).unwrap()) as _,
            Box::new(imported) as _,
            Box::new(Array::from_cudarc(slice).unwrap()) as _,
            Box::new(used) as _,
            Box::new(Graph::capture(|| x.sum(..)).unwrap()) as _,
            Box::new(stream()) as _,
        ]
    });
    things.into_iter().for_each(|thing| assert_capture_survives(|| drop(thing)));
}

fn a_capture_survives_another_threads_work() {
    let work = || {
        let x = Array::<i32>::zeros(1 << 20).unwrap();
        let y: Array<i32> = kernel("T x", "T y", "y = x + 12345").call(&x).unwrap();
        let (graph, largest) = Graph::capture(|| y.max(..)).unwrap();
        graph.replay().unwrap();
        assert_eq!(largest.item().unwrap(), 12345);
        gpu().release_memory().unwrap();
    };
    assert_capture_survives(|| thread::spawn(move || gpu().scope(work)).join().unwrap());
}

fn a_foreign_graph_keeps_its_arrays_and_can_be_launched_again() {
    const BYTES: usize = 4 << 20;
    let (quick, captured) = (quick(), stream());
    let used = || gpu().synchronize().and_then(|()| gpu().pool_usage()).unwrap().used_bytes;
    let before = used();
    let (x, mut kept) = (captured.scope(|| array(&vec![5; BYTES / 4])), None);
    let graph = ForeignGraph::capture(&captured, || {
        kept = Some((0..20).fold(x, |y, _| quick.call(&y).unwrap()));
    });
    // A few bytes of an earlier test's graph may be freed meanwhile.
    assert_eq!(
        (used() - before).div_ceil(BYTES),
        3,
        "the input stays, and two temporaries take turns"
    );
    let others = [9; 4].map(|value| captured.scope(|| array(&vec![value; BYTES / 4])));
    (0..3).for_each(|_| graph.replay(&captured));
    assert!(captured.scope(|| kept.take().unwrap().to_vec()).unwrap() == vec![25; BYTES / 4]);
    assert!(others.into_iter().all(|other| other.to_vec().unwrap() == vec![9; BYTES / 4]));

    // The driver tells of a graph's end on a thread of its own.
    drop(graph);
    let is_freed = |_| {
        thread::sleep(std::time::Duration::from_millis(10));
        used() <= before
    };
    assert!((0..1000).any(is_freed));
}

fn a_foreign_graph_draws_new_numbers_and_reports_its_failures() {
    let captured = stream();
    let (mut at, mut made) = (captured.scope(|| array(&[1])), None);
    let graph = ForeignGraph::capture(&captured, || {
        made = Some(Rng::new(5).normal(0f32, 1.0, 4).unwrap().take(&at, 0).unwrap());
    });
    let draw = || {
        graph.replay(&captured);
        captured.scope(|| made.as_ref().unwrap().item())
    };
    assert_ne!(draw().unwrap(), draw().unwrap());
    captured.scope(|| at.fill(4)).unwrap();
    assert_shows(&draw().unwrap_err().to_string(), "index 4 is out of range");
}

/// Runs `work` while a thread keeps waiting for the whole GPU, and returns how many of its waits failed.
fn among_foreign_waits(work: impl FnOnce() + Send) -> usize {
    let (theirs, stop) = (CudaContext::new(0).unwrap(), AtomicBool::new(false));
    thread::scope(|scope| {
        let waiter = scope.spawn(|| {
            let wait = |_: &()| {
                thread::sleep(std::time::Duration::from_micros(200));
                theirs.synchronize().is_err()
            };
            std::iter::from_fn(|| (!stop.load(SeqCst)).then_some(())).filter(wait).count()
        });
        let outcome = scope.spawn(|| gpu().scope(work)).join();
        stop.store(true, SeqCst);
        outcome.map(|()| waiter.join().unwrap()).unwrap()
    })
}

fn graphs_are_built_while_another_library_waits_for_the_gpu() {
    let failed_waits = among_foreign_waits(|| {
        let mut y = array(&[0]);
        for _ in 0..50 {
            let steps = || {
                (0..100).try_for_each(|_| xp::ops::add_assign(&mut y, Array::<i32>::zeros(1)? + 1))
            };
            Graph::capture(steps).unwrap().0.replay().unwrap();
        }
        assert_eq!(y.item().unwrap(), 5000);
    });
    assert_eq!(failed_waits, 0);
}

fn products_and_transforms_are_captured_although_another_library_waits() {
    let a = gpu().scope(|| Array::<f32>::ones([8, 8])).unwrap();
    let failed_waits = among_foreign_waits(|| {
        for _ in 0..2000 {
            let (graph, spectrum) = Graph::capture(|| a.matmul(&a)?.rfft(1)).unwrap();
            graph.replay().unwrap();
            assert_eq!(spectrum.to_vec().unwrap()[0].re, 64.0);
        }
    });
    assert_eq!(failed_waits, 0, "drivers before CUDA 12.5 cannot do better");
}

fn a_graph_keeps_cooperative_launches_and_clusters() {
    gpu().scope(|| {
        let (centre, next): (RawKernel, _) = (
            crate::from_file("groups", "subtract_total"),
            crate::from_file("clusters", "next_block"),
        );
        let (mut x, mut total, mut y) = (array(&[1; 256]), array(&[0]), array(&[-1; 4]));
        let (graph, ()) = Graph::capture(|| {
            launch(&centre, Launch::grid(2).block(128).cooperative(), (&mut x, &mut total))?;
            launch(&next, Launch::over(3).block(1).cluster(4), &mut y)?;
            xp::ops::add_assign(&mut y, 10)
        })
        .unwrap();
        graph.replay().unwrap();
        assert_eq!(
            (x.to_vec().unwrap(), y.to_vec().unwrap()),
            (vec![-255; 256], vec![11, 12, 13, 10])
        );
    });
}
