//! What can be checked of the GPU path without a GPU: NVRTC compiles every source.

mod sources;

use crate::common::cases::{self, Case};
use crate::common::{data, kernel, reduction, trials};
use libtest_mimic::{Failed, Trial};
use serde_json::Value as Json;
use xp::{
    ArgSpec, Axis, DType, Element, ErrorKind, Float, RawKernel, RawModule, ScanKernel, coordinate,
    reduce,
};

pub fn tests() -> Vec<Trial> {
    let mut tests = trials![
        every_schedule_compiles_for_every_width,
        reductions_compile_for_every_width_and_older_gpus,
        scans_compile_for_each_schedule_and_older_gpus,
        the_sort_compiles_for_the_narrowest_and_widest_keys,
        the_sparse_product_compiles_for_each_kind_of_dtype,
        filters_compile_for_each_schedule,
        fused_functions_compile_for_each_schedule_and_older_gpus,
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
    let cases = cases::all().into_iter().filter(|case| !case.is_refused());
    tests.extend(
        cases.map(|case| Trial::test(format!("nvrtc::{}", case.id()), move || compile(&case))),
    );
    let ignored = crate::common::lacks_nvrtc();
    let tests = tests.into_iter().map(|test| test.with_ignored_flag(ignored));
    tests.collect()
}

fn assert_cubin(binary: &[u8]) {
    const CUDA: [u8; 2] = [190, 0];
    assert!(binary.starts_with(b"\x7fELF") && binary[18..20] == CUDA);
}

/// Compiles the case as it stands, and for arrays that are large enough for the fast schedules.
fn compile(case: &Case) -> Result<(), Failed> {
    const MANY: usize = 1 << 20;
    if case.is_raw() {
        assert_cubin(&case.raw_kernel()?.module().compile("sm_90")?);
        return Ok(());
    }
    let given = || case.arguments("inputs").iter().chain(case.arguments("outputs"));

    let describe = |json: &Json, shape_if_enlarged: Option<Vec<usize>>| {
        if json.get("data").is_none() {
            return ArgSpec::scalar(data::dtype(json));
        }
        let (shape, strides, offset) = cases::layout(json);
        match shape_if_enlarged {
            Some(shape) => ArgSpec::array(data::dtype(json), shape).unwrap(),
            None => ArgSpec::view(data::dtype(json), shape, strides, offset).unwrap(),
        }
    };
    let as_given: Vec<_> = given().map(|json| describe(json, None)).collect();
    let enlarged = |shapes: [Vec<usize>; 2]| -> Vec<_> {
        let inputs = case.arguments("inputs").len();
        let shape = |at| shapes[usize::from(at >= inputs)].clone();
        let arguments = given().zip(case.raw_params()).enumerate();
        arguments.map(|(at, (json, raw))| describe(json, (!raw).then(|| shape(at)))).collect()
    };
    let shape_of_result: Vec<usize> =
        case.arguments("expect").first().map_or(vec![1], |first| data::list(&first["shape"]));

    if case.is_reduction() {
        let kernel = case.reduction()?;
        if !shape_of_result.contains(&0) {
            assert_cubin(&case.along(&kernel).compile("sm_90", &as_given)?);
        }
        assert_cubin(&kernel.axis(0).compile("sm_90", &enlarged([vec![MANY, 64], vec![64]]))?);
        return Ok(());
    }
    let kernel = case.kernel()?;
    let is_empty = case.0["size"] == 0
        || given()
            .any(|json| json["shape"].as_array().is_some_and(|shape| shape.contains(&0.into())));
    if !is_empty {
        assert_cubin(&case.call(&kernel).compile("sm_90", &as_given)?);
    }
    let shape = [vec![MANY], vec![2; shape_of_result.len().max(1) - 1]].concat();
    let call =
        if case.0["size"].is_u64() { case.call(&kernel).size(MANY) } else { case.call(&kernel) };
    assert_cubin(&call.compile("sm_90", &enlarged([shape.clone(), shape]))?);
    Ok(())
}

fn every_schedule_compiles_for_every_width() {
    let add = kernel("T x, T y", "T z", "z = x + y; if (i == 7) z += x");
    for dtype in [DType::U8, DType::BF16, DType::F32, DType::F64, DType::C128] {
        // The second has more than 2^32 elements.
        for n in [1 << 10, 1 << 17] {
            let whole = ArgSpec::array(dtype, [n, n]).unwrap();
            // One such element is a whole vector.
            let usual = if dtype == DType::C128 { "xp::single" } else { "xp::lanes" };
            for (strides, schedule) in [([0, 1], usual), ([1, n as isize], "xp::tiles")] {
                let specs = [whole.clone(), ArgSpec::view(dtype, [n, n], strides, 0).unwrap()];
                assert!(add.source("sm_90", &specs).unwrap().contains(schedule));
                assert_cubin(&add.compile("sm_90", &specs).unwrap());
            }
        }
    }
}

fn reductions_compile_for_every_width_and_older_gpus() {
    let sum = reduction(["T x", "T y", "_J == 7 ? T(x + x) : x", "a + b", "y = a", ""]);
    for (dtype, arch) in [(DType::U8, "sm_75"), (DType::F32, "sm_80"), (DType::C128, "sm_90")] {
        for shape in [[1 << 20, 2], [1 << 33, 64]] {
            let specs = [ArgSpec::array(dtype, shape).unwrap()];
            (0..2).for_each(|axis| assert_cubin(&sum.axis(axis).compile(arch, &specs).unwrap()));
        }
    }
}

fn scans_compile_for_each_schedule_and_older_gpus() {
    let sum =
        ScanKernel::new("T x", "T y", "i == 7 ? T(x + x) : x", "a + b", "y = a", "probe").unwrap();
    let calls = [
        (DType::U8, "sm_75", [1 << 33, 2], 1),
        (DType::F16, "sm_80", [1 << 20, 3], 0),
        (DType::F32, "sm_90", [1, 1 << 20], 1),
        (DType::F64, "sm_90", [3, 1 << 20], 0),
        (DType::C128, "sm_90", [100, 100], 0),
    ];
    for (dtype, arch, shape, axis) in calls {
        for kernel in [sum.clone(), sum.clone().exclusive("0")] {
            let specs = [ArgSpec::array(dtype, shape).unwrap()];
            assert_cubin(&kernel.axis(axis).compile(arch, &specs).unwrap());
        }
    }
}

fn the_sort_compiles_for_the_narrowest_and_widest_keys() {
    let source = concat!(
        include_str!("../../../xp-array/include/sort/keys.cuh"),
        include_str!("../../../xp-array/include/sort/gpu.cu")
    );
    let common =
        ["-DKIND=real", "-DINFINITY_BITS=64", "-DSHORT=2048", "-DTHREADS=512", "-DINDICES=1"];
    let narrow = ("sm_75", ["-DWORD=unsigned char", "-DPARTS=1", "-DTILE=8192"]);
    for (arch, options) in [narrow, ("sm_90", ["-DWORD=size_t", "-DPARTS=2", "-DTILE=2048"])] {
        let module = RawModule::new(source).options(common.into_iter().chain(options));
        assert_cubin(&module.compile(arch).unwrap());
    }
}

fn the_sparse_product_compiles_for_each_kind_of_dtype() {
    let source = concat!(
        include_str!("../../../xp-array/include/number.cuh"),
        include_str!("../../../xp-array/include/sparse/common.cuh"),
        include_str!("../../../xp-array/include/sparse/gpu.cu")
    );
    for (arch, header, dtype) in [
        ("sm_75", "prelude", DType::Bool),
        ("sm_80", "prelude", DType::I64),
        ("sm_90", "float16", DType::BF16),
        ("sm_90", "complex", DType::C128),
    ] {
        let source = format!(
            "#include <xp/prelude.cuh>\n#include <xp/{header}.cuh>\ntypedef {} T;\n{source}",
            dtype.cpp()
        );
        let options = ["-DTILE=2048", "-DTHREADS=256", "-DALIGNMENT=32"];
        assert_cubin(&RawModule::new(&source).options(options).compile(arch).unwrap());
    }
}

fn filters_compile_for_each_schedule() {
    let shared = concat!(
        "#include <xp/prelude.cuh>\n#include <xp/float16.cuh>\n",
        "#define PARTS 1\n#define EACH 4\n#define THREADS 256\n#define RUN_BYTES 64\n",
        include_str!("../../../xp-array/include/number.cuh"),
        include_str!("../../../xp-array/include/cast.cuh"),
        include_str!("../../../xp-array/include/filter/lines.cuh")
    );
    let tiles = include_str!("../../../xp-array/include/filter/tiles.cu");
    for (arch, code, dtype, sum, along) in [
        (
            "sm_75",
            include_str!("../../../xp-array/include/filter/short.cu"),
            DType::I64,
            "double",
            false,
        ),
        ("sm_80", tiles, DType::U8, "double", false),
        ("sm_90", tiles, DType::F16, "float", true),
    ] {
        let options = [
            format!("-DVALUE={}", dtype.cpp()),
            format!("-DSUM={sum}"),
            format!("-DALONG={along}"),
        ];
        let module = RawModule::new(&format!("{shared}{code}")).options(options);
        assert_cubin(&module.compile(arch).unwrap());
    }
}

fn fused_functions_compile_for_each_schedule_and_older_gpus() {
    #[xp::fuse]
    fn everything<T: Float>(x: &mut T, table: &[u8], axis: Axis) -> (usize, bool) {
        let (low, high) = reduce::with((*x, *x), axis, |a, b| (a.0.min(b.0), a.1.max(b.1)));
        *x = (*x - reduce::mean(*x, axis)) / (high - low) * table[coordinate(*x, axis)].cast();
        (reduce::argmax(*x / reduce::max(*x, axis), axis), reduce::all(x.is_finite(), axis))
    }

    fn compile<T: Float>(arch: &str, shape: [usize; 2], axis: isize) {
        let (x, table) =
            (ArgSpec::array(T::DTYPE, shape).unwrap(), ArgSpec::array(DType::U8, [1]).unwrap());
        let plan = everything::<T>::plan(&x, &table, Axis(axis)).unwrap().on(arch).unwrap();
        plan.compile().unwrap().iter().for_each(|binary| assert_cubin(binary));
    }

    compile::<xp::f16>("sm_75", [1 << 33, 1000], 1);
    compile::<xp::bf16>("sm_80", [100, 1 << 20], 0);
    compile::<f32>("sm_90", [4, 1 << 20], 1);
    compile::<f64>("sm_90", [3, 3], 1);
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
