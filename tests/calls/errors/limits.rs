//! The limits in docs/limits.md: what just meets one works, and what passes it is refused.

use std::fmt::Debug;
use std::path::Path;
use std::{fs, process};

use xp::{Arg, ArgSpec, Array, ByValue, DType, ElementwiseKernel, RawKernel, RawModule};
use xp::{ReductionKernel, Result, ScanKernel, View};

use crate::common::{array, assert_shows, kernel, launch, one_thread};

const TEXT: usize = 16 << 20;
const PUT: &str = "__global__ void put(int* y) { *y = VALUE; }";

#[track_caller]
fn says<T: Debug>(outcome: Result<T>, part: &str) {
    assert_shows(&outcome.unwrap_err().to_string(), part);
}

fn list(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(", ")
}

fn put(module: RawModule) -> Result<i32> {
    let mut y = array(&[0]);
    launch(&module.kernel("put")?, one_thread(), &mut y)?;
    y.item()
}

/// A kernel of each kind that gives `value`, called with these arguments.
fn snippets(inputs: &str, value: &str, preamble: &str, args: &[Arg]) -> [Result<Array<i32>>; 3] {
    let each = ElementwiseKernel::new(inputs, "T y", &format!("y = {value}"), "k");
    let sum = ReductionKernel::new(inputs, "T y", value, "a + b", "y = a", "0", "k");
    let scan = ScanKernel::new(inputs, "T y", value, "a + b", "y = a", "k");
    [
        each.and_then(|kernel| kernel.preamble(preamble).call(args)),
        sum.and_then(|kernel| kernel.preamble(preamble).call(args)),
        scan.and_then(|kernel| kernel.preamble(preamble).call(args)),
    ]
}

fn values(results: [Result<Array<i32>>; 3]) -> [Vec<i32>; 3] {
    results.map(|result| result.unwrap().to_vec().unwrap())
}

/// Every way in for C++ refuses `code` with this in its message.
#[track_caller]
fn all_refuse(code: &str, part: &str) {
    let (dir, x) = (tempfile::tempdir().unwrap(), array(&[1]));
    fs::write(dir.path().join("main.cu"), code).unwrap();
    snippets("T x", "x", code, &[(&x).into()]).into_iter().for_each(|result| says(result, part));
    says(put(RawModule::new(code)), part);
    says(RawModule::new(code).compile("sm_90"), part);
    says(RawModule::from_file(dir.path().join("main.cu")).and_then(put), part);
}

#[test]
fn an_array_has_64_axes() {
    let shape = [&[2][..], &[1; 62], &[2]].concat();
    let x = Array::from_slice(&shape[..], &[1, 2, 3, 4]).unwrap();
    let results = snippets("T x", "x * _raw_x.size()", "", &[(&x.t()).into()]);
    assert_eq!(values(results), [vec![4, 12, 8, 16], vec![40], vec![4, 16, 24, 40]]);

    let message = "a shape has 65 axes, and the limit is 64";
    says(Array::<i32>::zeros([1; 65]), message);
    says(x.view().insert_axis(0), message);
    says(x.broadcast_to([2; 65]), message);
    says(xp::stack([&x, &x], 0), message);
    says(x.take(Array::<i32>::zeros([1, 1]).unwrap(), 0), message);
    says(ArgSpec::view(DType::I32, [1; 65], [0; 65], 0), message);
}

#[test]
fn a_kernel_has_256_parameters() {
    let x = array(&[1, 2]);
    let args: Vec<Arg> = [(&x).into()].into_iter().chain((1..256).map(Arg::from)).collect();
    let call =
        |count| snippets(&list(count, |k| format!("T x{k}")), "x0 + x254", "", &args[..count]);
    assert_eq!(values(call(255)), [vec![255, 256], vec![511], vec![255, 511]]);
    let message = "kernel `k`: it has 257 parameters, and the limit is 256";
    call(256).into_iter().for_each(|result| says(result, message));

    let params = |count| list(count, |k| format!("int x{k}"));
    let plain = |count| format!("__global__ void k(int* y, {}) {{ *y = x254; }}", params(count));
    let mut y = array(&[0]);
    let args: Vec<Arg> = [(&mut y).into()].into_iter().chain((0..255).map(Arg::from)).collect();
    launch(&RawKernel::new(&plain(255), "k").unwrap(), one_thread(), args).unwrap();
    assert_eq!(y.item().unwrap(), 254);
    says(RawKernel::new(&plain(256), "k").unwrap().module().compile("sm_90"), message);
    says(RawKernel::new(&plain(256), "k").unwrap().attributes(), message);
    let hidden = format!("#define ALL() {}\n__global__ void k(ALL()) {{}}", params(1000));
    says(
        RawKernel::new(&hidden, "k").unwrap().attributes(),
        "1000 parameters, and the limit is 256",
    );
}

#[xp::kernel]
fn last(table: [i32; 8192], mut y: xp::ViewMut<i32, 1>, x: View<i32, 1>) {
    y[[0]] = table[8191] + x[[0]];
}

#[xp::fuse]
fn look_up(x: i32, table: [i32; 8192]) -> i32 {
    table[x as usize]
}

#[test]
fn parameters_have_32764_bytes() {
    let limit = "bytes of parameters, and the limit is 32764";
    let (x, mut y) = (array(&[1, 2]), array(&[0]));
    // Each takes a little over 1 KB.
    let table = Array::full([1; 64], 10).unwrap();
    let args: Vec<Arg> = [Arg::from(&x)].into_iter().chain([Arg::from(&table); 32]).collect();
    let call = |count: usize| {
        let inputs = format!("T x, {}", list(count, |k| format!("raw T t{k}")));
        snippets(&inputs, "x + t29[0]", "", &args[..=count])
    };
    assert_eq!(values(call(30)), [vec![11, 12], vec![23], vec![11, 23]]);
    call(32).into_iter().for_each(|result| says(result, limit));
    says(last(one_thread(), [0; 8192], &mut y, &x), limit);
    says(look_up(&x, [0; 8192]), limit);

    let module = RawModule::new(
        "template <int N> struct Block { int v[N]; };
         template <int N> __global__ void last(int* y, Block<N> block) { *y = block.v[N - 1]; }",
    );
    launch(&module.kernel("last<8189>").unwrap(), one_thread(), (&mut y, ByValue([7; 8189])))
        .unwrap();
    assert_eq!(y.item().unwrap(), 7);
    // On a GPU it is NVRTC that says so.
    let refusal = module.kernel("last<8190>").unwrap().attributes().unwrap_err().to_string();
    ["32768 bytes", "32764"].iter().for_each(|part| assert_shows(&refusal, part));
}

/// `code`, and then a comment up to that length.
fn padded(code: &str, len: usize) -> String {
    format!("{code}\n/*{}*/", " ".repeat(len - code.len() - 5))
}

#[test]
fn a_text_has_16_mib_and_all_together_64() {
    let message = "has 16777217 bytes, and the limit is 16777216";
    let long = padded("x", TEXT + 1);
    all_refuse(&long, message);
    says(ReductionKernel::new("T x", "T y", &long, "a + b", "y = a", "", "k"), message);
    says(ElementwiseKernel::new(&long, "", "", "k"), message);
    says(put(RawModule::new("#include <h>").header("h", &long)), message);
    says(put(RawModule::new(PUT).options([long])), message);

    let source = format!("#include <a>\n#include <b>\n#include <c>\n{PUT}");
    let whole =
        RawModule::new(&padded(&source, TEXT)).header("a", &padded("#define VALUE 5", TEXT));
    let whole = whole.header("b", &padded("", TEXT)).header("c", &padded("", TEXT));
    assert_eq!(put(whole.clone()).unwrap(), 5);
    says(
        put(whole.options(["-UN"])),
        "with c, the code has 67108873 bytes, and the limit is 67108864",
    );
}

#[test]
fn a_kernel_has_4096_options() {
    let module = |count| RawModule::new(PUT).options(vec!["-DVALUE=3"; count]);
    assert_eq!(put(module(4096)).unwrap(), 3);
    says(put(module(4097)), "it has 4097 options, and the limit is 4096");
}

#[test]
fn only_regular_files_of_a_bounded_size_are_read() {
    let dir = tempfile::tempdir().unwrap();
    let [pipe, huge, cubin] = ["pipe", "huge", "huge.cubin"].map(|name| dir.path().join(name));
    assert!(process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    for path in [&huge, &cubin] {
        fs::File::create(path).unwrap().set_len(1 << 40).unwrap();
    }
    for (path, part) in [
        (&*pipe, "pipe: it is a pipe, and not a regular file"),
        (Path::new("/dev/zero"), "/dev/zero: it is a device, and not a regular file"),
        (&*huge, "huge has 1099511627776 bytes, and the limit is 16777216"),
    ] {
        says(RawModule::from_file(path), part);
        all_refuse(&format!("#include {path:?}"), part);
        all_refuse(&format!("#if __has_include({path:?})\n#endif"), part);
        all_refuse(&format!("#define WHICH {path:?}\n#include WHICH"), part);
        let forced =
            kernel("", "int32 y", "").options([format!("--pre-include={}", path.display())]);
        says(forced.size(1).call::<Array<i32>>(()), part);
    }
    says(RawModule::from_file(cubin), "has 1099511627776 bytes, and the limit is 1073741824");
    says(RawModule::from_file(dir.path()), "it is a directory");
}

#[test]
fn includes_nest_128_deep_and_guarded_rings_are_fine() {
    let dir = tempfile::tempdir().unwrap();
    let write = |k: usize, code: &str| fs::write(dir.path().join(k.to_string()), code).unwrap();
    (1..128).for_each(|k| write(k, &format!("#pragma once\n#include \"{}\"", k + 1)));
    write(128, "#include \"1\"\n#include <cupy/complex.cuh>\n#define VALUE 128");
    write(0, "#include \"1\"");
    let from = |k: usize| format!("#include {:?}\n{PUT}", dir.path().join(k.to_string()));
    assert_eq!(put(RawModule::new(&from(1)).options(["-DN"])).unwrap(), 128);
    all_refuse(&from(0), "/128 has 129 levels, and the limit is 128");

    write(1, "#include \"0\"");
    let ring = kernel("", "int32 y", "").preamble(&from(0).replace(PUT, ""));
    says(ring.size(1).call::<Array<i32>>(()), "the includes form a cycle");
}

/// As many as the limit are compiled in tests/answers/nvrtc, since NVRTC needs no files for them.
#[test]
fn code_names_8192_headers() {
    let includes: String = (0..=8192).map(|k| format!("#include <h{k}>\n")).collect();
    all_refuse(&includes, "with <h8192>, the code has 8193 headers, and the limit is 8192");
}
