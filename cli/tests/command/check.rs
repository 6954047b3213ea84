use libtest_mimic::Trial;

use crate::{Sandbox, assert_shows, json, lacks_hiprtc, lacks_nvrtc, text, trials};

pub fn tests() -> Vec<Trial> {
    let mut tests = trials![false; bad_arguments_and_a_missing_nvrtc_have_their_own_codes];
    tests.extend(trials![lacks_nvrtc();
        each_kernel_is_described,
        spills_and_warnings_are_shown,
        mistakes_are_shown_where_they_are,
    ]);
    tests.extend(trials![lacks_hiprtc(); each_kernel_is_described_for_amd]);
    tests
}

const KERNELS: &str = r#"#include <xp/view.cuh>
#include "tile.h"
extern "C" __global__ void scale(const float* x, float4* y, int n, xp::View<const double, 2> v) {
    __shared__ float tile[TILE * FACTOR];
    tile[threadIdx.x] = x[0];
    __syncthreads();
    y->x = tile[n];
}
namespace filters {
template <class T, int N> __global__ void pick(T* y, int at) {
    T all[N];
    for (int k = 0; k < N; k++) all[k] = y[k];
    *y = all[at];
}
}
template <int N> __global__ void idle() {}
#define MAKE(name) extern "C" __global__ void name(long long*) {}
MAKE(made)
__global__ void twice(int*) {}
__global__ void twice(float*) {}
"#;

fn each_kernel_is_described() {
    let sandbox = Sandbox::new();
    sandbox.write("a.cu", KERNELS);
    sandbox.write("headers/tile.h", "#define TILE 64");
    let line = "check a.cu --json --arch sm_80 -I headers -DFACTOR=3 -k filters::pick<double,50>";
    let report = json(&mut sandbox.xp(line), 0);
    let kernels = report["kernels"].as_array().unwrap();
    let signatures: Vec<_> = kernels.iter().map(|kernel| &kernel["signature"]).collect();
    let expected = [
        "filters::pick<double,50>(float64* y, int32 at)",
        "made(int64*)",
        "scale(const float32* x, float32x4* y, int32 n, View<const float64, 2> v)",
        "twice(float*)",
        "twice(int*)",
    ];
    assert_eq!(signatures, expected);
    assert!(kernels.iter().all(|kernel| kernel["registers"].as_u64() > Some(0)));
    assert_eq!((&kernels[0]["local_bytes"], &kernels[0]["shared_bytes"]), (&400.into(), &0.into()));
    assert_eq!((&kernels[2]["local_bytes"], &kernels[2]["shared_bytes"]), (&0.into(), &768.into()));
    assert_eq!((&report["arch"], &report["templates"]), (&"sm_80".into(), &["idle"].into()));
    assert!(!sandbox.path("cache").exists());
}

fn each_kernel_is_described_for_amd() {
    let sandbox = Sandbox::new();
    sandbox.write("a.cu", &format!("{KERNELS}#warning look\n"));
    sandbox.write("headers/tile.h", "#define TILE 64");
    let line = "check a.cu --json --arch gfx90a -I headers -DFACTOR=3 -k filters::pick<double,500>";
    let report = json(&mut sandbox.xp(line), 0);
    let kernels = report["kernels"].as_array().unwrap();
    let signatures: Vec<_> = kernels.iter().map(|kernel| &kernel["signature"]).collect();
    let expected = [
        "filters::pick<double,500>(float64* y, int32 at)",
        "made(int64*)",
        "scale(const float32* x, float32x4* y, int32 n, View<const float64, 2> v)",
        "twice(float*)",
        "twice(int*)",
    ];
    assert_eq!(signatures, expected);
    assert!(kernels[0]["local_bytes"].as_u64() >= Some(4000));
    assert!(kernels[2]["registers"].as_u64() > Some(0));
    assert_eq!((&kernels[2]["local_bytes"], &kernels[2]["shared_bytes"]), (&0.into(), &768.into()));
    assert_eq!((&report["arch"], &report["templates"]), (&"gfx90a".into(), &["idle"].into()));
    assert_shows(report["warnings"].as_str().unwrap(), "a.cu:21:2: warning: look");
}

fn spills_and_warnings_are_shown() {
    let sandbox = Sandbox::new();
    let source = "__global__ void hoard(volatile float* y) {\nint unused;\nfloat all[60];\n\
        #pragma unroll\nfor (int k = 0; k < 60; k++) all[k] = y[k];\n\
        #pragma unroll\nfor (int k = 0; k < 60; k++) y[k] = all[59 - k];\n}";
    sandbox.write("a.cu", source);
    let said = text(&mut sandbox.xp("check a.cu --arch sm_90a -- --maxrregcount=32"), 0);
    assert_shows(&said, "/a.cu(2): warning #177-D");
    assert_shows(&said, "a.cu compiles for sm_90a, to 1 kernel\n");
    assert!(!said.contains("ptxas info") && !said.contains("user/a.cu"), "{said}");
    let row: Vec<_> = said.lines().last().unwrap().split_whitespace().collect();
    assert!(
        matches!(row[..], ["32", "0", "B", _, "B", spilled, "B", "hoard(float32*", "y)"] if spilled != "0"),
        "{said}"
    );
}

fn mistakes_are_shown_where_they_are() {
    let sandbox = Sandbox::new();
    sandbox.write("a.cu", "__global__ void put(int* y) {\n    *y = VALUE;\n}");
    let said = text(&mut sandbox.xp("check a.cu"), 1);
    assert!(said.starts_with("error: module "), "{said}");
    assert_shows(&said, "a.cu:2:10");
    assert_shows(&said, "^^^^^ identifier \"VALUE\" is undefined");
    let said = json(&mut sandbox.xp("check a.cu --json -DVALUE=1 -k get"), 2);
    assert_shows(said["error"].as_str().unwrap(), "the module has no `get`");
    assert_shows(&text(&mut sandbox.xp("check a.cu --arch sm_990"), 2), "for sm_990, NVRTC says");
}

fn bad_arguments_and_a_missing_nvrtc_have_their_own_codes() {
    let sandbox = Sandbox::new();
    sandbox.write("a.cu", "__global__ void nothing() {}");
    sandbox.write("a.ptx", ".version 8.0");
    for (line, code, part) in [
        ("check b.cu", 2, "cannot read b.cu"),
        ("check a.ptx", 2, "compiled already"),
        ("check a.cu --arch 90", 2, "such as sm_80"),
        ("check a.cu -- -O3", 2, "`-O3` is not an NVRTC option"),
        ("check a.cu -- -arch=sm_80", 2, "with --arch"),
        ("check a.cu -k a;b", 2, "is not a name"),
        ("check a.cu", 3, "`xp install"),
    ] {
        assert_shows(&text(sandbox.xp(line).env("XP_NVRTC", "nowhere"), code), part);
    }
}
