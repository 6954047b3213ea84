//! What can be checked of the GPU path without a GPU: NVRTC compiles every source.

mod sources;

use libtest_mimic::Trial;
use xp::{ArgSpec, DType, ErrorKind, RawKernel, RawModule};

use crate::common::{cases, kernel, trials};
use crate::compiled::{self, Gpus};

pub fn tests() -> Vec<Trial> {
    let mut tests = trials![
        other_architectures_and_the_users_own,
        the_toolkits_headers_are_found,
        the_stand_ins_compile_beside_the_options_macros,
        a_missing_header_says_where_it_was_looked_for,
        a_mistake_shows_the_users_line,
        the_caret_stays_in_place_after_wide_characters,
        what_just_meets_the_limits_compiles,
        modules_that_only_a_gpu_can_run_compile,
        a_wrong_name_or_a_broken_module_is_explained,
        no_part_of_a_cubin_passes_for_the_whole,
    ];
    tests.extend(sources::tests());
    tests.extend(compiled::TESTS.iter().map(|&(name, test)| {
        Trial::test(format!("nvrtc::{name}"), move || {
            test(Gpus::Nvidia);
            Ok(())
        })
    }));
    let cases = cases::all().into_iter().filter(|case| !case.is_refused());
    tests.extend(cases.map(|case| {
        Trial::test(format!("nvrtc::{}", case.id()), move || compiled::compile(&case, Gpus::Nvidia))
    }));
    let ignored = crate::common::lacks_nvrtc();
    let tests = tests.into_iter().map(|test| test.with_ignored_flag(ignored));
    tests.collect()
}

fn assert_cubin(binary: &[u8]) {
    Gpus::Nvidia.expect(binary);
}

fn other_architectures_and_the_users_own() {
    let halve = kernel("T x", "T y", "y = x / 2");
    let specs = [ArgSpec::array(DType::BF16, [1 << 20]).unwrap()];
    for arch in ["sm_75", "sm_80", "sm_89"] {
        assert_cubin(&halve.compile(arch, &specs).unwrap());
    }
    let future = halve.compile("sm_990", &specs).unwrap();
    assert!(String::from_utf8_lossy(&future).contains(".target sm_"), "a newer GPU gets PTX");
    let own = halve.options(["-arch=compute_80"]).compile("sm_90", &specs).unwrap();
    assert!(String::from_utf8_lossy(&own).contains(".target sm_80"));
}

fn the_toolkits_headers_are_found() {
    let preamble = "#include <cstdint>\n#include <cuda/std/cstdint>\n#include <cuda_bf16.h>";
    let operation =
        "y = __bfloat162float(__float2bfloat16(cuda::std::int64_t(i))) + tex1D<float>(0, 0.f)";
    assert_cubin(
        &kernel("", "float32 y", operation)
            .preamble(preamble)
            .size(1)
            .compile("sm_90", &[])
            .unwrap(),
    );
}

fn the_stand_ins_compile_beside_the_options_macros() {
    let headers = "cfloat cmath cstdint limits tuple cupy/complex.cuh cupy/float16.cuh xp/view.cuh";
    let preamble: String = headers.split(' ').map(|name| format!("#include <{name}>\n")).collect();
    let operation = "auto [a, b] = std::make_tuple(Rank, std::sqrt(F)); y = min(i, a) + b + ::imag(complex<float>(NAN))";
    let kernel =
        kernel("", "float32 y", operation).preamble(&preamble).options(["-DRank=2", "-DF=4"]);
    assert_cubin(&kernel.size(1).compile("sm_90", &[]).unwrap());
}

fn a_missing_header_says_where_it_was_looked_for() {
    // The file is in the working directory, which is not searched: it is no part of the key.
    let lost = kernel("", "int32 y", "y = 1").preamble("#include \"tests/kernels/groups.cu\"");
    let message = lost.size(1).compile("sm_90", &[]).unwrap_err().to_string();
    for part in ["1 | #include \"tests/", "`-I` directories", "/include", "`xp install"] {
        assert!(message.contains(part), "{part:?} is not in:\n{message}");
    }
}

fn a_mistake_shows_the_users_line() {
    let operation = "z = sqrtf((x - y) * (xx - y) + eps)";
    let norm =
        xp::ElementwiseKernel::new("T x, T y, T eps", "T z", operation, "robust_norm").unwrap();
    let array = ArgSpec::array(DType::F32, [8]).unwrap();
    let error =
        norm.compile("sm_90", &[array.clone(), array, ArgSpec::scalar(DType::F64)]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Compile);
    let message = error.to_string();
    let (report, path) = message.split_once(" is at ").unwrap();
    let expected = r#"error: kernel `robust_norm` does not compile
 --> operation:1:22
  |
1 | z = sqrtf((x - y) * (xx - y) + eps)
  |                      ^^ identifier "xx" is undefined
  |
  = note: with T = float32; the full source"#;
    assert_eq!(report, expected);
    assert!(std::fs::read_to_string(path).unwrap().contains(operation));
}

fn the_caret_stays_in_place_after_wide_characters() {
    let error = kernel("", "int32 y", "/* 幅幅幅 */ y = z + 1 + 2").size(1).compile("sm_90", &[]);
    crate::common::assert_shows(&error.unwrap_err().to_string(), "--> operation:1:15\n");
}

fn what_just_meets_the_limits_compiles() {
    // A chain of 128 headers, and the rest of the 8,192 beside it.
    let includes: String =
        [1].into_iter().chain(129..8192).map(|k| format!("#include <{k}>\n")).collect();
    let source = includes + "struct Block { int v[8191]; }; __global__ void take(Block) {}";
    let module = (1..8192).fold(RawModule::new(&source), |module, k| {
        let next = if k < 128 { format!("#include <{}>", k + 1) } else { String::new() };
        module.header(&k.to_string(), &next)
    });
    assert_cubin(&module.header("128", "#include <cupy/complex.cuh>").compile("sm_90").unwrap());

    let inputs: Vec<_> = (0..255).map(|k| format!("raw T x{k}")).collect();
    let most = kernel(&inputs.join(","), "T y", "y = x0[i] + x254[i]");
    let specs = vec![ArgSpec::array(DType::F32, [2; 6]).unwrap(); 256];
    assert_cubin(&most.compile("sm_90", &specs).unwrap());
}

fn modules_that_only_a_gpu_can_run_compile() {
    for file in ["groups", "block_reduce", "clusters"] {
        let module = RawModule::from_file(format!("tests/kernels/{file}.cu")).unwrap();
        assert_cubin(&module.compile("sm_90").unwrap());
    }
}

fn a_wrong_name_or_a_broken_module_is_explained() {
    let refusal = |kernel: xp::Result<RawKernel>| {
        kernel.unwrap().module().compile("sm_90").unwrap_err().to_string()
    };
    let source = "__device__ void helper() {}\n__global__ void fill(int* y) { *y = 1; }";
    assert_eq!(
        refusal(RawKernel::new(source, "clear")),
        "the module has no `clear` (identifier \"clear\" is undefined); it declares [fill]"
    );
    assert!(refusal(RawKernel::new(source, "helper")).contains("neither a kernel nor a variable"));
    let ring = RawModule::new("#include \"a.h\"")
        .header("a.h", "#include \"b.h\"")
        .header("b.h", "#include \"a.h\"");
    let message = refusal(ring.kernel("k"));
    assert!(message.contains("the includes form a cycle, a.h -> b.h -> a.h"), "{message}");
}

fn no_part_of_a_cubin_passes_for_the_whole() {
    let source = "__device__ int big[9999]; __global__ void k() { __shared__ int s[9999]; s[big[0]] = 1; big[1] = s[big[2]]; }";
    let cubin = RawModule::new(source).compile("sm_90").unwrap();
    RawModule::from_cubin(cubin.clone()).unwrap();
    for len in 4..cubin.len() {
        let message = RawModule::from_cubin(&cubin[..len]).unwrap_err().to_string();
        assert_eq!(
            message,
            format!("the binary is truncated or damaged: it refers to more than its {len} bytes")
        );
    }
}
