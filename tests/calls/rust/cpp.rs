//! Device functions whose code is C++.

use xp::{Array, Device, Element, ErrorKind, Launch, device, fuse, gpu, kernel, reduce};

use crate::common::{array, assert_shows, lacks_nvrtc, one_thread};

#[device(
    preamble = "__device__ int tripled(int x) { return 3 * x; }",
    cpp = "return {tripled(x), !flag};"
)]
unsafe fn triple_and_flip(x: i32, flag: bool) -> (i32, bool) {
    (3 * x, !flag)
}

#[device(cpp = "for (unsigned k = 0; k < N; ++k) items.items[k] += *step; *step = T(items.len);")]
unsafe fn add_to_first<T: Element, const N: usize>(items: &mut [T], step: &mut T) {
    unimplemented!("it runs only on a device")
}

/// The two forms differ, so that a test can tell which has run.
#[device(cuda = r#"unsigned bits; asm("brev.b32 %0, %1;" : "=r"(bits) : "r"(x)); return bits;"#)]
unsafe fn reversed_on_gpu(x: u32) -> u32 {
    x + 1
}

#[test]
fn it_takes_values_references_and_generic_parameters() {
    #[kernel]
    fn apply(y: &mut [i32]) {
        // SAFETY: the slice has two items, and the rest is arithmetic.
        unsafe {
            let (mut step, is_off) = triple_and_flip(y[0], false);
            add_to_first::<i32, 2>(y, &mut step);
            y[2] = step + i32::from(is_off);
        }
    }
    let mut y = array(&[2, 10, 0, 7]);
    apply(one_thread(), &mut y).unwrap();
    assert_eq!(y.to_vec().unwrap(), [8, 16, 5, 7]);
}

#[test]
fn it_can_use_the_threads_of_its_block() {
    #[device(cpp = "return __syncthreads_count(threadIdx.x % 4 == 0);")]
    unsafe fn quarter() -> i32 {
        unimplemented!("it runs only on a device")
    }
    #[kernel]
    fn apply(y: &mut [i32]) {
        // SAFETY: all threads make the call.
        y[gpu::index()] = unsafe { quarter() };
    }
    let mut y = Array::zeros(64).unwrap();
    apply(Launch::grid(1).block(64), &mut y).unwrap();
    assert_eq!(y.to_vec().unwrap(), [16; 64]);
}

#[test]
fn only_a_gpu_runs_the_cuda_form() {
    #[fuse]
    fn apply(x: u32) -> u32 {
        // SAFETY: both forms are arithmetic.
        let (own, (tripled, _)) = unsafe { (reversed_on_gpu(x), triple_and_flip(x as i32, true)) };
        own ^ reduce::sum(tripled, ..) as u32
    }
    let x = array(&[1u32, 6]);
    let expected = if x.device().ordinal().is_some() { [1 << 31, 3 << 29] } else { [2, 7] };
    assert_eq!(apply(&x).unwrap().to_vec().unwrap(), expected.map(|own| own ^ 21));
    assert!(
        lacks_nvrtc()
            || !apply::plan(&x).unwrap().on("sm_90").unwrap().compile().unwrap().is_empty()
    );
}

#[test]
fn a_mistake_in_it_names_the_line_in_rust() {
    const LINE: u32 = line!() + 1;
    #[device(cpp = "return no_such_name;")]
    unsafe fn broken() -> i32 {
        0
    }
    #[kernel]
    fn apply(y: &mut [i32]) {
        // SAFETY: it does not compile.
        y[0] = unsafe { broken() };
    }
    let error = apply(one_thread(), &mut array(&[0])).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Compile);
    assert_shows(&error.to_string(), "no_such_name");
    // NVRTC puts a line's number in brackets.
    assert_shows(&error.to_string().replace('(', ":"), &format!("cpp.rs:{LINE}"));
}

#[test]
fn the_host_reports_a_missing_return() {
    #[device(cpp = "if (x > 0) return x;")]
    unsafe fn positive(x: i32) -> i32 {
        x
    }
    #[kernel]
    fn apply(y: &mut [i32]) {
        // SAFETY: the host ends the thread.
        y[0] = unsafe { positive(y[0]) };
    }
    let error = Device::cpu().scope(|| apply(one_thread(), &mut array(&[-1]))).unwrap_err();
    assert_shows(&error.to_string(), "has ended without a `return`");
}

#[test]
fn a_fused_function_refuses_cpp_that_could_act() {
    #[fuse]
    fn apply(mut x: f32) -> f32 {
        // SAFETY: it is refused.
        unsafe { add_to_first::<f32, 1>(&mut [1.0], &mut x) };
        x
    }
    assert_shows(
        &Device::cpu().scope(|| apply(1.0)).unwrap_err().to_string(),
        "only such C++ as takes values",
    );
}

#[test]
fn a_failure_in_a_function_that_tracks_its_caller_has_the_line_of_the_call() {
    #[device]
    #[track_caller]
    fn positive(x: i32) -> i32 {
        assert!(x > 0, "{x} is not positive");
        x
    }
    const LINE: u32 = line!() + 4;
    #[kernel]
    fn apply(y: &mut [i32]) {
        y[0] = positive(y[0]);
        y[1] = positive(y[1]);
    }
    let mut y = array(&[1, -2]);
    let error = apply(one_thread(), &mut y).and_then(|()| y.to_vec()).unwrap_err().to_string();
    assert_shows(&error, &format!("-2 is not positive, at {}:{LINE}", file!()));
}
