//! Checked mode, on the current device: by default, and with each value of `XP_CHECK`.

use std::process::{Command, Output};

use xp::{Array, Device, ErrorKind, Launch, RawKernel, s};

use crate::common::children::{Child, children};
use crate::common::{array, assert_shows, kernel, launch, one_thread, reduction};

pub fn tests() -> Vec<Child> {
    let all = [
        children![by_default =>
            an_index_outside_a_raw_array,
            a_failed_check_in_every_schedule_leaves_the_device_usable,
            a_failed_check_in_a_reduction_leaves_the_next_one_right,
            an_index_outside_a_view,
            the_end_has_an_address_and_no_element,
            an_axis_past_the_rank,
            coordinates_that_are_kept_as_a_pointer,
        ],
        children![expecting_a_print => what_a_kernel_prints_appears],
        children![|child| child.env("XP_CHECK", "sync").output().unwrap() => the_launch_at_fault_returns_the_error],
        children![|child| child.env("XP_CHECK", "0").output().unwrap() => without_checks_there_are_none],
    ];
    all.into_iter().flatten().collect()
}

fn by_default(child: &mut Command) -> Output {
    let output = child.env_remove("XP_CHECK").output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "");
    output
}

fn expecting_a_print(child: &mut Command) -> Output {
    let output = child.output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "thread 1 has 2.5\nafter\n");
    output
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

fn the_end_has_an_address_and_no_element() {
    let mut x = array(&[1, 2, 3, 4]);
    let total = kernel(
        "raw T x, int32 n",
        "T y",
        "y = &x[x.size()] - &x[0]; for (const T *p = &x[0], *end = &x[n]; p != end; ++p) y += 10 * *p",
    );
    let total_of = |x: &Array<i32>, n: i32| total.size(1).call::<Array<i32>>((x, n));
    assert_eq!(total_of(&x, 4).unwrap().item().unwrap(), 104);
    assert_eq!(total_of(&array(&[]), 0).unwrap().item().unwrap(), 0);

    let source = "#include <xp/view.cuh>
        __global__ void k(xp::View<int, 1> v) { int own[2]; v[0] = (&v[v.size()] - &v[0]) * (&own[2] - own); }";
    launch(&RawKernel::new(source, "k").unwrap(), one_thread(), &mut x).unwrap();
    for (operation, index) in [
        ("x[x.size()] = 1", 4),
        ("atomicAdd(&x[x.size()], 1)", 4),
        ("*(int*)&x[4] = 1", 4),
        ("T* p = &x[5]; *p = 1", 5),
        ("int mask = 7; x[0] = (mask) & x[4]", 4),
        ("(&x[4])[0] = 1", 4),
        ("#define BUMP(p) atomicAdd(p, 1)\nBUMP(&x[4])", 4),
    ] {
        let message = failure(kernel("", "raw T x", operation).size(1).call_into((), &mut x));
        assert_shows(&message, &format!("`x` has length 4, but was given index {index}"));
    }
    assert_eq!(x.to_vec().unwrap(), [8, 2, 3, 4]);

    let mistake = kernel("", "raw T x", "T* p = &x[2]; oops").size(1).call_into((), &mut x);
    assert_shows(&mistake.unwrap_err().to_string(), "operation:1:15");
}

const CELLS: [i64; 6] = [0, 1, 2, 10, 11, 12];

fn an_axis_past_the_rank() {
    let x = Array::<i64>::zeros([2, 3]).unwrap();
    let cell = kernel("T x", "T y", "y = 10 * _ind.get()[0] + _ind.get()[1] + _raw_x[_ind.get()]");
    let message = failure(cell.call::<Array<i64>>(&x).map(drop));
    assert_shows(&message, "`_ind` has rank 1, but was asked for axis 1");
    assert_shows(&message, "`reduce_dims(false)`");
    assert_eq!(cell.reduce_dims(false).call::<Array<i64>>(&x).unwrap().to_vec().unwrap(), CELLS);

    let number = Array::<i64>::zeros([]).unwrap();
    for (inputs, operation, x, wanted) in [
        ("T x", "y = _raw_x.shape()[1]", &x, "`x` has rank 1, but was asked for axis 1"),
        ("raw T x", "y = x.strides()[i + 2]", &x, "`x` has rank 2, but was asked for axis "),
        (
            "raw T x",
            "const ptrdiff_t* s = x.strides(); y = s[0] + x.shape()[2]",
            &x,
            "asked for axis 2, by",
        ),
        ("raw T x", "y = x.shape()[0]", &number, "`x` has rank 0, but was asked for axis 0"),
    ] {
        let mut y = Array::<i64>::zeros([2, 3]).unwrap();
        assert_shows(&failure(kernel(inputs, "T y", operation).call_into(x, &mut y)), wanted);
    }
    let sum = reduction(["T x", "T y", "_in_ind.get()[1]", "a + b", "y = a", "0"]);
    assert_shows(&failure(sum.call::<Array<i64>>(&x).map(drop)), "`_in_ind` has rank 1");
}

fn coordinates_that_are_kept_as_a_pointer() {
    let x = Array::<i64>::zeros([2, 3]).unwrap();
    let helper = "long long cell(const ptrdiff_t* at) { return 10 * at[0] + at[1]; }";
    for operation in
        ["const ptrdiff_t* c = _ind.get(); y = 10 * c[0] + c[1]", "y = cell(_ind.get())"]
    {
        let cell = kernel("T x", "T y", operation).preamble(helper);
        let refusal = cell.call::<Array<i64>>(&x).unwrap_err().to_string();
        assert_shows(&refusal, "`_ind` has rank 1 for shape [2, 3]");
        assert_shows(&refusal, "`reduce_dims(false)`");
        assert_eq!(
            cell.reduce_dims(false).call::<Array<i64>>(&x).unwrap().to_vec().unwrap(),
            CELLS
        );
    }
    let extent = kernel("T x", "T y", "auto s = _raw_x.shape(); y = s[1]").call::<Array<i64>>(&x);
    assert_shows(&extent.unwrap_err().to_string(), "`_raw_x` has rank 1 for shape [2, 3]");
    let extent = kernel("raw T x", "T y", "auto s = x.shape(); y = s[2]");
    let refusal = extent.size(1).call::<Array<i64>>(&x).unwrap_err().to_string();
    assert_shows(&refusal, "`x` has rank 2 for shape [2, 3]");
    for operation in ["auto c = _ind.get(); y = c[0]", "auto c = _ind.get(); y = c[_ind.ndim - 1]"]
    {
        let merged: Array<i64> = kernel("T x", "T y", operation).call(&x).unwrap();
        assert_eq!(merged.to_vec().unwrap(), [0, 1, 2, 3, 4, 5]);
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
