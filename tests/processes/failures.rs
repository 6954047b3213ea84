//! Rust kernels that fail or print, on the current device.

use std::process::{Command, Output};

use xp::{
    Array, Axis, Device, ErrorKind, Launch, Storable, View, device, fuse, gpu, kernel, reduce,
};

use crate::common::children::{Child, children, plainly};
use crate::common::{array, assert_shows, one_thread};

pub fn tests() -> Vec<Child> {
    let mut tests = children![plainly =>
        each_check_names_its_line_and_the_next_launch_works,
        a_failure_is_placed_in_the_function_that_has_it,
        a_thread_that_fails_writes_nothing_more_and_holds_up_no_barrier,
        a_failure_in_a_reduction_leaves_the_next_one_right,
        a_fused_functions_assertions_run_wherever_they_stand,
        an_assertion_guards_the_update_after_it,
        an_array_operation_names_the_index_and_no_line,
        functions_that_call_each_other_are_refused,
        the_simulator_names_a_barrier_that_some_threads_miss,
    ];
    tests.extend(children![expecting_messages => messages_are_formatted_as_rust_does_it]);
    tests
}

/// The error of the launch, or else of the wait that follows it.
fn failure(launch: xp::Result<()>) -> String {
    let error = launch.and_then(|()| Device::current()?.synchronize()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Fault, "{error}");
    error.to_string()
}

const BEFORE_CHECKS: u32 = line!() + 5;

#[kernel]
fn check(which: u32, n: i32, table: View<i32, 2>, x: &mut [i32]) {
    let at = n as usize;
    match which {
        1 => x[at + 3] = 1,
        2 => x[0] = [1, 2][at - 1],
        3 => x[0] = table[[1, at + 2]],
        4 => x[at + 2..1].fill(0),
        5 => x[0] = 7 / n,
        6 => x[0] %= n,
        7 => x[0] = i32::MIN / (n - 1),
        8 => assert!(n > 0),
        9 => assert!(n > 0, "{n} is {:>5.1} short", 1.25 - n as f32),
        10 => assert_eq!([n, 1], [0, 2], "row {}", which),
        11 => x[0] = n.checked_div(n).unwrap(),
        12 => x[0] = n.clamp(1, n),
        13 => x[0] = n.ilog2() as i32,
        14 => x[0] = (n - 1).isqrt(),
        15 => x.copy_from_slice(&[n]),
        16 => _ = (0..9).step_by(at),
        17 => unreachable!(),
        _ => x[0] += 1,
    }
}

fn each_check_names_its_line_and_the_next_launch_works() {
    let messages = [
        "index 3 is out of range for length 3",
        "index 18446744073709551615 is out of range for length 2",
        "index 2 is out of range for length 2 along axis 1",
        "2..1 is no range within length 3",
        "the divisor is zero",
        "the divisor is zero",
        "the quotient overflows",
        "assertion failed: n > 0",
        "0 is   1.2 short",
        "assertion `left == right` failed: row 10 (left: [0, 1], right: [0, 2])",
        "`unwrap` was called on `None`",
        "`clamp` needs a minimum that is at most its maximum",
        "the logarithm needs a positive integer",
        "the square root needs an integer that is not negative",
        "a slice of length 1 cannot be copied into one of length 3",
        "the step is zero",
        "unreachable code was reached",
    ];
    let (table, mut x) = (Array::zeros([2, 2]).unwrap(), array(&[0; 3]));
    for (which, message) in (1..).zip(messages) {
        let line = BEFORE_CHECKS + which;
        assert_eq!(
            failure(check(one_thread(), which, 0, &table, &mut x)),
            format!(
                "kernel `check`: {message}, at tests/processes/failures.rs:{line}, by thread 0, in block 0"
            )
        );
        check(one_thread(), 0, 0, &table, &mut x).unwrap();
        assert_eq!(x.to_vec().unwrap(), [which as i32, 0, 0]);
    }
}

fn a_failure_is_placed_in_the_function_that_has_it() {
    #[kernel]
    fn weigh(tallies: &mut [xp_test_library::Tally]) {
        tallies[gpu::index()].add(if gpu::index() == 70 { 3 } else { 0 });
    }

    let message = failure(weigh(Launch::grid(2).block(64), &mut Array::zeros(128).unwrap()));
    assert_shows(&message, "index 3 is out of range for length 3, at tests/library/src/lib.rs:");
    assert_shows(&message, "by thread 6, in block 1");
}

fn a_thread_that_fails_writes_nothing_more_and_holds_up_no_barrier() {
    #[kernel]
    fn divide(x: &mut [i32]) {
        let quotient = 100 / x[gpu::index()];
        x[gpu::index()] = 1 + gpu::block::sum(quotient).min(0);
    }

    let mut x = Array::arange(256).unwrap();
    assert_shows(&failure(divide(Launch::grid(1).block(256), &mut x)), "the divisor is zero");
    assert_eq!(x.to_vec().unwrap()[0], 0);
}

fn a_failure_in_a_reduction_leaves_the_next_one_right() {
    #[fuse]
    fn inverse(x: i32, offset: i32) -> i32 {
        (1 << 30) / (reduce::sum(2 / x, Axis(..)) - offset)
    }
    let line = line!() - 2;

    let [good, bad] = [1, 0].map(|first| {
        let mut values = vec![1; 1 << 20];
        values[0] = first;
        array(&values)
    });
    // One thread fails before its block has arrived, and then the one that finishes the sum.
    for (x, offset) in [(&bad, 0), (&good, 1 << 21)] {
        let expected =
            format!("kernel `inverse`: the divisor is zero, at tests/processes/failures.rs:{line}");
        assert_shows(&failure(inverse(x, offset).map(drop)), &expected);
        for offset in [1 << 20, 0] {
            assert_eq!(
                inverse(&good, offset).unwrap().item().unwrap(),
                (1 << 30) / ((1 << 21) - offset)
            );
        }
    }
}

fn a_fused_functions_assertions_run_wherever_they_stand() {
    #[fuse]
    fn shares(x: f32, scale: f32, unused: f32) -> f32 {
        assert!(scale > 0.0, "scale");
        assert!(x >= 0.0, "{x} is negative");
        assert!(unused == 0.0, "unused");
        let sum = reduce::sum(x, Axis(-1));
        assert!(sum > 0.0, "empty row");
        scale * x / sum
    }

    let rows = |values: [f32; 4]| array(&values).reshape([2, 2]).unwrap();
    let (good, other) = (rows([1.0, 3.0, 0.0, 2.0]), array(&[0.0; 3]));
    let fails =
        |outcome: xp::Result<Array<f32>>, part| assert_shows(&failure(outcome.map(drop)), part);
    fails(shares(&good, 0.0, &other), "scale");
    fails(shares(rows([1.0, 3.0, -1.5, 2.0]), 1.0, &other), "-1.5 is negative");
    fails(shares(&good, 1.0, array(&[0.0, 0.0, 1.0])), "unused");
    fails(shares(rows([1.0, 3.0, 0.0, 0.0]), 1.0, &other), "empty row");
    assert_eq!(shares(&good, 4.0, &other).unwrap().to_vec().unwrap(), [1.0, 3.0, 0.0, 4.0]);

    #[device]
    fn below(x: f32, limit: f32) -> f32 {
        assert!(x < limit, "not below {limit}");
        x
    }

    #[fuse]
    fn validated(x: f32, first: f32, second: f32) -> f32 {
        let _ = below(x, first);
        let mut round = 0;
        while round < 2 {
            below(x, second);
            round += 1;
        }
        x
    }

    fails(validated(&good, 2.0, 9.0), "not below 2");
    fails(validated(&good, 9.0, 1.0), "not below 1");
}

fn an_assertion_guards_the_update_after_it() {
    #[fuse]
    fn descend(p: &mut f32, g: f32) {
        assert!(reduce::all(g.is_finite(), Axis(..)), "overflow");
        *p -= g;
    }

    for len in [3, 100_000] {
        let (mut p, mut g) = (Array::zeros(len).unwrap(), vec![1.0; len]);
        descend(&mut p, array(&g)).unwrap();
        g[len - 1] = f32::INFINITY;
        assert_shows(&failure(descend(&mut p, array(&g))), "overflow");
        assert_eq!(p.to_vec().unwrap(), vec![-1.0; len]);
    }
}

#[derive(Clone, Copy, Debug, Storable)]
#[repr(C)]
struct Cell {
    row: u8,
    marks: [i8; 3],
}

fn messages_are_formatted_as_rust_does_it() {
    #[kernel]
    #[allow(clippy::print_literal)]
    fn show(x: &[f32], cell: Cell) {
        let (width, flag) = (8, true);
        print!("{} {:?} {1:e} ", x[0], x[1]);
        println!("{flag} {:#06x} {name:>width$.2}|{}", 255u8, "text", name = &x[1]);
        println!("{{{cell:?}}} {:?} {}", [[1u16, 2], [3, 4]], xp::Complex32::new(1.0, -2.0));
        println!();
    }

    #[kernel]
    fn chatter() {
        println!("{}", gpu::index() / 10_000);
    }

    #[fuse]
    fn centred(x: f32) -> f32 {
        let mean = reduce::mean(x, Axis(..));
        println!("mean {mean}");
        (x - mean) / reduce::max(x - mean, Axis(..))
    }

    let device = Device::current().unwrap();
    centred(array(&[1.0, 2.0, 6.0])).unwrap();
    show(one_thread(), array(&[0.1, 1234.5]), Cell { row: 7, marks: [-1, 0, 1] }).unwrap();
    device.synchronize().unwrap();
    println!("after");
    for threads in [5000, 2] {
        chatter(Launch::grid(threads).block(1)).unwrap();
        device.synchronize().unwrap();
    }
}

fn expecting_messages(child: &mut Command) -> Output {
    let output = child.output().unwrap();
    let [printed, warned] =
        [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    assert_eq!(warned, "xp: 904 messages were lost; kernels can print 4096 between two waits\n");
    let shown = "mean 3\n0.1 1234.5 1.2345e3 true 0x00ff  1234.50|text\n\
                 {Cell { row: 7, marks: [-1, 0, 1] }} [[1, 2], [3, 4]] 1-2i\n\nafter\n";
    assert_eq!(printed, shown.to_owned() + &"0\n".repeat(4098));
    output
}

fn functions_that_call_each_other_are_refused() {
    #[device]
    fn is_even(n: u32) -> bool {
        n == 0 || is_odd(n - 1)
    }

    #[device]
    fn is_odd(n: u32) -> bool {
        n != 0 && is_even(n - 1)
    }

    #[kernel]
    fn parity(x: &mut [bool]) {
        x[0] = is_even(4);
    }

    let error = parity(one_thread(), &mut array(&[false])).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Definition);
    assert_shows(&error.to_string(), "kernel `parity`: `is_even` leads back to itself");
}

fn the_simulator_names_a_barrier_that_some_threads_miss() {
    #[kernel]
    fn uneven() {
        if gpu::index() > 0 {
            gpu::barrier();
        }
    }
    let line = line!() - 3;

    let message =
        "sim".parse::<Device>().unwrap().scope(|| failure(uneven(Launch::grid(1).block(2))));
    assert_shows(
        &message,
        &format!("not all threads reach the barrier at tests/processes/failures.rs:{line}"),
    );
}

fn an_array_operation_names_the_index_and_no_line() {
    let mut x = Array::<i32>::zeros([2, 3]).unwrap();
    let failures = [
        (failure(x.take(array(&[0, 3]), 1).map(drop)), "`take`: index 3", 3),
        (failure(x.take(array(&[-7, 0]), ..).map(drop)), "`take`: index -7", 6),
        (failure(x.take(array(&[u64::MAX]), 0).map(drop)), "`take`: index 18446744073709551615", 2),
        (failure(x.scatter_add(array(&[2]), 1, 0)), "`scatter_add`: index 2", 2),
    ];
    for (message, start, len) in failures {
        assert_shows(
            &message,
            &format!("kernel {start} is out of range for length {len}, by thread"),
        );
    }
    assert_eq!(x.to_vec().unwrap(), [0; 6]);
}
