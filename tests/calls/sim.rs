//! What the `sim` device reports that a GPU would hide or hang on, and what it cannot run.

use std::collections::HashSet;

use crate::common::{assert_shows, launch};
use xp::{Array, Device, ErrorKind, Launch, RawKernel, RawModule};

fn on(device: &str, kernel: &RawKernel, threads: Launch) -> xp::Result<Vec<i32>> {
    let mut y = device.parse::<Device>()?.scope(|| Array::<i32>::zeros(64))?;
    launch(kernel, threads, &mut y)?;
    y.to_vec()
}

/// The body begins on line 2.
fn kernel(body: &str) -> RawKernel {
    RawKernel::new(
        &format!("__global__ void k(int* y) {{ const int t = threadIdx.x;\n{body}\n}}"),
        "k",
    )
    .unwrap()
}

fn report(body: &str, threads: Launch, kind: ErrorKind) -> String {
    let error = on("sim", &kernel(body), threads).unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    error.to_string()
}

fn two_warps() -> Launch {
    Launch::grid(1).block(64)
}

#[test]
fn a_barrier_that_not_all_threads_reach() {
    let leaves =
        "if (blockIdx.y == 1 && threadIdx.y == 1 && t == 3) return;\n__syncthreads(); y[t] = 1;";
    let threads = Launch::grid([1, 2]).block([8, 2]);
    assert_eq!(
        report(leaves, threads, ErrorKind::Fault),
        "kernel `k`: not all threads reach the barrier at source:3: thread 0 waits there, but thread \
         (3, 1, 0) has ended without it, in block (0, 1, 0)"
    );
    assert_eq!(
        on("cpu", &kernel(leaves), threads).unwrap()[..9],
        [1, 1, 1, 1, 1, 1, 1, 1, 0],
        "as on a GPU"
    );

    let split = report(
        "if (t < 40) __syncthreads();\nelse __syncthreads();",
        two_warps(),
        ErrorKind::Fault,
    );
    assert_shows(
        &split,
        "at source:2: thread 0 waits there, but thread 40 waits at another at source:3, in block 0",
    );
}

#[test]
fn warp_functions_with_the_wrong_mask() {
    let stuck = report(
        "if (t != 37) y[t] = __shfl_sync(~0u, t, 0);\n__syncthreads();",
        two_warps(),
        ErrorKind::Fault,
    );
    assert_shows(
        &stuck,
        "thread 32 in a warp function with the mask 0xffffffff, and thread 37 at the barrier at source:3",
    );
    let left_out = report("y[t] = __ballot_sync(0xffff, 1);", two_warps(), ErrorKind::Fault);
    assert_shows(
        &left_out,
        "the mask 0xffff of a warp function leaves out its caller, thread 16, in block 0",
    );
}

#[test]
fn a_misaligned_vector_access() {
    for access in [
        "y[0] = ((int4*)(y + 2 * t))->x;",
        "((int4*)(y + 2 * t))[0] = make_int4(1, 2, 3, 4);",
        "int4 v = *(int4*)(y + 2 * t); y[0] = v.w;",
    ] {
        let message = report(access, Launch::grid(1).block(2), ErrorKind::Fault);
        assert_shows(&message, "kernel `k`: misaligned access to ");
        assert_shows(
            &message,
            "int4', 8 bytes past a multiple of 16 at source:2, by thread 1, in block 0",
        );
    }
}

#[test]
fn a_write_beyond_the_dynamic_shared_memory() {
    let body = "extern __shared__ int s[]; s[t] = t; __syncthreads(); y[t] = s[63 - t];";
    assert_eq!(on("sim", &kernel(body), two_warps().shared_bytes(256)).unwrap()[0], 63);
    assert_eq!(
        report(body, two_warps().shared_bytes(64), ErrorKind::Fault),
        "kernel `k`: byte 64 of dynamic shared memory was written, but `shared_bytes` is 64, in block 0"
    );
}

/// CUDA promises nothing here: a GPU's compiler may merge the two calls.
#[test]
fn lanes_in_different_branches_are_not_active_together() {
    let body = "const auto count = [t](int* to) {
        const unsigned lanes = __activemask();
        if (__ffs(lanes) - 1 == t % 32) atomicAdd(to, __popc(lanes));
    };
    if (t % 4) count(y); else count(y + 1);";
    assert_eq!(on("sim", &kernel(body), two_warps()).unwrap()[..2], [48, 16]);
}

#[test]
fn a_failed_assert() {
    let message =
        report("assert(t + blockIdx.x < 65);", Launch::grid(3).block(64), ErrorKind::Fault);
    assert_eq!(
        message,
        "kernel `k`: assert(t + blockIdx.x < 65) failed at source:2, by thread 63, in block 2"
    );
}

#[test]
fn a_random_order_shows_a_missing_barrier_and_repeats() {
    let with = |barrier| {
        let body = format!(
            "__shared__ int s[64]; s[t] = 0; __syncthreads(); s[t] = t; {barrier} y[t] = s[t / 2];"
        );
        let source = format!("__global__ void k(int* y) {{ const int t = threadIdx.x; {body} }}");
        xp::RawModule::new(&source).options(["-DXP_RACY"]).kernel("k").unwrap()
    };
    let (right, racy) = (with("__syncthreads();"), with(""));
    let expected: Vec<_> = (0..64).map(|t| t / 2).collect();
    assert_eq!(on("sim", &racy, two_warps()).unwrap(), expected, "in order, the race is hidden");
    let mut seen = HashSet::from([expected.clone()]);
    for device in ["sim:1", "sim:2", "sim:3"] {
        assert_eq!(on(device, &right, two_warps()).unwrap(), expected);
        let wrong = on(device, &racy, two_warps()).unwrap();
        assert_eq!(wrong, on(device, &racy, two_warps()).unwrap());
        assert!(seen.insert(wrong), "{device} gives nothing new");
    }
}

#[test]
fn what_only_a_gpu_can_run_says_so() {
    let ptx = "if (y[0]) return; int lane; asm volatile(\"mov.u32 %0, %%laneid;\" : \"=r\"(lane)); y[t] = lane;";
    assert_eq!(
        report(ptx, two_warps(), ErrorKind::Unsupported),
        "kernel `k`: inline PTX runs only on a GPU; it was reached at source:2, by thread 0, in block 0"
    );
    assert_eq!(
        report("", two_warps().cluster(1), ErrorKind::Unsupported),
        "kernel `k`: a cluster runs only on a GPU"
    );

    let from_file = |file, name| {
        RawModule::from_file(format!("tests/kernels/{file}.cu")).unwrap().kernel(name).unwrap()
    };
    let in_pairs = on("sim", &from_file("clusters", "next_in_pair"), Launch::grid(2).block(1));
    assert_shows(
        &in_pairs.unwrap_err().to_string(),
        "it has `__cluster_dims__`, and a cluster runs only on a GPU",
    );
    let asking = on("sim", &from_file("clusters", "next_block"), Launch::grid(2).block(1));
    assert_shows(
        &asking.unwrap_err().to_string(),
        "a cluster runs only on a GPU; it was reached at user/clusters.cu:5",
    );
    let [mut x, mut total] =
        [(); 2].map(|()| "sim".parse::<Device>().unwrap().scope(|| crate::common::array(&[1])));
    let whole_grid = launch(
        &from_file("groups", "subtract_total"),
        Launch::grid(1).block(1).cooperative(),
        (&mut x, &mut total),
    );
    assert_shows(
        &whole_grid.unwrap_err().to_string(),
        "a grid-wide sync runs only on a GPU; it was reached at user/groups.cu:11",
    );

    let ptx = RawModule::from_ptx(".version 8.0").unwrap().kernel("k").unwrap();
    assert_eq!(
        on("sim", &ptx, two_warps()).unwrap_err().to_string(),
        "kernel `k`: PTX and cubins run only on NVIDIA's GPUs, not on sim"
    );
}

#[test]
fn groups_within_a_block_work() {
    let in_tiles =
        RawModule::from_file("tests/kernels/groups.cu").unwrap().kernel("in_tiles").unwrap();
    let sim: Device = "sim:5".parse().unwrap();
    let (x, mut y) =
        sim.scope(|| (Array::<i32>::arange(64).unwrap(), Array::<i32>::zeros([64, 6]).unwrap()));
    launch(&in_tiles, Launch::grid(1).block([16, 4]), (&x, &mut y)).unwrap();
    let tile_sum = (40..48).sum();
    assert_eq!(
        y.slice(xp::s![42]).unwrap().to_vec().unwrap(),
        [tile_sum, 81, 45, 0b10_0100, 502, 63]
    );
}
