//! The sources that both NVRTC and hiprtc must compile.

use libtest_mimic::Failed;
use serde_json::Value as Json;
use xp::{ArgSpec, Axis, DType, Element, Float, RawModule, ScanKernel, coordinate, reduce};

use crate::common::cases::{self, Case};
use crate::common::{data, kernel, reduction};

/// The GPUs that a test compiles for.
#[derive(Clone, Copy)]
pub enum Gpus {
    /// Each source names an architecture.
    Nvidia,
    /// All are compiled for this one.
    Amd(&'static str),
}

impl Gpus {
    /// The architecture for a source that names this one.
    pub fn or(self, of_nvidia: &str) -> &str {
        if let Self::Amd(arch) = self { arch } else { of_nvidia }
    }

    /// Asserts that this is an ELF file with their machine code.
    pub fn expect(self, binary: &[u8]) {
        let machine = if let Self::Amd(_) = self { 224 } else { 190 };
        assert!(binary.starts_with(b"\x7fELF") && binary[18..20] == [machine, 0]);
    }
}

pub type Test = (&'static str, fn(Gpus));

macro_rules! named {
    ($($test:ident),* $(,)?) => { &[$((stringify!($test), $test)),*] };
}
pub(crate) use named;

pub const TESTS: &[Test] = named![
    every_schedule_compiles_for_every_width,
    reductions_compile_for_every_width_and_older_gpus,
    scans_compile_for_each_schedule_and_older_gpus,
    the_sort_compiles_for_the_narrowest_and_widest_keys,
    the_sparse_product_compiles_for_each_kind_of_dtype,
    filters_compile_for_each_schedule,
    fused_functions_compile_for_each_schedule_and_older_gpus,
];

/// Compiles the case as it stands, and for arrays that are large enough for the fast schedules.
pub fn compile(case: &Case, gpus: Gpus) -> Result<(), Failed> {
    const MANY: usize = 1 << 20;
    if case.is_raw() {
        gpus.expect(&case.raw_kernel()?.module().compile(gpus.or("sm_90"))?);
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
            gpus.expect(&case.along(&kernel).compile(gpus.or("sm_90"), &as_given)?);
        }
        gpus.expect(
            &kernel.axis(0).compile(gpus.or("sm_90"), &enlarged([vec![MANY, 64], vec![64]]))?,
        );
        return Ok(());
    }
    let kernel = case.kernel()?;
    let is_empty = case.0["size"] == 0
        || given()
            .any(|json| json["shape"].as_array().is_some_and(|shape| shape.contains(&0.into())));
    if !is_empty {
        gpus.expect(&case.call(&kernel).compile(gpus.or("sm_90"), &as_given)?);
    }
    let shape = [vec![MANY], vec![2; shape_of_result.len().max(1) - 1]].concat();
    let call =
        if case.0["size"].is_u64() { case.call(&kernel).size(MANY) } else { case.call(&kernel) };
    gpus.expect(&call.compile(gpus.or("sm_90"), &enlarged([shape.clone(), shape]))?);
    Ok(())
}

fn every_schedule_compiles_for_every_width(gpus: Gpus) {
    let add = kernel("T x, T y", "T z", "z = x + y; if (i == 7) z += x");
    for dtype in [DType::U8, DType::BF16, DType::F32, DType::F64, DType::C128] {
        // The second has more than 2^32 elements.
        for n in [1 << 10, 1 << 17] {
            let whole = ArgSpec::array(dtype, [n, n]).unwrap();
            // One such element is a whole vector.
            let usual = if dtype == DType::C128 { "xp::single" } else { "xp::lanes" };
            for (strides, schedule) in [([0, 1], usual), ([1, n as isize], "xp::tiles")] {
                let specs = [whole.clone(), ArgSpec::view(dtype, [n, n], strides, 0).unwrap()];
                assert!(add.source(gpus.or("sm_90"), &specs).unwrap().contains(schedule));
                gpus.expect(&add.compile(gpus.or("sm_90"), &specs).unwrap());
            }
        }
    }
}

fn reductions_compile_for_every_width_and_older_gpus(gpus: Gpus) {
    let sum = reduction(["T x", "T y", "_J == 7 ? T(x + x) : x", "a + b", "y = a", ""]);
    for (dtype, arch) in [(DType::U8, "sm_75"), (DType::F32, "sm_80"), (DType::C128, "sm_90")] {
        for shape in [[1 << 20, 2], [1 << 33, 64]] {
            let specs = [ArgSpec::array(dtype, shape).unwrap()];
            (0..2).for_each(|axis| {
                gpus.expect(&sum.axis(axis).compile(gpus.or(arch), &specs).unwrap())
            });
        }
    }
}

fn scans_compile_for_each_schedule_and_older_gpus(gpus: Gpus) {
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
            gpus.expect(&kernel.axis(axis).compile(gpus.or(arch), &specs).unwrap());
        }
    }
}

fn the_sort_compiles_for_the_narrowest_and_widest_keys(gpus: Gpus) {
    let source = concat!(
        include_str!("../../xp-array/include/sort/keys.cuh"),
        include_str!("../../xp-array/include/sort/gpu.cu")
    );
    let common =
        ["-DKIND=real", "-DINFINITY_BITS=64", "-DSHORT=2048", "-DTHREADS=512", "-DINDICES=1"];
    let narrow = ("sm_75", ["-DWORD=unsigned char", "-DPARTS=1", "-DTILE=8192"]);
    for (arch, options) in [narrow, ("sm_90", ["-DWORD=size_t", "-DPARTS=2", "-DTILE=2048"])] {
        let module = RawModule::new(source).options(common.into_iter().chain(options));
        gpus.expect(&module.compile(gpus.or(arch)).unwrap());
    }
}

fn the_sparse_product_compiles_for_each_kind_of_dtype(gpus: Gpus) {
    let source = concat!(
        include_str!("../../xp-array/include/number.cuh"),
        include_str!("../../xp-array/include/sparse/common.cuh"),
        include_str!("../../xp-array/include/sparse/gpu.cu")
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
        gpus.expect(&RawModule::new(&source).options(options).compile(gpus.or(arch)).unwrap());
    }
}

fn filters_compile_for_each_schedule(gpus: Gpus) {
    let shared = concat!(
        "#include <xp/prelude.cuh>\n#include <xp/float16.cuh>\n",
        "#define PARTS 1\n#define EACH 4\n#define THREADS 256\n#define RUN_BYTES 64\n",
        include_str!("../../xp-array/include/number.cuh"),
        include_str!("../../xp-array/include/cast.cuh"),
        include_str!("../../xp-array/include/filter/lines.cuh")
    );
    let tiles = include_str!("../../xp-array/include/filter/tiles.cu");
    for (arch, code, dtype, sum, along) in [
        (
            "sm_75",
            include_str!("../../xp-array/include/filter/short.cu"),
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
        gpus.expect(&module.compile(gpus.or(arch)).unwrap());
    }
}

fn fused_functions_compile_for_each_schedule_and_older_gpus(gpus: Gpus) {
    #[xp::fuse]
    fn everything<T: Float>(x: &mut T, table: &[u8], axis: Axis) -> (usize, bool) {
        let (low, high) = reduce::with((*x, *x), axis, |a, b| (a.0.min(b.0), a.1.max(b.1)));
        *x = (*x - reduce::mean(*x, axis)) / (high - low) * table[coordinate(*x, axis)].cast();
        (reduce::argmax(*x / reduce::max(*x, axis), axis), reduce::all(x.is_finite(), axis))
    }

    fn compile<T: Float>(gpus: Gpus, arch: &str, shape: [usize; 2], axis: isize) {
        let (x, table) =
            (ArgSpec::array(T::DTYPE, shape).unwrap(), ArgSpec::array(DType::U8, [1]).unwrap());
        let plan =
            everything::<T>::plan(&x, &table, Axis(axis)).unwrap().on(gpus.or(arch)).unwrap();
        plan.compile().unwrap().iter().for_each(|binary| gpus.expect(binary));
    }

    compile::<xp::f16>(gpus, "sm_75", [1 << 33, 1000], 1);
    compile::<xp::bf16>(gpus, "sm_80", [100, 1 << 20], 0);
    compile::<f32>(gpus, "sm_90", [4, 1 << 20], 1);
    compile::<f64>(gpus, "sm_90", [3, 3], 1);
}
