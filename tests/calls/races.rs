//! The races that `sim` reports, and the programs that it must leave alone.

use xp::{Array, Atomic, Device, ErrorKind, Launch, RawKernel, fuse, gpu, kernel};

use crate::common::children::{assert_passes, in_own_process};
use crate::common::{array, assert_shows};

/// The body begins on line 3. It has 256 zeros in `y`, and as many bytes of dynamic shared memory.
fn outcome(body: &str, blocks: usize, options: &[&str]) -> xp::Result<Vec<i32>> {
    let source = format!(
        "__device__ int counter; extern __shared__ char bytes[];\n\
         __global__ void k(int* y) {{ const int t = threadIdx.x, b = blockIdx.x; __shared__ int s[64];\n{body}\n}}"
    );
    let kernel = xp::RawModule::new(&source).options(options.iter().copied()).kernel("k")?;
    run(&kernel, blocks)
}

fn run(kernel: &RawKernel, blocks: usize) -> xp::Result<Vec<i32>> {
    let mut y = Device::sim().scope(|| Array::<i32>::zeros(256))?;
    crate::common::launch(kernel, Launch::grid(blocks).block(64).shared_bytes(256), &mut y)?;
    y.to_vec()
}

#[track_caller]
fn report(body: &str, blocks: usize) -> String {
    let error = outcome(body, blocks, &[]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Fault, "{error}");
    error.to_string()
}

#[test]
fn a_missing_barrier_is_reported_with_both_lines_and_threads() {
    assert_eq!(
        report("s[t] = t;\ny[t] = s[63 - t];", 1),
        "kernel `k`: a race for a place in shared memory: thread 31 of block 0 reads it at source:4, and thread 32 of block 0 \
         writes it at source:3; put a barrier between the two, or use atomics"
    );
}

#[test]
fn two_blocks_on_one_element_are_reported() {
    assert_eq!(
        report("if (t == 5) y[b / 2] = b;", 2),
        "kernel `k`: a race for a place in global memory: thread 5 of block 0 writes it at source:3, and thread 5 of block 1 \
         writes it at source:3; blocks run in any order, so use a second launch, atomics, or a fence before an atomic"
    );
}

#[test]
fn other_races_in_cpp_are_reported() {
    for (body, blocks, part) in [
        (
            "y[0] += t;",
            1,
            "global memory: thread 0 of block 0 writes it at source:3, and thread 1 of block 0 reads",
        ),
        ("if (t == 0) counter += 1;", 2, "thread 0 of block 1 reads it"),
        // The second barrier of a loop is missing.
        (
            "for (int k = 0; k < 2 + y[255]; ++k) {\ns[t] = k; __syncthreads();\ny[t] += s[t ^ 32]; }",
            1,
            "at source:5",
        ),
        ("bytes[t] = t; __syncwarp();\ny[t] = bytes[t ^ 32];", 1, "shared memory"),
        (
            "s[t] = t; __syncwarp(t % 2 ? 0xaaaaaaaa : 0x55555555);\ny[t] = s[t ^ 1];",
            1,
            "shared memory",
        ),
        (
            "volatile int* v = s; v[t] = 1; __syncthreads();\nif (t < 16) v[t] += v[t + 1];",
            1,
            "shared memory",
        ),
        (
            "s[t] = 0; __syncthreads();\natomicAdd(s + t % 4, 1);\ny[t] = s[t];",
            1,
            "changes it atomically at source:4",
        ),
        ("s[0] = 0; __syncthreads();\natomicMax(s, t);\ny[t] = s[0];", 1, "reads it at source:5"),
        (
            "if (b + t == 0) y[0] = 0;\n__syncthreads(); atomicAdd(y, 1);",
            2,
            "thread 0 of block 0 writes it at source:3",
        ),
        (
            "s[t] = t; const int v = __shfl_sync(~0u, t, 0);\ny[t] = s[t ^ 1] + v;",
            1,
            "shared memory",
        ),
        (
            "if (y[9]) y[0] = t;\nelse y[0] = t + 1;",
            1,
            "writes it at source:4, and thread 1 of block 0 writes it at source:4",
        ),
        (
            "if (t == 0) { y[b] = 1; __threadfence_block();\nif (atomicAdd(&counter, 1) == 1) y[9] = y[0]; }",
            2,
            "reads it at source:4",
        ),
        // The last block reads the others' results, which no fence has published.
        (
            "if (t == 0) { y[b] = 1;\nif (atomicAdd(&counter, 1) == 1) y[9] = y[0]; }",
            2,
            "reads it at source:4",
        ),
    ] {
        assert_shows(&report(body, blocks), part);
    }
}

#[test]
fn ordered_and_harmless_accesses_are_not() {
    for (body, at, expected) in [
        ("s[t] = t + b; __syncthreads(); y[64 * b + t] = s[63 - t];", 64, 64),
        (
            "extern __shared__ char own[]; own[t] = t; __syncwarp(); y[64 * b + t] = bytes[t ^ 1];",
            0,
            1,
        ),
        ("s[t] = t; __syncwarp(t % 2 ? 0xaaaaaaaa : 0x55555555); y[64 * b + t] = s[t ^ 2];", 0, 2),
        ("((char*)y)[64 * b + t] = 1;", 0, 0x0101_0101),
        ("y[0] = 7;", 0, 7),
        (
            "const int seen = __shfl_xor_sync(~0u, y[64 * b + t / 32], 1); if (t % 32 == 0) y[64 * b + t / 32] = seen + 5;",
            1,
            5,
        ),
        ("atomicAdd(y, 1);", 0, 192),
        ("if (t > y[0]) atomicMax(y, t);", 0, 63),
        (
            "int old = y[0], seen; while ((seen = atomicCAS(y, old, old + 2)) != old) old = seen;",
            0,
            384,
        ),
        (
            "if (t == 0) s[0] = 0; for (int k = 0; k < 5 + y[255]; ++k) { if (t == 0) s[0] += k; y[64 * b + t] += 1; } if (t == 0) y[200 + b] = s[0];",
            200,
            10,
        ),
        (
            "y[64 * b + t] = 1; __syncthreads();
             if (t == 0) __threadfence(), s[0] = atomicAdd(&counter, 1) == 2;
             __syncthreads();
             if (s[0] && t == 9) y[200] = y[3] + y[70], counter = 0;",
            200,
            2,
        ),
    ] {
        assert_eq!(
            outcome(body, 3, &[]).map(|y| y[at]).map_err(|why| why.to_string()),
            Ok(expected),
            "{body}"
        );
    }
}

#[test]
fn a_macro_turns_it_off_for_cpp() {
    assert!(outcome("y[0] = t;", 1, &["-DXP_RACY"]).unwrap()[0] < 64);
}

#[test]
fn races_in_rust_are_reported_unless_they_are_intended() {
    const LINE: u32 = line!() + 3;
    #[kernel]
    fn sum(x: &[f32], total: &mut [f32]) {
        total[0] += x[gpu::index()];
    }
    #[kernel(racy)]
    fn any_of(x: &[f32], found: &mut [f32]) {
        found[0] = x[gpu::index()];
    }
    #[kernel]
    fn flagged(total: &[Atomic<u8>]) {
        let own = gpu::shared::<Atomic<u32>>();
        own.store(gpu::index() as u32);
        total[0].fetch_max(own.load().min(1) as u8);
    }
    #[kernel]
    fn reversed(y: &mut [f32]) {
        let (all, i) = (gpu::shared::<[f32; 4]>(), gpu::index());
        all[i] = y[i];
        y[i] = all[3 - i];
    }
    #[fuse]
    fn count(key: u8, counts: &mut [u32]) {
        counts[key as usize] += 1;
    }
    Device::sim().scope(|| {
        let (mut x, mut total, launch) =
            (array(&[1.0, 2.0, 3.0, 4.0]), array(&[0.0]), Launch::grid(1).block(4));
        let place = format!("{}:{LINE}", file!());
        let expected = format!(
            "thread 0 of block 0 writes it at {place}, and thread 1 of block 0 reads it at {place}"
        );
        assert_shows(&sum(launch, &x, &mut total).unwrap_err().to_string(), &expected);
        any_of(launch, &x, &mut total).unwrap();
        flagged(launch, &mut array(&[0u8])).unwrap();
        assert_shows(&reversed(launch, &mut x).unwrap_err().to_string(), "shared memory");

        let mut counts = array(&[0u32; 3]);
        count(array(&[2u8, 0]), &mut counts).unwrap();
        assert_shows(
            &count(array(&[2u8, 0, 2]), &mut counts).unwrap_err().to_string(),
            &format!("it at {}", file!()),
        );
        counts.scatter(array(&[1, 1]), array(&[5u32, 6]), 0).unwrap();
        assert!([5, 6].contains(&counts.to_vec().unwrap()[1]));
    });
}

#[test]
fn a_race_through_a_raw_array_of_a_snippet_is_reported() {
    let kernel = crate::common::kernel("int32 key", "raw int32 counts", "counts[key] += 1");
    let error = Device::sim()
        .scope(|| kernel.call_into(array(&[1, 0, 1]), &mut array(&[0, 0])))
        .unwrap_err();
    assert_shows(&error.to_string(), "reads it at operation:1");
}

#[test]
fn an_atomic_addition_to_a_narrow_float_leaves_its_neighbour_alone() {
    let kernel = crate::common::kernel(
        "int32 at",
        "raw float16 y",
        "if (at) y[1] = 2; else atomicAdd(&y[0], float16(1))",
    );
    let mut y = Device::sim().scope(|| array(&[xp::f16::ZERO; 2]));
    kernel.call_into(Device::sim().scope(|| array(&[0, 1, 0])), &mut y).unwrap();
    assert_eq!(y.to_vec().unwrap(), [xp::f16::from_f32(2.0); 2]);
}

#[test]
fn the_environment_turns_it_off() {
    let name = "races::the_environment_turns_it_off";
    if let Some(mut command) = in_own_process(name) {
        assert_passes(command.env("XP_RACES", "0"));
        return assert_passes(command.env("XP_RACES", "perhaps"));
    }
    match (outcome("y[0] += 1;", 1, &[]), std::env::var("XP_RACES").unwrap().as_str()) {
        (found, "0") => assert_eq!(found.unwrap()[0], 64),
        (found, _) => assert_shows(
            &found.unwrap_err().to_string(),
            "XP_RACES is \"perhaps\"; use 0, 1 or all",
        ),
    }
}
