//! Checked mode, on the current device. Each test is a process of its own, with `XP_CHECK` set.

mod common;

use std::process::Command;

use common::{array, assert_shows, kernel, launch, reduction};
use libtest_mimic::{Arguments, Trial};
use xp::{Array, Device, ErrorKind, Launch, RawKernel, s};

const CHILD: &str = "XP_TEST_CHECKED";

macro_rules! tests {
    ($($mode:literal $test:ident),* $(,)?) => { [$(($mode, stringify!($test), $test as fn())),*] };
}

fn main() {
    let tests = tests![
        "1" an_index_outside_a_raw_array,
        "1" a_failed_check_in_every_schedule_leaves_the_device_usable,
        "1" a_failed_check_in_a_reduction_leaves_the_next_one_right,
        "1" an_index_outside_a_view,
        "1" what_a_kernel_prints_appears,
        "sync" the_launch_at_fault_returns_the_error,
        "0" without_checks_there_are_none,
    ];
    if let Ok(name) = std::env::var(CHILD) {
        return tests.iter().find(|test| test.1 == name).unwrap().2();
    }
    let trials = tests.map(|(mode, name, _)| {
        Trial::test(name, move || {
            let output = Command::new(std::env::current_exe()?)
                .env(CHILD, name)
                .env("XP_CHECK", mode)
                .output()?;
            if !output.status.success() {
                return Err(String::from_utf8_lossy(&output.stderr).into());
            }
            let printed = if name == "what_a_kernel_prints_appears" {
                "thread 1 has 2.5\nafter\n"
            } else {
                ""
            };
            assert_eq!(String::from_utf8_lossy(&output.stdout), printed);
            Ok(())
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.into()).exit();
}

/// The error of the work, or else of the wait that follows it.
fn failure(work: xp::Result<()>) -> String {
    let error = work.and_then(|()| Device::current()?.synchronize()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Fault, "{error}");
    error.to_string()
}

fn an_index_outside_a_raw_array() {
    let scatter = kernel("int64 at", "raw T y", "y[at] = 7");
    let mut memory = array(&[0; 6]);
    for at in [4, -1, 1i64 << 32] {
        let message = failure(scatter.call_into(array(&[at]), memory.slice_mut(s![1..5]).unwrap()));
        assert_eq!(
            message,
            format!(
                "kernel `probe`: `y` has length 4, but was given index {at}, by thread 0, in block 0"
            )
        );
    }
    let by_axis = kernel("int32 at", "raw T y", "y[{0, at}] = 7");
    let message =
        failure(by_axis.call_into(array(&[3]), memory.view_mut().reshape([2, 3]).unwrap()));
    assert_shows(&message, "`y` has length 3 along axis 1, but was given index 3");
    assert_eq!(memory.to_vec().unwrap(), [0; 6]);
}

fn a_failed_check_in_every_schedule_leaves_the_device_usable() {
    let keys = Array::<i32>::arange(1 << 20).unwrap().reshape([1024, 1024]).unwrap();
    let (short, long) =
        (Array::<i32>::arange(1000).unwrap(), Array::<i32>::arange(1 << 20).unwrap());
    for (operation, keys) in [
        ("y = table[key]", keys.view()),
        ("y = table[key]", keys.t()),
        ("y = table[key]; __syncthreads()", keys.view()),
    ] {
        let gather = kernel("raw T table, int32 key", "T y", operation);
        let error =
            gather.call::<Array<i32>>((&short, &keys)).and_then(|y| y.to_vec()).unwrap_err();
        assert_shows(
            &error.to_string(),
            "kernel `probe`: `table` has length 1000, but was given index ",
        );
        let y: Array<i32> = gather.call((&long, &keys)).unwrap();
        assert_eq!(y.to_vec().unwrap(), keys.to_vec().unwrap());
    }
}

fn poke() -> RawKernel {
    let source = "#include <xp/view.cuh>
        __global__ void poke(xp::View<int, 2> image, int row) {
            if (blockIdx.y == 1 && threadIdx.x == 2) image(row, 0) = 7;
            __syncthreads();
        }";
    RawKernel::new(source, "poke").unwrap()
}

const POKED: &str = "kernel `poke`: `image` has length 2 along axis 0, but was given index 2, by thread 2, in block (0, 1, 0)";

/// Many blocks share the output, and every thread of theirs fails.
fn a_failed_check_in_a_reduction_leaves_the_next_one_right() {
    let gather = reduction(["T at, raw T table", "T y", "table[at]", "a + b", "y = a", "0"]);
    let at = array(&vec![2; 1 << 19]);
    let message = failure(gather.call::<Array<i32>>((&at, array(&[5, 6]))).map(drop));
    assert_shows(&message, "kernel `probe`: `table` has length 2, but was given index 2");
    let total: Array<i32> = gather.call((&at, array(&[5, 6, 7]))).unwrap();
    assert_eq!(total.item().unwrap(), 7 << 19);
}

fn an_index_outside_a_view() {
    let (poke, mut image) = (poke(), Array::<i32>::zeros([3, 1]).unwrap());
    for threads in [Launch::grid([1, 2]).block(4), Launch::grid([1, 2]).block(4).cooperative()] {
        assert_eq!(failure(launch(&poke, threads, (image.slice_mut(s![..2]).unwrap(), 2))), POKED);
        launch(&poke, threads, (&mut image, 1)).unwrap();
        assert_eq!(image.to_vec().unwrap(), [0, 7, 0]);
    }
}

fn the_launch_at_fault_returns_the_error() {
    let outcome =
        launch(&poke(), Launch::grid([1, 2]).block(4), (Array::<i32>::zeros([2, 1]).unwrap(), 2));
    assert_eq!(outcome.unwrap_err().to_string(), POKED);
}

fn without_checks_there_are_none() {
    let memory = array(&[1, 2]);
    let beyond: Array<i32> =
        kernel("raw T x", "T y", "y = x[1]").size(1).call(memory.slice(s![..1]).unwrap()).unwrap();
    assert_eq!(beyond.item().unwrap(), 2);
}

fn what_a_kernel_prints_appears() {
    let source = r#"__global__ void say(float x) { if (threadIdx.x) printf("thread %d has %.1f\n", threadIdx.x, x); }"#;
    launch(&RawKernel::new(source, "say").unwrap(), Launch::grid(1).block(2), 2.5).unwrap();
    Device::current().unwrap().synchronize().unwrap();
    println!("after");
}
