//! What mistakes with kernels look like, on the current device.

mod causes;
mod headers;
mod limits;
mod sources;

use crate::common::{array, assert_shows, kernel, refused};
use xp::{Arg, Array, Device, DynArray, ElementwiseKernel, ErrorKind::*};

#[test]
fn malformed_definitions() {
    for (inputs, message) in [
        ("T x,", "the list `T x,` has a comma too many"),
        ("x", "in `x`, a type or a name is missing; write `float32 x` or `T x`"),
        ("const T x", "in `const T x`, drop `const`: inputs are constant already"),
        ("T i", "in `T i`, the name `i` is taken: it is the element's index"),
        ("T *x", "in `T *x`, `*x` is not a name; for an array to index, write `raw T x`"),
        ("T new", "in `T new`, `new` is a keyword of C++"),
        ("T y", "two parameters are called `y`"),
    ] {
        refused(ElementwiseKernel::new(inputs, "T y", "", "probe"), Definition, message);
    }
    for (inputs, name, part) in [
        ("unsigned int x", "k", "a type is one word, such as `uint32`"),
        ("size_t x", "k", "`size_t` is not a dtype"),
        ("T x", "my kernel", "\"my kernel\" cannot name a kernel"),
        ("T x", "", "\"\" cannot name a kernel"),
    ] {
        let message = ElementwiseKernel::new(inputs, "T y", "", name).unwrap_err().to_string();
        assert!(message.contains(part), "{message}");
    }
    let run = |kernel: ElementwiseKernel| kernel.size(1).call::<Array<i32>>(());
    refused(
        run(kernel("", "T y", "y = 1").options(["-O3"])),
        Definition,
        "`-O3` is not an NVRTC option that xp can use",
    );
    refused(
        run(kernel("", "T y", "y = 1\0")),
        Definition,
        "operation contains a NUL; C++ text must be UTF-8 or ASCII",
    );
}

#[test]
fn arguments_that_do_not_fit() {
    let add = kernel("T x, T y", "T z", "z = x + y");
    let (matrix, mut row) = (Array::<i32>::zeros([2, 3]).unwrap(), array(&[1, 2, 3]));
    let call = |inputs: &[Arg]| add.call::<DynArray>(inputs);
    let x = Arg::from(&matrix);
    refused(call(&[x]), Argument, "it has 2 inputs (x, y), but the call passes 1");
    refused(add.call::<()>((x, x)), Argument, "it has 1 output (z), but the call asks for 0");
    refused(
        call(&[x, (&array(&[1, 2, 3, 4])).into()]),
        Shape,
        "`x` has shape [2, 3] and `y` has shape [4], which do not broadcast",
    );
    refused(
        call(&[x, (&array(&[1.0])).into()]),
        DType,
        "`x` makes `T` int32, but `y` was given an array of float64; arrays are never cast",
    );
    refused(
        add.call::<Array<u8>>((x, x)),
        DType,
        "`x` makes `T` int32, but `z` is asked for as an array of uint8; arrays are never cast",
    );
    refused(call(&[x, 2.7.into()]), Argument, "`y` is int32, which cannot hold 2.7");
    refused(
        call(&[x, (1u64 << 31).into()]),
        Argument,
        "`y` is int32, which cannot hold 2147483648",
    );
    refused(
        add.size(6).call::<DynArray>((x, x)),
        Argument,
        "`.size(..)` is not allowed, since `x` has a shape, [2, 3]",
    );
    refused(
        add.block_size(0).call::<DynArray>((x, x)),
        Argument,
        "a block has 1 to 1024 threads, not 0",
    );
    refused(
        add.call_into((x, x), x),
        Argument,
        "`z` is written, so pass `&mut array` or a mutable view",
    );
    refused(
        add.call_into((x, x), Arg::from(1)),
        Argument,
        "`z` is an output, so it must be an array, not a scalar",
    );
    refused(
        add.call_into((x, x), &mut row),
        Shape,
        "the output `z` has shape [3], but the arguments broadcast to [2, 3]",
    );
    let repeated = row.view_mut().as_strided([2, 3], [0, 1], 0).unwrap();
    refused(
        add.call_into((x, x), repeated),
        Argument,
        "`z` is written, but shape [2, 3] with strides [0, 1] overlaps itself",
    );
    assert_eq!(row.to_vec().unwrap(), [1, 2, 3], "a refused call writes nothing");

    refused(
        kernel("int64 x", "", "").call::<()>(x),
        DType,
        "`x` is declared int64, but was given an array of int32",
    );
    refused(
        kernel("X x", "Y y", "").call::<DynArray>(x),
        DType,
        "nothing says what `Y`, the type of `y`, is; ask for a typed `Array`, or pass the outputs",
    );
    refused(
        kernel("T x", "raw T y", "").call::<DynArray>(x),
        Argument,
        "the size of the raw output `y` is unknown; use `call_into`",
    );
    let unsized_call = "no array says how many elements there are, since raw ones do not count; call it with `.size(n)`";
    refused(kernel("raw T x", "", "").call::<()>(x), Argument, unsized_call);
}

#[test]
fn sizes_beyond_any_machine() {
    let fill = kernel("", "int32 y", "y = 0");
    let kinds =
        [1 << 50, usize::MAX].map(|size| fill.size(size).call::<DynArray>(()).unwrap_err().kind());
    assert_eq!(kinds, [OutOfMemory, Shape]);
    assert_eq!(kernel("", "", "").size(1 << 55).call::<()>(()).unwrap_err().kind(), Shape);
}

/// The report on a kernel that does not compile.
fn report(kernel: ElementwiseKernel) -> String {
    let error = kernel.call::<Array<f32>>(array(&[1f32])).unwrap_err();
    assert_eq!(error.kind(), Compile, "{error}");
    assert!(error.to_string().starts_with("error: kernel `probe` does not compile\n"), "{error}");
    error.to_string()
}

#[test]
fn a_mistake_shows_the_users_line_with_a_caret() {
    let unary = |operation| kernel("T x", "T y", operation);
    let unknown = report(unary("T t = x;\n\n/* é */ y = t + xx;"));
    assert_shows(
        &unknown,
        " --> operation:3:17\n  |\n3 | /* é */ y = t + xx;\n  |                 ^^ ",
    );
    assert_shows(&unknown, "= note: with T = float32; the full source is at /");

    assert_shows(&report(unary("\ty = nope;")), "1 |     y = nope;\n  |         ^^^^ ");
    assert_shows(&report(unary("y = x +")), "1 | y = x +\n  |       ^ ");
    assert_shows(&report(unary("T y = x")), "1 | T y = x\n  |   ^ ");
    assert_shows(
        &report(unary("y = f(x)").preamble("T f(T v) {\n  return w;\n}")),
        "--> preamble:2:10\n",
    );
    assert_shows(&report(unary("y = x").loop_prep("T first = x")), "--> loop_prep:1:11\n");
    assert_shows(&report(unary("y = x").after_loop("y = 0")), "--> after_loop:1:1\n");
}

#[test]
fn a_stray_bracket_is_pointed_out_where_it_is() {
    let unary = |operation| report(kernel("T x", "T y", operation));
    assert_shows(
        &unary("if (x > 0) { y = x;"),
        "1 | if (x > 0) { y = x;\n  |            ^ this `{` is never closed",
    );
    assert_shows(&unary("y = x; } y = 1;"), "  |        ^ this `}` closes nothing");
    assert_shows(&unary("{ y = sqrt(x; }"), "  |           ^ this `(` is never closed");
}

#[test]
fn a_mistake_in_a_header_or_through_a_template_is_traced_to_the_users_text() {
    let dir = tempfile::tempdir().unwrap();
    let header = dir.path().join("mine.cuh");
    std::fs::write(&header, "\nfloat f() { return lost; }\n").unwrap();
    let shown = report(kernel("T x", "T y", "y = f()").preamble(&format!("#include {header:?}")));
    assert_shows(
        &shown,
        &format!("--> {}:2:20\n  |\n2 | float f() {{ return lost; }}\n", header.display()),
    );

    let operation = "float16 h = x;\nh += make_float2(1, 2);";
    assert_shows(&report(kernel("T x", "T y", operation)), "2 | h += make_float2(1, 2);\n");
    assert_shows(
        &report(kernel("T x", "T y", "y = x").preamble("#include <absent.h>")),
        "`-I` directories",
    );
    assert_shows(
        &report(kernel("T x", "T y", "y = elsewhere(x)").preamble("float elsewhere(float);")),
        "elsewhere",
    );
}

/// On a GPU either would take the device down with it.
#[test]
fn on_the_cpu_a_failed_kernel_is_an_error_and_the_next_one_works() {
    Device::cpu().scope(|| {
        let x = Array::<i32>::arange(1 << 16).unwrap();
        let guarded = kernel("T x, T limit", "T y", "y = x;\nassert(x != limit)");
        let error = guarded.call::<DynArray>((&x, 60_000)).unwrap_err();
        assert_eq!(error.kind(), Fault);
        assert_shows(
            &error.to_string(),
            "kernel `probe`: assert(x != limit) failed at operation:2",
        );

        let stuck = kernel("T x", "T y", "if (x % 2) __syncthreads(); else __syncwarp();");
        assert_shows(
            &stuck.call::<DynArray>(&x).unwrap_err().to_string(),
            "wait for each other for ever",
        );
        assert_eq!(
            guarded.call::<Array<i32>>((&x, -1)).unwrap().to_vec().unwrap(),
            x.to_vec().unwrap()
        );
    });
}
