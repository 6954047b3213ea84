//! Sources that CuPy compiles, deep ones, and the options that change what a binary is.

use std::thread;

use libtest_mimic::Trial;
use xp::{ArgSpec, DType, RawModule};

use crate::common::headers::{CASES, CUCOMPLEX, source};
use crate::common::{assert_shows, kernel, trials};
use crate::nvrtc::assert_cubin;

pub fn tests() -> Vec<Trial> {
    trials![
        headers_declare_what_they_should_and_no_more,
        cupys_headers_go_with_cub_and_libcudacxx_in_either_order,
        a_report_shows_the_error_before_warnings,
        a_deep_formula_compiles_on_a_worker_thread,
        relocatable_code_is_compiled_whole,
    ]
}

fn headers_declare_what_they_should_and_no_more() {
    for (head, value) in CASES {
        assert_cubin(&RawModule::new(&source(head, value)).compile("sm_90").unwrap());
    }
    assert_cubin(&RawModule::new(CUCOMPLEX).translate_cucomplex().compile("sm_90").unwrap());
}

fn cupys_headers_go_with_cub_and_libcudacxx_in_either_order() {
    let includes = |names: &str| -> String {
        names.split_whitespace().map(|name| format!("#include <{name}>\n")).collect()
    };
    let own = includes(
        "cupy/cuda_workaround.h cupy/complex.cuh cupy/float16.cuh cupy/bfloat16.cuh cupy/atomics.cuh
         cupy/math_constants.h tuple cstdint climits type_traits",
    );
    let toolkits =
        includes("cub/block/block_reduce.cuh cuda/std/tuple cuda/std/complex math_constants.h");
    let uses = "__global__ void k(complex<float>* y) {
        typedef cub::BlockReduce<complex<float>, 64> Sum;
        __shared__ Sum::TempStorage room;
        auto [a, b] = std::make_tuple(1, 2.0f);
        auto [c, d] = cuda::std::make_tuple(3, cuda::std::complex<float>(4));
        *y = Sum(room).Sum(y[threadIdx.x]) * (a + b + c + d.real());
    }";
    for head in [[&own, &toolkits], [&toolkits, &own]] {
        let module = RawModule::new(&format!("{}{}{uses}", head[0], head[1]));
        assert_cubin(&module.compile("sm_90").unwrap());
    }
}

/// The error is on none of the user's lines, and many warnings come before it.
fn a_report_shows_the_error_before_warnings() {
    let redefinitions: String = (0..9).map(|k| format!("#define SAME {k}\n")).collect();
    let source =
        format!("{redefinitions}float absent(); __global__ void k(float* y) {{ *y = absent(); }}");
    let message = RawModule::new(&source).compile("sm_90").unwrap_err().to_string();
    assert_shows(&message, "= note: ptxas fatal");

    if let Err(error) = RawModule::new("#include <thrust/complex.h>").compile("sm_90") {
        assert_shows(&error.to_string(), "cannot open source file");
    }
}

fn a_deep_formula_compiles_on_a_worker_thread() {
    let horner = format!("y = {}x{}", "(0.5f + x * ".repeat(4096), ")".repeat(4096));
    // Of all operators, a cast takes most of NVRTC's stack.
    for operation in [horner, format!("y = {}x", "(float)".repeat(99_999))] {
        let compile = move || {
            let specs = [ArgSpec::array(DType::F32, [8]).unwrap()];
            assert_cubin(&kernel("T x", "T y", &operation).compile("sm_90", &specs).unwrap());
        };
        thread::Builder::new().stack_size(256 << 10).spawn(compile).unwrap().join().unwrap();
    }
}

fn relocatable_code_is_compiled_whole() {
    let compile = |head: &str, value: &str, option: &str| {
        RawModule::new(&source(head, value)).options([option]).compile("sm_90")
    };
    const EXECUTABLE: [u8; 2] = [2, 0];
    for option in ["-rdc=true", "--relocatable-device-code=true", "-dc", "-rdc=false"] {
        let cubin = compile("__device__ __noinline__ float f() { return 1; }", "f()", option);
        assert_eq!(cubin.unwrap()[16..18], EXECUTABLE, "{option}");
    }
    for (head, value) in [
        ("extern __device__ float elsewhere;", "elsewhere"),
        ("extern __device__ float elsewhere();", "elsewhere()"),
        ("__global__ void child() {}", "(child<<<1, 1>>>(), 1)"),
    ] {
        let message = compile(head, value, "-rdc=true").unwrap_err().to_string();
        assert_shows(&message, "xp compiles a module whole, even with `-rdc=true`");
    }
}
