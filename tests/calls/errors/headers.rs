//! What the headers that xp ships declare, on the current device and on the simulator.

use xp::{Array, Complex, Device, ErrorKind, RawKernel, RawModule, Result};

use crate::common::headers::{CASES, CUCOMPLEX, source};
use crate::common::{array, assert_shows, kernel, launch, one_thread};

fn stored(kernel: Result<RawKernel>) -> Result<f32> {
    let mut y = array(&[0f32]);
    launch(&kernel?, one_thread(), &mut y)?;
    y.item()
}

#[test]
fn headers_declare_what_they_should_and_no_more() {
    for device in [Device::current().unwrap(), "sim".parse().unwrap()] {
        for (head, value) in CASES {
            let result = device.scope(|| stored(RawKernel::new(&source(head, value), "k")));
            assert_eq!(result.unwrap(), 1.0, "{device}: {head}");
        }
    }
}

#[test]
fn the_standard_headers_complete_cupys_in_either_order() {
    let standard = "#include <cmath>\n#include <cstdint>\n#include <tuple>\n#include <climits>\n";
    let cupys = "#include <cupy/cuda_workaround.h>\n#include <cupy/atomics.cuh>\n";
    let value =
        "std::is_same_v<std::int32_t, int> * std::tuple_size_v<std::tuple<char>> * (M_PI > 3)";
    for head in [[standard, cupys], [cupys, standard]] {
        assert_eq!(stored(RawKernel::new(&source(&head.concat(), value), "k")).unwrap(), 1.0);
    }
}

#[test]
fn cucomplex_is_translated_on_request() {
    let mut y = Array::<Complex<f32>>::zeros(1).unwrap();
    let module = RawModule::new(CUCOMPLEX);
    let error = launch(&module.kernel("k").unwrap(), one_thread(), &mut y).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Compile);
    let translated = module.translate_cucomplex().options(["-DUNUSED"]);
    launch(&translated.kernel("k").unwrap(), one_thread(), &mut y).unwrap();
    assert_eq!(y.item().unwrap(), Complex::new(-3.0, 3.0));
}

#[test]
fn a_kernel_that_reaches_a_texture_on_the_host_fails() {
    for (call, what) in [("tex2D<float>(0, 1, 2)", "texture"), ("surf1Dread<int>(0, 4)", "surface")]
    {
        let code = source("// The kernel is on line 2.", call);
        let error = Device::cpu().scope(|| stored(RawKernel::new(&code, "k"))).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
        let message = format!("a {what} runs only on a GPU; it was reached at source:2");
        assert_shows(&error.to_string(), &message);
    }
}

#[test]
fn eight_bit_floats_round_to_even_and_saturate() {
    let operation = "const __nv_fp8_e4m3 narrow(x); const __nv_fp8_e5m2 wide(x);
        a = float(narrow); b = float(wide); bits = narrow.__x";
    let convert = kernel("float32 x", "float32 a, float32 b, uint8 bits", operation);
    let least = 2f32.powi(-9);
    let x = array(&[1.0625, 1.1875, -1000.0, f32::INFINITY, 1.5 * least, 0.5 * least]);
    let (a, b, bits): (Array<f32>, Array<f32>, Array<u8>) =
        convert.preamble("#include <cuda_fp8.h>").call(&x).unwrap();
    assert_eq!(a.to_vec().unwrap(), [1.0, 1.25, -448.0, 448.0, 2.0 * least, 0.0]);
    assert_eq!(b.to_vec().unwrap(), [1.0, 1.25, -1024.0, 57344.0, 1.5 * least, 0.5 * least]);
    assert_eq!(bits.to_vec().unwrap(), [0x38, 0x3a, 0xfe, 0x7e, 2, 0]);
}
