//! What only a GPU can show: streams, other libraries' memory, graph capture, and faults.

mod common;

use std::ptr::null_mut;

use common::{array, kernel, trials};
use cudarc::driver::{CudaContext, DevicePtr, DevicePtrMut, sys};
use libtest_mimic::Arguments;
use xp::{Array, ArrayView, ArrayViewMut, Device, ElementwiseKernel, ErrorKind, Stream};

const FAULTING_CHILD: &str = "XP_TEST_FAULT";

fn main() {
    if std::env::var_os(FAULTING_CHILD).is_some() {
        return gpu().scope(fault);
    }
    let tests = trials![
        a_read_waits_for_a_write_on_another_stream,
        a_write_and_a_free_wait_for_reads_on_other_streams,
        an_array_outlives_its_stream,
        a_chain_of_launches_stays_in_order,
        another_librarys_memory_and_stream,
        a_warmed_call_is_legal_in_a_capture,
        arrays_on_two_devices_are_refused,
        running_out_of_memory_leaves_the_device_usable,
        a_fault_is_reported_as_one,
    ];
    // Waiting for the whole device, as other tests do, is illegal during a capture.
    let arguments = Arguments { test_threads: Some(1), ..Arguments::from_args() };
    let ignored = Device::cuda(0).is_err();
    libtest_mimic::run(
        &arguments,
        tests.into_iter().map(|test| test.with_ignored_flag(ignored)).collect(),
    )
    .exit();
}

fn gpu() -> Device {
    Device::cuda(0).unwrap()
}

fn stream() -> Stream {
    Stream::new(gpu()).unwrap()
}

/// `y = x + 1`, after a pause that is long enough for anything unordered to overtake it. It is
/// warmed, as is `quick`, since loading a module makes the device wait.
fn slow() -> ElementwiseKernel {
    let pause = "for (const long long start = clock64(); clock64() - start < 40000000;) {}";
    warmed(kernel("T x", "T y", &format!("{pause} y = *(const volatile T*)&x + 1")))
}

fn quick() -> ElementwiseKernel {
    warmed(kernel("T x", "T y", "y = x + 1"))
}

fn warmed(kernel: ElementwiseKernel) -> ElementwiseKernel {
    gpu().scope(|| kernel.call::<Array<i32>>(array(&[0, 0]))).unwrap().to_vec().unwrap();
    kernel
}

fn a_read_waits_for_a_write_on_another_stream() {
    let (slow, quick, first, second) = (slow(), quick(), stream(), stream());
    let y: Array<i32> = first.scope(|| slow.call(array(&[10, 20]))).unwrap();
    assert_eq!(second.scope(|| quick.call::<Array<i32>>(&y)?.to_vec()).unwrap(), [12, 22]);
}

fn a_write_and_a_free_wait_for_reads_on_other_streams() {
    let (slow, quick, readers) = (slow(), quick(), [stream(), stream()]);
    for free in [false, true] {
        let (mut x, other) = gpu().scope(|| (array(&[10, 20]), array(&[70, 80])));
        let first: Array<i32> = readers[0].scope(|| slow.call(&x)).unwrap();
        let second: Array<i32> = readers[1].scope(|| quick.call(&x)).unwrap();
        if free {
            drop(x);
            let _reused: Vec<Array<i32>> = (0..8).map(|_| quick.call(&other).unwrap()).collect();
        } else {
            quick.call_into(&other, &mut x).unwrap();
        }
        assert_eq!([first, second].map(|y| y.to_vec().unwrap()), [[11, 21]; 2]);
    }
}

fn an_array_outlives_its_stream() {
    let slow = slow();
    let y: Array<i32> = stream().scope(|| slow.call(array(&[10, 20]))).unwrap();
    assert_eq!(std::thread::spawn(move || y.to_vec().unwrap()).join().unwrap(), [11, 21]);
}

/// Each kernel may start before the previous has ended, and reads memory that was just freed.
fn a_chain_of_launches_stays_in_order() {
    let quick = quick();
    for len in [1000, 3 << 20] {
        let mut x = gpu().scope(|| Array::<i32>::arange(len)).unwrap();
        for _ in 0..500 {
            x = quick.call(x.slice(xp::s![..;-1]).unwrap()).unwrap();
        }
        assert!(x.to_vec().unwrap().into_iter().eq(500..500 + len as i32));
    }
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

fn a_warmed_call_is_legal_in_a_capture() {
    let (quick, stream) = (quick(), stream());
    // One array was last used on another stream, and one is dropped in the middle.
    let mut x = gpu().scope(|| array(&[10, 20]));
    let unrelated = stream.scope(|| array(&[0]));
    let (raw, mut graph, mut replay) = (stream.as_raw().cast(), null_mut(), null_mut());
    // SAFETY: the stream and `x` outlive the graph's launches.
    unsafe {
        sys::cuStreamBeginCapture_v2(raw, sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL)
            .result()
            .unwrap();
        stream.scope(|| {
            let temporary: Array<i32> = quick.call(&x).unwrap();
            drop(unrelated);
            quick.call_into(&temporary, &mut x).unwrap();
            assert!(x.to_vec().unwrap_err().to_string().contains("captured"));
        });
        sys::cuStreamEndCapture(raw, &mut graph).result().unwrap();
        sys::cuGraphInstantiateWithFlags(&mut replay, graph, 0).result().unwrap();
        (0..3).for_each(|_| sys::cuGraphLaunch(replay, raw).result().unwrap());
    }
    stream.synchronize().unwrap();
    assert_eq!(x.to_vec().unwrap(), [16, 26]);
}

fn arrays_on_two_devices_are_refused() {
    let (x, mut y) = (gpu().scope(|| array(&[1])), Device::cpu().scope(|| array(&[1])));
    let message = quick().call_into(&x, &mut y).unwrap_err().to_string();
    assert_eq!(
        message,
        "kernel `probe`: `x` is on cuda:0 and `y` is on cpu; arrays never move by themselves"
    );
}

fn running_out_of_memory_leaves_the_device_usable() {
    gpu().scope(|| {
        assert_eq!(Array::<u8>::zeros(1 << 42).unwrap_err().kind(), ErrorKind::OutOfMemory);
        assert_eq!(Array::<u8>::zeros(2).unwrap().to_vec().unwrap(), [0, 0]);
    });
}

/// A fault ruins the context, so it gets a process of its own.
fn a_fault_is_reported_as_one() {
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    let output = child.env(FAULTING_CHILD, "1").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

fn fault() {
    let y: Array<i32> = kernel("T x", "T y", "assert(x < 2); y = x").call(array(&[1, 2])).unwrap();
    for error in [y.to_vec().unwrap_err(), Array::<u8>::zeros(1).unwrap_err()] {
        assert_eq!(error.kind(), ErrorKind::Fault, "{error}");
    }
}
