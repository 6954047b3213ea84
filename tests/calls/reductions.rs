//! What reductions promise beyond CuPy's recorded answers, on the current device.

use crate::common::{array, assert_shows, kernel, noise, reduction, refused};
use xp::ErrorKind::*;
use xp::{Array, DynArray, ReductionKernel, Stream, s};

fn sum() -> ReductionKernel {
    reduction(["T x", "T y", "x", "a + b", "y = a", "0"])
}

/// 0 to 23, shaped [2, 3, 4].
fn block() -> Array<i32> {
    Array::arange(24).unwrap().reshape([2, 3, 4]).unwrap()
}

#[track_caller]
fn assert_is(found: xp::Result<Array<i32>>, shape: &[usize], values: &[i32]) {
    let found = found.unwrap();
    assert_eq!((found.shape(), &found.to_vec().unwrap()[..]), (shape, values));
}

#[test]
fn axes_are_named_in_any_way() {
    let (sum, x) = (sum(), block());
    assert_is(sum.call(&x), &[], &[276]);
    assert_is(sum.keepdims().call(&x), &[1, 1, 1], &[276]);
    assert_is(sum.axis(-1).call(&x), &[2, 3], &[6, 22, 38, 54, 70, 86]);
    assert_is(
        sum.axis(x.ndim() - 1).call(x.slice(s![1]).unwrap().reshape([1, 3, 4]).unwrap()),
        &[1, 3],
        &[54, 70, 86],
    );
    assert_is(sum.axis([-1, 0]).call(&x), &[3], &[60, 92, 124]);
    assert_is(sum.keepdims().axis(vec![0usize, 2]).call(&x), &[1, 3, 1], &[60, 92, 124]);
    assert_is(sum.axis([0; 0]).call(array(&[4, 5])), &[2], &[4, 5]);
}

#[test]
fn a_full_reduction_goes_where_a_scalar_does() {
    let x = array(&[1, 2, 3]);
    let total: Array<i32> = sum().call(&x).unwrap();
    assert_is(kernel("T x, T total", "T y", "y = total - x").call((&x, &total)), &[3], &[5, 4, 3]);
}

#[test]
fn empty_inputs_and_empty_results() {
    let most = reduction(["T x", "T y", "x", "max(a, b)", "y = a", "/* none */"]);
    let product = reduction(["T x", "T y", "x", "a * b", "y = a + _i + _in_ind.size()", "1"]);
    let empty = Array::<i32>::zeros([0, 3, 0]).unwrap();
    assert_is(product.axis([0, 2]).call(&empty), &[3], &[1, 2, 3]);
    assert_is(product.call(&empty), &[], &[1]);
    assert_is(most.axis(0).call(&empty), &[3, 0], &[]);
    let message = "the reduced axes of shape [0, 3, 0] have no elements, and there is no identity";
    refused(most.axis([0, 2]).call::<DynArray>(&empty), Shape, message);
}

#[test]
fn positions_are_logical_whatever_the_layout() {
    let find = reduction(["T x, T wanted", "T y", "x == wanted ? _J : 0", "a + b", "y = a", "0"]);
    let x = block();
    // Element 7 is at [0, 1, 3].
    assert_is(find.call((x.t(), 7)), &[], &[3 * 6 + 2]);
    assert_is(find.call((x.slice(s![..;-1, .., ..;-1]).unwrap(), 7)), &[], &[12 + 4]);
}

#[test]
fn raw_arrays_go_with_any_axes() {
    let weigh = reduction(["T x, raw T w", "raw T y", "x * w[_J]", "a + b", "y[5 - _i] = a", "0"]);
    let mut y = array(&[0; 6]);
    weigh.axis(2).call_into((block(), array(&[1, 0, 0, 10])), &mut y).unwrap();
    assert_eq!(y.to_vec().unwrap(), [250, 206, 162, 118, 74, 30]);
}

#[test]
fn the_map_runs_once_for_each_element() {
    let map = "atomicAdd(&seen[x], 1)";
    let count = reduction(["T x, raw _non_const T seen", "T y", map, "max(a, b)", "y = a", "0"]);
    for shape in [[3, 7], [1001, 301], [301, 1001]] {
        let len = shape[0] * shape[1];
        let x = Array::<i32>::arange(len).unwrap().reshape(shape).unwrap();
        for axis in [0, 1] {
            let mut seen = Array::<i32>::zeros(len).unwrap();
            count.axis(axis).call::<Array<i32>>((&x, &mut seen)).unwrap();
            assert_eq!(seen.to_vec().unwrap(), vec![1; len]);
        }
    }
}

#[test]
fn fragments_may_be_statements() {
    let x = array(&[3, -9, 4]);
    for (map, reduce, post) in [
        ("x * x; // squared", "a += b;", "y = a;"),
        ("T d = x;\nd * d", "T total = a;\ntotal += b; // so far\ntotal", "T t = a; y = t"),
        (
            "if (x < 0) return x * x;\nx * x",
            "if (a) { return a + b; } else { return b; }",
            "if (!a) return; y = a",
        ),
        (
            "T d = x; d * d;",
            "#pragma unroll\nfor (int k = 0; k < 1; ++k) a += b;\nreturn a;",
            "y = a",
        ),
        ("[&] { return x * x; }()", "a\n+ b", "y = 0, y += a // done"),
    ] {
        assert_is(reduction(["T x", "T y", map, reduce, post, "0 // zero"]).call(&x), &[], &[106]);
    }
}

#[test]
fn an_input_is_a_constant_and_no_reference() {
    let map = "xp::is_same<decltype(x), const T>::value";
    assert_is(
        reduction(["T x", "T y", map, "a + b", "y = a", "0"]).call(array(&[5, 6])),
        &[],
        &[2],
    );
}

#[test]
fn a_header_comes_whatever_the_fragment_before_ends_in() {
    let rounded = reduction(["T x", "T y", "float16(x)", "a + b", "y = a", ""]);
    assert_is(rounded.reduce_type("float").call(array(&[2049])), &[], &[2048]);
}

/// Such an operator works in CuPy, though it is not commutative.
#[test]
fn elements_come_as_b_to_a_total_that_began_as_the_identity() {
    let peak = reduction(["T x", "T y", "-x", "max(a, abs(b))", "y = a", "0"]);
    for len in [1, 5, 1 << 19] {
        assert_is(peak.call(Array::<i32>::arange(len + 1).unwrap()), &[], &[len as i32]);
    }
}

#[test]
fn an_accumulator_can_be_a_histogram() {
    let preamble = "
        struct Bins {
            unsigned count[256] = {};
            Bins() = default;
            __device__ explicit Bins(int bin) { count[bin] = 1; }
        };";
    let reduce = "for (int k = 0; k < 256; ++k) a.count[k] += b.count[k]; a";
    let post = "for (int k = 0; k < 256; ++k) y[{_i, (ptrdiff_t)k}] = a.count[k]";
    let histogram = reduction(["uint8 x", "raw int32 y", "x", reduce, post, "Bins()"]);
    let x = Array::<u8>::arange(2 << 14).unwrap().reshape([1 << 14, 2]).unwrap();
    let mut y = Array::<i32>::zeros([2, 256]).unwrap();
    histogram.reduce_type("Bins").preamble(preamble).axis(0).call_into(&x, &mut y).unwrap();
    let expected = (0..512).map(|at| if at / 256 == at % 2 { 128 } else { 0 });
    assert!(y.to_vec().unwrap().into_iter().eq(expected));
}

#[test]
fn columns_are_summed_as_precisely_as_rows() {
    let x = noise(3 << 20).reshape([1 << 20, 3]).unwrap();
    let values = x.to_vec().unwrap();
    let sums = sum().axis(0).call::<Array<f32>>(&x).unwrap().to_vec().unwrap();
    for (column, found) in sums.into_iter().enumerate() {
        let exact: f64 = values[column..].iter().step_by(3).map(|&x| f64::from(x)).sum();
        assert!((f64::from(found) / exact - 1.0).abs() < 1e-6, "{found} is not {exact}");
    }
}

/// Floats, so that another order would show; and each output is shared by several blocks.
#[test]
fn the_bits_are_the_same_on_any_stream_and_any_number_of_threads() {
    let (sum, x) = (sum(), noise(1 << 19).reshape([2, 1 << 13, 32]).unwrap());
    let bits = || {
        let sums = [vec![1], vec![1, 2]].map(|axes| sum.axis(axes).call::<Array<f32>>(&x).unwrap());
        sums.iter().flat_map(|sums| sums.to_vec().unwrap()).map(f32::to_bits).collect::<Vec<_>>()
    };
    let first = bits();
    std::thread::scope(|scope| {
        for threads in [1, 2, 3, 8] {
            let (bits, first, device) = (&bits, &first, x.device());
            scope.spawn(move || {
                let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
                let stream =
                    if threads < 3 { device.stream() } else { Stream::new(device).unwrap() };
                pool.install(|| (0..5).for_each(|_| assert_eq!(&stream.scope(bits), first)));
            });
        }
    });
}

#[test]
fn malformed_definitions() {
    for ([inputs, outputs, map, reduce, post], message) in [
        (["T x", "", "x", "a + b", "f(a)"], "it needs an output"),
        (
            ["T x", "T a", "x", "a + b", "a = a"],
            "an output cannot be called `a`: in `post`, that is the reduced value",
        ),
        (
            ["T _i", "T y", "1", "a + b", "y = a"],
            "in `T _i`, the name `_i` is taken: it is the output's position",
        ),
        (
            ["T x", "T y", "// x", "a + b", "y = a"],
            "`map` is empty; it is an expression, such as `x * x` or `a + b`",
        ),
        (
            ["T x", "T y", "x", "a.n += b.n; a.s += b.s", "y = a"],
            "the statements of `reduce` may give no value; end them with `return value;`",
        ),
        (
            ["T x", "T y", "x", "a + b", ""],
            "`post` is empty; it assigns the outputs, as in `y = a`",
        ),
    ] {
        let made = ReductionKernel::new(inputs, outputs, map, reduce, post, "0", "probe");
        refused(made, Definition, message);
    }
}

#[test]
fn calls_that_do_not_fit() {
    let (sum, x) = (sum(), block());
    let along = |axes: &[i64]| sum.axis(axes).call::<DynArray>(&x);
    refused(along(&[3]), Shape, "there is no axis 3: shape [2, 3, 4] has 3 dimensions");
    refused(along(&[-4]), Shape, "there is no axis -4: shape [2, 3, 4] has 3 dimensions");
    refused(along(&[2, -1]), Shape, "[2, -1] names axis 2 of shape [2, 3, 4] twice");
    assert_eq!(sum.axis(usize::MAX).call::<DynArray>(&x).unwrap_err().kind(), Shape);
    refused(
        sum.call::<DynArray>(5),
        Argument,
        "there is nothing to reduce: some input must be an array that is not raw",
    );
    let mut y = array(&[7, 7, 7]);
    let message = "the output `y` has shape [3], but the result has shape [1, 3, 1]";
    refused(sum.axis([0, 2]).keepdims().call_into(&x, &mut y), Shape, message);
    assert_eq!(y.to_vec().unwrap(), [7, 7, 7]);
    let raw = reduction(["T x", "raw T y", "x", "a + b", "y[_i] = a", "0"]);
    let message = "the size of the raw output `y` is unknown; use `call_into`";
    refused(raw.call::<DynArray>(&x), Argument, message);
}

#[test]
fn a_mistake_is_shown_in_its_fragment() {
    let good = ["T x", "T y", "x", "a + b", "y = a", "0"];
    for (at, code, place) in [
        (2, "x * oops", "map:1:5"),
        (2, "T d = x;\nT e = d; e * oops", "map:2:14"),
        (2, "x * y", "map:1:5"),
        (3, "a + x", "reduce:1:5"),
        (4, "y = a + x", "post:1:9"),
        (5, "inf", "identity:1:1"),
    ] {
        let mut parts = good;
        parts[at] = code;
        let error = reduction(parts).call::<DynArray>(array(&[1])).unwrap_err();
        assert_eq!(error.kind(), Compile);
        assert_shows(&error.to_string(), &format!("--> {place}\n"));
    }
    let error = reduction(good).reduce_type("float32").call::<DynArray>(array(&[1])).unwrap_err();
    assert_shows(&error.to_string(), "--> reduce_type:1:1\n");
    let huge = reduction(["T x", "T y", "Huge()", "a", "y = 1", ""]).reduce_type("Huge");
    let error = huge.preamble("struct Huge { char all[1 << 18]; };").call::<DynArray>(array(&[1]));
    assert_shows(&error.unwrap_err().to_string(), "at most 16 KB");
}
