//! What only a GPU can show: other libraries' memory and graph capture, faults, and the
//! parts of CUDA that do not run on the CPU.

mod captures;
#[path = "../common/mod.rs"]
mod common;
mod exchange;
mod groups;
mod libraries;
mod streams;

use captures::ForeignGraph;
use common::gpu::{gpu, quick, slow, stream};
use common::{array, kernel, launch, reduction, trials};
use cudarc::driver::{CudaContext, DevicePtr, DevicePtrMut};
use libraries::{
    a_missing_library_names_the_command, libraries_keep_streams_and_captures_apart,
    libraries_wait_for_kernels_on_other_streams, plans_are_made_while_other_threads_build_graphs,
};
use xp::{Array, ArrayView, ArrayViewMut, Device, ErrorKind, Launch, RawKernel, RawModule, Stream};

const FAULTING_CHILD: &str = "XP_TEST_FAULT";

fn main() {
    if std::env::var_os(FAULTING_CHILD).is_some() {
        return gpu().scope(fault);
    } else if std::env::var_os(libraries::DEPRIVED_CHILD).is_some() {
        return gpu().scope(libraries::do_without);
    } else if let Ok(id) = std::env::var(groups::RANK_CHILD) {
        return gpu().scope(|| groups::play(&id)).unwrap();
    }
    let tests = trials![
        another_librarys_memory_and_stream,
        a_warmed_call_is_legal_in_a_capture,
        reductions_on_several_streams_and_in_a_graph_keep_apart,
        arrays_on_two_devices_are_refused,
        a_fault_is_reported_as_one,
        a_cooperative_launch_syncs_the_whole_grid,
        cub_reduces_a_block,
        clusters_share_their_memory,
        ptx_and_cubins_are_checked_by_size,
        attributes_and_blocks_follow_the_compiled_kernel,
        the_simulator_agrees_with_the_gpu,
        a_sort_passes_31_bits,
        libraries_wait_for_kernels_on_other_streams,
        libraries_keep_streams_and_captures_apart,
        plans_are_made_while_other_threads_build_graphs,
        a_missing_library_names_the_command,
    ];
    let all = [streams::tests(), tests, exchange::tests(), captures::tests(), groups::tests()];
    common::gpu::run(all.into_iter().flatten().collect());
}

fn another_librarys_memory_and_stream() {
    let slow = slow();
    let theirs = CudaContext::new(0).unwrap().new_stream().unwrap();
    let x = theirs.clone_htod(&[1, 2, 3, 4]).unwrap();
    let mut y = theirs.alloc_zeros::<i32>(2).unwrap();
    {
        let ((from, _read), (to, _written)) = (x.device_ptr(&theirs), y.device_ptr_mut(&theirs));
        // SAFETY: the stream and both slices outlive the block, and all their work is on it.
        let (stream, x, y) = unsafe {
            (
                Stream::from_raw(gpu(), theirs.cu_stream().cast()).unwrap(),
                ArrayView::from_raw_parts(gpu(), (from as *const i32).wrapping_add(3), 2, [-2])
                    .unwrap(),
                ArrayViewMut::from_raw_parts_mut(gpu(), to as *mut i32, 2, [1]).unwrap(),
            )
        };
        stream.scope(|| slow.call_into(x, y)).unwrap();
    }
    assert_eq!(theirs.clone_dtoh(&y).unwrap(), [5, 3]);
    assert_eq!(theirs.clone_dtoh(&x).unwrap(), [1, 2, 3, 4], "xp frees neither");
}

/// Each has few enough blocks for the others to run beside it, and they share their outputs.
fn reductions_on_several_streams_and_in_a_graph_keep_apart() {
    let add = reduction(["T x, T by", "T y", "x * by", "a + b", "y += a", "0"]);
    let (x, streams) =
        (gpu().scope(|| array(&vec![1i64; 1 << 19])), [stream(), stream(), stream()]);
    let mut totals = [0; 4].map(|_| gpu().scope(|| array(&[0i64]).reshape([]).unwrap()));
    let [on_first, on_second, on_foreign, in_graph] = &mut totals;
    streams[0].scope(|| add.call_into((&x, 0), &mut *in_graph)).unwrap();
    let graph = ForeignGraph::capture(&streams[0], || add.call_into((&x, 4), in_graph).unwrap());
    let theirs = CudaContext::new(0).unwrap().new_stream().unwrap();
    gpu().synchronize().unwrap();
    for _ in 0..300 {
        streams[0].scope(|| add.call_into((&x, 1), &mut *on_first)).unwrap();
        streams[1].scope(|| add.call_into((&x, 2), &mut *on_second)).unwrap();
        // SAFETY: the stream outlives its wrapper.
        let foreign = unsafe { Stream::from_raw(gpu(), theirs.cu_stream().cast()) }.unwrap();
        foreign.scope(|| add.call_into((&x, 3), &mut *on_foreign)).unwrap();
        graph.replay(&streams[2]);
    }
    gpu().synchronize().unwrap();

    assert_eq!(totals.map(|total| total.item().unwrap()), [1, 2, 3, 4].map(|by| (300 * by) << 19));
}

fn a_warmed_call_is_legal_in_a_capture() {
    let (quick, stream) = (quick(), stream());
    // One array was last used on another stream, and one is dropped in the middle.
    let mut x = gpu().scope(|| array(&[10, 20]));
    let unrelated = stream.scope(|| array(&[0]));
    let mut pinned = stream.scope(|| Array::<i32>::pinned(2)).unwrap();
    let (download, ()) = stream.scope(|| xp::Graph::capture(|| pinned.copy_from(&x))).unwrap();
    let (once_more, ()) =
        stream.scope(|| xp::Graph::capture(|| xp::ops::add_assign(&mut x, 1))).unwrap();
    let graph = ForeignGraph::capture(&stream, || {
        let temporary: Array<i32> = quick.call(&x).unwrap();
        drop(unrelated);
        quick.call_into(&temporary, &mut x).unwrap();
        once_more.replay().unwrap();
        for refused in [x.to_vec().map(drop), pinned.copy_from(&x), download.replay()] {
            assert!(refused.unwrap_err().to_string().contains("captured"));
        }
    });
    (0..3).for_each(|_| graph.replay(&stream));
    stream.synchronize().unwrap();
    assert_eq!(x.to_vec().unwrap(), [19, 29]);
}

fn arrays_on_two_devices_are_refused() {
    let (x, mut y) = (gpu().scope(|| array(&[1])), Device::cpu().scope(|| array(&[1])));
    let message = quick().call_into(&x, &mut y).unwrap_err().to_string();
    assert_eq!(
        message,
        "kernel `probe`: `x` is on cuda:0 and `y` is on cpu; arrays never move by themselves"
    );
}

/// A fault ruins the context, so it gets a process of its own.
fn a_fault_is_reported_as_one() {
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    let output = child.env(FAULTING_CHILD, "1").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

fn fault() {
    let y: Array<i32> = kernel("T x", "T y", "assert(x < 2); y = x").call(array(&[1, 2])).unwrap();
    let first = y.to_vec().unwrap_err();
    let again = kernel("T x", "T y", "y = x").call::<Array<i32>>(&y).unwrap_err();
    for error in
        [first, again, Array::<u8>::zeros(1).unwrap_err(), gpu().synchronize().unwrap_err()]
    {
        assert_eq!(error.kind(), ErrorKind::Fault, "{error}");
        assert!(
            error.to_string().contains("nothing will run on it until the process ends"),
            "{error}"
        );
    }
}

fn from_file(file: &str, name: &str) -> RawKernel {
    RawModule::from_file(format!("tests/kernels/{file}.cu")).unwrap().kernel(name).unwrap()
}

fn a_cooperative_launch_syncs_the_whole_grid() {
    gpu().scope(|| {
        let centre = from_file("groups", "subtract_total");
        let blocks = centre.resident_blocks(128, 0).unwrap();
        let (mut x, mut total) = (array(&vec![1; blocks * 128]), array(&[0]));
        launch(&centre, Launch::grid(blocks).block(128).cooperative(), (&mut x, &mut total))
            .unwrap();
        assert_eq!(x.to_vec().unwrap(), vec![1 - 128 * blocks as i32; blocks * 128]);
        let too_many = launch(
            &centre,
            Launch::grid(blocks + 1).block(128).cooperative(),
            (&mut x, &mut total),
        );
        assert!(
            too_many
                .unwrap_err()
                .to_string()
                .ends_with(&format!("is too large: {blocks} fit at once"))
        );
    });
}

fn cub_reduces_a_block() {
    let (x, mut sums) = gpu().scope(|| (Array::<i32>::arange(256).unwrap(), array(&[0, 0])));
    launch(
        &from_file("block_reduce", "block_sums<128>"),
        Launch::over(256).block(128),
        (&x, &mut sums),
    )
    .unwrap();
    assert_eq!(sums.to_vec().unwrap(), [(0..128).sum::<i32>(), (128..256).sum()]);
}

fn clusters_share_their_memory() {
    gpu().scope(|| {
        let mut y = array(&[-1; 4]);
        launch(&from_file("clusters", "next_block"), Launch::over(3).block(1).cluster(4), &mut y)
            .unwrap();
        assert_eq!(y.to_vec().unwrap(), [1, 2, 3, 0]);
        let in_pairs = from_file("clusters", "next_in_pair");
        assert_eq!(in_pairs.attributes().unwrap().cluster, Some([2, 1, 1]));
        launch(&in_pairs, Launch::over(3).block(1), &mut y).unwrap();
        assert_eq!(y.to_vec().unwrap(), [1, 0, 3, 2]);
    });
}

fn ptx_and_cubins_are_checked_by_size() {
    let source = r#"__device__ int calls; extern "C" __global__ void add(int* y, int by) { y[threadIdx.x] += by; calls = 1; }"#;
    let ptx = RawModule::new(source).options(["-arch=compute_75"]).compile("sm_75").unwrap();
    let ptx = String::from_utf8(ptx).unwrap();
    let (major, minor) = CudaContext::new(0).unwrap().compute_capability().unwrap();
    let cubin = RawModule::new(source).compile(&format!("sm_{major}{minor}")).unwrap();
    gpu().scope(|| {
        for module in [RawModule::from_ptx(&ptx).unwrap(), RawModule::from_cubin(cubin).unwrap()] {
            let (add, mut y) = (module.kernel("add").unwrap(), array(&[1, 2]));
            let one_block = Launch::grid(1).block(2);
            launch(&add, one_block, (&mut y, 10)).unwrap();
            assert_eq!((y.to_vec().unwrap(), module.read::<i32>("calls").unwrap()), (vec![11, 12], vec![1]));
            let refusals = [launch(&add, one_block, (&mut y, 10i64)), launch(&add, one_block, &mut y), launch(&module.kernel("sub").unwrap(), one_block, ())];
            assert_eq!(refusals.map(|refusal| refusal.unwrap_err().to_string()), [
                "kernel `add`: argument 2 has 4 bytes, but was given the int64 10, which has 8",
                "kernel `add`: it has 2 parameters (argument 1, argument 2), but the launch passes 1",
                "kernel `sub`: the module has no kernel with the symbol `sub`",
            ]);
        }
        let broken = RawModule::from_ptx(&ptx.replace("ret;", "nonsense;")).unwrap().kernel("add").unwrap();
        let message = broken.attributes().unwrap_err().to_string();
        assert!(message.contains("nonsense"), "{message}");
    });
}

fn attributes_and_blocks_follow_the_compiled_kernel() {
    let source = "__global__ void __launch_bounds__(96) k(int* y) { __shared__ int s[100]; s[threadIdx.x] = blockDim.x; __syncthreads(); *y = s[*y % 2]; }";
    gpu().scope(|| {
        let (kernel, mut y) = (RawKernel::new(source, "k").unwrap(), array(&[0]));
        let attributes = kernel.attributes().unwrap();
        assert_eq!(
            (attributes.max_threads_per_block, attributes.static_shared_bytes),
            (96, Some(400))
        );
        assert!(attributes.registers.is_some_and(|registers| (1..64).contains(&registers)));
        launch(&kernel, Launch::over(10_000), &mut y).unwrap();
        assert!([32, 64, 96].contains(&y.item().unwrap()));
    });
}

fn the_simulator_agrees_with_the_gpu() {
    let (x, mut y) = (Array::<i32>::arange(192).unwrap(), Array::<i32>::zeros([192, 6]).unwrap());
    let devices = [gpu(), "sim:1".parse().unwrap()];
    // SAFETY: there is an element of `x`, and a row of `y`, for each thread.
    unsafe {
        from_file("groups", "in_tiles").compare(
            devices,
            0.0,
            Launch::grid(2).block([32, 3]),
            (&x, &mut y),
        )
    }
    .unwrap();
}

fn a_sort_passes_31_bits() {
    const EACH: usize = (1 << 23) + 9;
    let sorted = gpu().scope(|| Array::<u8>::arange(256 * EACH)).unwrap().sorted(0).unwrap();
    let runs = sorted.reshape([256, EACH]).unwrap();
    for extreme in [runs.min(1), runs.max(1)] {
        assert!(extreme.unwrap().to_vec().unwrap().into_iter().eq(0..=255));
    }
}
