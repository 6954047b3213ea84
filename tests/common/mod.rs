//! What several test programs share.
#![allow(dead_code, reason = "each program uses its own part")]

pub mod cases;
pub mod children;
pub mod data;
pub mod gpu;
pub mod headers;
pub mod views;

use xp::{Array, Element, ElementwiseKernel, Inputs, Launch, RawKernel, ReductionKernel};

pub fn kernel(inputs: &str, outputs: &str, operation: &str) -> ElementwiseKernel {
    ElementwiseKernel::new(inputs, outputs, operation, "probe").unwrap()
}

/// The inputs, the outputs, the map, the reduction, the post map and the identity.
pub fn reduction([inputs, outputs, map, reduce, post, identity]: [&str; 6]) -> ReductionKernel {
    ReductionKernel::new(inputs, outputs, map, reduce, post, identity, "probe").unwrap()
}

pub fn array<T: Element>(values: &[T]) -> Array<T> {
    Array::from_slice(values.len(), values).unwrap()
}

/// Uniform in [0.5, 1.5).
pub fn noise(len: usize) -> Array<f32> {
    let mix = "unsigned h = i * 2654435761u; h = (h ^ h >> 15) * 2246822519u; y = 0.5f + (h >> 9) * 0x1p-23f";
    kernel("", "float32 y", mix).size(len).call(()).unwrap()
}

pub fn one_thread() -> Launch {
    Launch::grid(1).block(1)
}

pub fn launch(kernel: &RawKernel, launch: Launch, args: impl Inputs) -> xp::Result<()> {
    // SAFETY: the tests' kernels stay within their arrays, or are stopped by the checks under test.
    unsafe { kernel.launch(launch, args) }
}

#[track_caller]
pub fn assert_shows(text: &str, part: &str) {
    assert!(text.contains(part), "{part}\nis not in:\n{text}");
}

#[track_caller]
pub fn refused<T: std::fmt::Debug>(outcome: xp::Result<T>, kind: xp::ErrorKind, message: &str) {
    let error = outcome.unwrap_err();
    assert_eq!((error.kind(), error.to_string()), (kind, format!("kernel `probe`: {message}")));
}

/// Tests that need NVRTC are ignored without it, unless `XP_NVRTC` says that it should be there.
pub fn lacks_nvrtc() -> bool {
    lacks_compiler("sm_90", "XP_NVRTC")
}

/// The same for hiprtc and `ROCM_PATH`.
pub fn lacks_hiprtc() -> bool {
    lacks_compiler("gfx942", "ROCM_PATH")
}

fn lacks_compiler(target: &str, variable: &str) -> bool {
    let compile = || {
        kernel("", "int32 y", "y = 1 +")
            .size(1)
            .compile(target, &[])
            .expect_err("the snippet is cut short")
    };
    std::env::var_os(variable).is_none() && compile().kind() == xp::ErrorKind::Toolchain
}

/// The name that the standard harness would give a test in this module.
pub fn test_name(module: &str, test: &str) -> String {
    module.split("::").skip(1).chain([test]).collect::<Vec<_>>().join("::")
}

/// Makes a test of each function, for the programs that decide at run time what to ignore.
#[allow(unused_macros)]
macro_rules! trials {
    ($($test:ident),* $(,)?) => {
        vec![$(libtest_mimic::Trial::test($crate::common::test_name(module_path!(), stringify!($test)), || {
            $test();
            Ok(())
        })),*]
    };
}
#[allow(unused_imports)]
pub(crate) use trials;
