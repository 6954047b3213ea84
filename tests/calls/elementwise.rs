//! The ways to call an `ElementwiseKernel`, on the current device.

use crate::common::{array, kernel};
use xp::{
    Arg, ArgSpec, Array, ArrayView, ArrayViewMut, Complex, DType, Device, DynArray, Element,
    ElementwiseKernel, Stream, bf16, f16, s,
};

#[test]
fn every_dtype_passes_as_an_array_and_as_a_scalar() {
    fn check<T: Element>(values: [T; 2]) {
        let (copy, fill): (Array<T>, Array<T>) =
            kernel("bool pad, T x, T s", "T y, T z", "y = x; z = s")
                .call((true, array(&values), values[1]))
                .unwrap();
        assert_eq!([copy.to_vec().unwrap(), fill.to_vec().unwrap()], [values, [values[1]; 2]]);
    }
    macro_rules! extremes {
        ($($ty:ty),*) => { $(check([<$ty>::MIN, <$ty>::MAX]);)* };
    }
    extremes!(i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64);
    check([false, true]);
    check([Complex::new(1f32, -2.0), Complex::new(3.0, 4.0)]);
    check([Complex::new(1f64, -2.0), Complex::new(3.0, 1e300)]);
}

#[test]
fn every_16_bit_float_converts_as_the_half_crate_does() {
    fn check<T: Element + Into<f32>>(from_bits: fn(u16) -> T, from_f32: fn(f32) -> T) {
        let all: Vec<T> = (0..=u16::MAX).map(from_bits).collect();
        // The factors land on ties, between them, and out of range.
        for factor in [1.0f32, 0.5, 1.5, 1.000_49] {
            let scale = kernel("T x, float32 factor", "T y", "y = x * factor");
            let found = scale.call::<Array<T>>((array(&all), factor)).unwrap().to_vec().unwrap();
            for (&x, y) in all.iter().zip(found) {
                let (found, expected): (f32, f32) =
                    (y.into(), from_f32(Into::<f32>::into(x) * factor).into());
                assert!(
                    found.to_bits() == expected.to_bits() || (found.is_nan() && expected.is_nan()),
                    "{x:?} * {factor}"
                );
            }
        }
    }
    check(f16::from_bits, f16::from_f32);
    check(bf16::from_bits, bf16::from_f32);
}

#[test]
fn a_tuple_takes_32_arguments_and_a_list_any_number() {
    let sum_of = |count| {
        let names: Vec<_> = (0..count).map(|k| format!("x{k}")).collect();
        let inputs: Vec<_> = names.iter().map(|name| format!("T {name}")).collect();
        kernel(&inputs.join(", "), "T y", &format!("y = {}", names.join(" + ")))
    };
    let x = &array(&[1, 2]);
    #[rustfmt::skip]
    let y: Array<i32> = sum_of(32).call((
        x, 1, x, 1, x, 1, x, 1, x, 1, x, 1, x, 1, x, 1, x, 1, x, 1, x, 1, x, 1, x, 1, x, 1, x, 1, x, 1,
    )).unwrap();
    assert_eq!(y.to_vec().unwrap(), [32, 48]);

    let list: Vec<Arg> = (0..100).map(|k| if k % 2 == 0 { x.into() } else { 1.into() }).collect();
    assert_eq!(sum_of(100).call::<Array<i32>>(&list).unwrap().to_vec().unwrap(), [100, 150]);
}

#[test]
fn results_bind_placeholders_before_scalars_do() {
    let convert = kernel("X x, Y s", "Y y", "y = x + s");
    let x = array(&[1u8, 2]);
    assert_eq!(convert.call::<Array<f32>>((&x, 1)).unwrap().to_vec().unwrap(), [2.0, 3.0]);
    assert_eq!(convert.call::<DynArray>((&x, 1i16)).unwrap().dtype(), DType::I16);
    let all: Vec<DynArray> = convert.call((&x, 0.5)).unwrap();
    assert_eq!(all.iter().map(ToString::to_string).collect::<Vec<_>>(), ["[1.5 2.5]"]);
}

#[test]
fn an_update_in_place_is_one_mutable_argument() {
    let mut x = Array::<i32>::arange(6).unwrap();
    kernel("T by", "T x", "x *= by").call_into(10, x.slice_mut(s![1..;2]).unwrap()).unwrap();
    kernel("_non_const T x", "", "x += 1").call::<()>(&mut x).unwrap();
    assert_eq!(x.to_vec().unwrap(), [1, 11, 3, 31, 5, 51]);
}

#[test]
fn an_empty_loop_compiles_nothing_and_still_has_a_shape() {
    let (x, row) = (Array::<f32>::zeros([0, 1]).unwrap(), array(&[1f32, 2.0]));
    let y: Array<f32> = kernel("T x, T r", "T y", "this is no C++").call((&x, &row)).unwrap();
    assert_eq!((y.shape(), y.to_vec().unwrap()), (&[0, 2][..], vec![]));
}

#[test]
fn a_snippet_that_looks_at_its_block_gets_the_size_it_asked_for() {
    let blocks = kernel("", "int32 y", "y = blockIdx.x");
    assert_eq!(
        blocks.size(5).block_size(2).call::<Array<i32>>(()).unwrap().to_vec().unwrap(),
        [0, 0, 1, 1, 2]
    );
}

#[test]
fn loop_prep_starts_afresh_for_each_element_of_a_large_array() {
    let count = kernel("", "int32 y", "y = ++count").loop_prep("int count = 0");
    let y: Array<i32> = count.size(1 << 19).call(()).unwrap();
    assert!(y.to_vec().unwrap().iter().all(|&count| count == 1));
}

#[test]
fn a_write_shows_at_once_through_an_aliased_foreign_view() {
    let mut memory = Array::<i32>::zeros(1 << 19).unwrap();
    let (device, first, len) = (memory.device(), memory.as_mut_ptr(), memory.len());
    // SAFETY: `memory` outlives both views, and all work is on one stream.
    let (x, y) = unsafe {
        (
            ArrayView::from_raw_parts(device, first, len, [1]),
            ArrayViewMut::from_raw_parts_mut(device, first, len, [1]),
        )
    };
    kernel("T x", "T y", "y = 5; y = x + 1").call_into(x.unwrap(), y.unwrap()).unwrap();
    assert!(memory.to_vec().unwrap().iter().all(|&value| value == 6));
}

#[test]
fn dividing_by_zero_spoils_only_that_element() {
    fn check<T: Element + From<u8>>() {
        let divide = kernel("T x, T y", "T q, T r", "q = x / y; r = x % y");
        let (q, r): (Array<T>, Array<T>) =
            divide.call((T::from(7), array(&[2, 0, 3].map(T::from)))).unwrap();
        let [q, r] = [q, r].map(|y| y.slice(s![..;2]).unwrap().to_vec().unwrap());
        assert_eq!([q, r], [[3, 2].map(T::from), [1, 1].map(T::from)]);
    }
    check::<u8>();
    check::<i32>();
    check::<u64>();
}

#[test]
fn a_bool_is_normalised_when_read() {
    let odd: Array<bool> =
        kernel("uint8 x", "bool y", "*(unsigned char*)&y = x").call(array(&[0u8, 254])).unwrap();
    assert_eq!(odd.to_vec().unwrap().into_iter().map(u8::from).collect::<Vec<_>>(), [0, 1]);
    let widened: Array<i32> = kernel("bool x", "int32 y", "y = x").call(&odd).unwrap();
    assert_eq!(widened.to_vec().unwrap(), [0, 1]);
}

#[test]
fn what_nvrtc_and_cupy_let_pass_works_everywhere() {
    let value = |preamble, operation| {
        let kernel = kernel("raw T x", "T y", operation).preamble(preamble);
        kernel.size(1).call::<Array<f32>>(array(&[3f32])).unwrap().item().unwrap()
    };
    assert_eq!(value("int twice(T a, T& b) { b = 2 * a; }", "T b = 0; twice(x[0], b); y = b"), 6.0);
    assert_eq!(
        value(
            "__forceinline__ int f(int n) { return n < 2 ? n : f(n - 1) + f(n - 2); }",
            "y = f(x[0] + 3)"
        ),
        8.0
    );
    assert_eq!(value("", "using index = decltype(x)::index_t; y = x[index(i)]"), 3.0);
    assert_eq!(value("", "y = ::real(::exp(complex<T>(0)))"), 1.0);
    assert_eq!(
        value("", "float16 h; h = 1 + 0x1p-11 + 0x1p-40 * x[0]; y = h"),
        1.0 + 2f32.powi(-10)
    );
    assert_eq!(value("", "float16 h; h = hsqrt(3 * x[0]); y = h"), 3.0);
    let tuples = "auto [a, b] = std::make_tuple(x[0], 2); int c; std::tie(y, c) = std::make_tuple(a, b); y *= std::get<0>(std::make_tuple(c))";
    assert_eq!(value("#include <tuple>", tuples), 6.0);
}

#[test]
fn macros_in_the_options_do_not_reach_xps_headers() {
    let names = ["M", "F", "Rank", "Width", "rows", "pi", "order"];
    let sum = kernel("", "int32 y", &format!("y = {} + __half2float(1)", names.join(" + ")))
        .preamble("#include <type_traits>\n#include <cuda_fp16.h>")
        .options(names.map(|name| format!("-D{name}=2")));
    assert_eq!(sum.size(1).call::<Array<i32>>(()).unwrap().item().unwrap(), 15);
}

#[test]
fn one_kernel_serves_many_threads_streams_and_devices() {
    fn shareable<T: Send + Sync>(value: T) -> T {
        value
    }
    let double = shareable(kernel("T x", "T y", "y = 2 * x"));
    let here = shareable(Array::<i32>::arange(1 << 18).unwrap());
    let on_cpu = Device::cpu().scope(|| Array::<i32>::arange(1 << 18)).unwrap();
    rayon::broadcast(|_| {
        for x in [&here, &on_cpu].repeat(10) {
            let y: Array<i32> = Stream::new(x.device()).unwrap().scope(|| double.call(x)).unwrap();
            assert_eq!(y.device(), x.device());
            assert!(y.to_vec().unwrap().into_iter().eq((0..1 << 19).step_by(2)));
        }
    });
}

#[test]
fn any_identifier_can_name_a_kernel() {
    for name in ["exp", "main", "entry", "lanes"] {
        let exp = ElementwiseKernel::new("T x", "T y", "y = exp(x)", name).unwrap();
        assert_eq!(exp.call::<Array<f64>>(array(&[0.0])).unwrap().item().unwrap(), 1.0);
    }
}

#[test]
fn what_cupy_finds_ambiguous_or_cannot_find_compiles() {
    let headers = "cassert cfloat climits cmath cstddef cstdint cstdio limits math.h stdint.h type_traits utility algorithm";
    let preamble: String = headers.split(' ').map(|name| format!("#include <{name}>\n")).collect();
    let operation = "
        static_assert(std::is_same_v<std::common_type_t<int8_t, std::make_unsigned_t<int>>, uint32_t>);
        static_assert(std::numeric_limits<int64_t>::lowest() == INT64_MIN && UINT8_MAX == UCHAR_MAX);
        constexpr float far = INFINITY;
        y = min(i, 1) + 10 * max(x, 0) + 100 * std::sqrt(4) + 1000 * std::clamp(x, 1.f, far) + std::isnan(NAN) * 0.5;";
    let y: Array<f32> = kernel("T x", "T y", operation)
        .preamble(&preamble)
        .call(array(&[-3f32, 2.0, 2.0]))
        .unwrap();
    assert_eq!(y.to_vec().unwrap(), [1200.5, 2221.5, 2221.5]);
}

#[test]
fn headers_are_found_however_they_were_saved() {
    let dir = tempfile::Builder::new().prefix("é (x) ").tempdir().unwrap();
    let write = |name: &str, text: &[u8]| std::fs::write(dir.path().join(name), text).unwrap();
    std::fs::create_dir(dir.path().join("sub")).unwrap();
    write("a.h", b"\xef\xbb\xbf#pragma once\r\n#include \"sub/a.h\"\r\n#define SUM \\\r\n (ONE + TWO)\r\nconst int ONE = 1;");
    write("sub/a.h", b"// caf\xe9\n  #  include \"../a.h\" /* a cycle */\n#if 0\n#include <absent.h>\n#endif\n#define TWO 2");
    write("first.h", b"#define TEN 10");
    let preamble =
        "#include <a.h>\n#include \"a.h\"\n#if !__has_include(<first.h>)\n#error\n#endif";
    let options = [format!("-I{}", dir.path().display()), "--pre-include=first.h".into()];
    let sum = kernel("", "int32 y", "y = SUM + TEN").preamble(preamble).options(options);
    assert_eq!(sum.size(1).call::<Array<i32>>(()).unwrap().item().unwrap(), 13);
}

#[test]
fn the_source_has_the_users_words_and_no_extents() {
    let add = kernel("T left, T right", "T sum", "sum = left + right // as typed");
    let source = |shape: [usize; 2], scalar| {
        add.source("sm_90", &[ArgSpec::array(DType::F16, shape).unwrap(), ArgSpec::scalar(scalar)])
            .unwrap()
    };
    let text = source([1000, 777], DType::F64);
    assert_eq!(text, source([4096, 4096], DType::I8));
    for part in [
        "\nsum = left + right // as typed\n",
        "typedef float16 T;",
        "xp_probe_kernel",
        "xp/float16.cuh",
    ] {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
    assert!(!text.contains("complex") && !text.contains("cuda_fp16"));
}
