//! Has a C++ compiler compare the bindings with AMD's header.

use std::fmt::Write;
use std::mem::offset_of;
use std::process::Command;

use super::{CONSTANTS, DeviceProperties, FUNCTIONS};
use crate::backend::gpu::calls;

/// Gives the types of the bindings their meanings in C++. `Seen` puts `Choice` in the place of an enum of that size.
const PRELUDE: &str = "#define __HIP_DISABLE_CPP_FUNCTIONS__
#include <hip/hip_runtime_api.h>
#include <type_traits>
using c_int = int; using c_uint = unsigned; using c_char = char; using c_void = void; using f32 = float; using usize = size_t;
using Pointer = void*; using DeviceProperties = hipDeviceProp_t; using RawEvent = hipEvent_t; using RawFunction = hipFunction_t;
using RawModule = hipModule_t; using RawStream = hipStream_t;
struct Choice; using Code = Choice;
template <class T> struct Seen { using Type = T; };
template <class T> requires(std::is_enum_v<T> && sizeof(T) == 4) struct Seen<T> { using Type = Choice; };
template <class T> struct Seen<T*> { using Type = typename Seen<T>::Type*; };
template <class... T> struct List;
template <class... T> List<typename Seen<T>::Type...>* parameters(hipError_t (*)(T...));
";

fn in_cpp(rust: &str) -> String {
    match (rust.strip_prefix("*mut "), rust.strip_prefix("*const ")) {
        (Some(target), _) => format!("{}*", in_cpp(target)),
        (_, Some(target)) => format!("{} const*", in_cpp(target)),
        _ => rust.into(),
    }
}

/// What the compiler objects to, if the header has to agree with these functions and numbers.
fn objections(functions: &[(&str, &[&str])], numbers: &[(&str, u32)]) -> String {
    let mut source = String::from(PRELUDE);
    for (name, params) in functions {
        let params = params.iter().map(|param| in_cpp(param)).collect::<Vec<_>>().join(", ");
        let same = format!("std::is_same_v<decltype(parameters({name})), List<{params}>*>");
        writeln!(source, "static_assert({same}, \"{name}\");").unwrap();
    }
    for (name, value) in numbers {
        writeln!(source, "static_assert({name} == {value}, \"{name}\");").unwrap();
    }
    let file = tempfile::Builder::new().suffix(".cpp").tempfile().unwrap();
    std::fs::write(&file, source).unwrap();
    let headers =
        std::env::var_os("XP_TEST_HIP_HEADERS").expect("`use_hip` in scripts/fetch.sh sets it");
    let mut compiler = Command::new("c++");
    compiler.args(["-std=c++20", "-fsyntax-only", "-w", "-D__HIP_PLATFORM_AMD__", "-I"]);
    let output = compiler.arg(headers).arg(file.path()).output().unwrap();
    assert_eq!(output.status.success(), output.stderr.is_empty());
    String::from_utf8_lossy(&output.stderr).into()
}

#[test]
#[ignore = "it needs HIP's headers, with which tests/run runs it"]
fn the_bindings_agree_with_the_header() {
    let shared = [
        ("hipErrorOutOfMemory", calls::OUT_OF_MEMORY),
        ("hipErrorNoDevice", calls::NO_DEVICE),
        ("hipErrorNotFound", calls::NOT_FOUND),
        ("hipErrorNotReady", calls::NOT_READY),
        ("hipErrorPeerAccessAlreadyEnabled", calls::ALREADY_PEERS),
        ("hipErrorNotSupported", calls::NOT_SUPPORTED),
        ("hipStreamCaptureModeRelaxed", calls::RELAXED),
        ("hipStreamCaptureStatusNone", 0),
        ("hipStreamNonBlocking", calls::NON_BLOCKING),
        ("hipEventDisableTiming", calls::DISABLE_TIMING),
        ("sizeof(hipDeviceProp_t)", size_of::<DeviceProperties>() as u32),
        ("alignof(hipDeviceProp_t)", align_of::<DeviceProperties>() as u32),
        ("offsetof(hipDeviceProp_t, name)", offset_of!(DeviceProperties, name) as u32),
        (
            "offsetof(hipDeviceProp_t, gcnArchName)",
            offset_of!(DeviceProperties, architecture) as u32,
        ),
    ];
    assert_eq!(objections(FUNCTIONS, &[CONSTANTS, &shared].concat()), "");

    let said = objections(&[("hipSetDevice", &["c_uint"])], &[("hipMemcpyDefault", 3)]);
    assert!(said.contains("hipSetDevice") && said.contains("hipMemcpyDefault"), "{said}");
}
