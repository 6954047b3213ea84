//! Users' sources, their options and their mistakes.

use xp::{ArgSpec, DType, ErrorKind, RawKernel, RawModule};

use crate::common::headers::{CASES, CUCOMPLEX, source};
use crate::common::{assert_shows, kernel};
use crate::compiled::{Gpus, Test, named};

pub const TESTS: &[Test] = named![
    the_rarer_built_in_functions_compile,
    a_table_of_constants_is_no_obstacle,
    a_mistake_shows_the_users_line,
    what_only_nvidia_has_is_explained,
    a_wrong_name_is_explained,
    an_unknown_architecture_is_named,
    options_change_the_code,
];

/// These take longer.
pub const SLOW_TESTS: &[Test] = named![
    headers_declare_what_they_should_and_no_more,
    a_deep_formula_compiles_on_a_worker_thread
];

fn compile(module: &RawModule, gpus: Gpus) -> xp::Result<Vec<u8>> {
    module.compile(gpus.or("sm_90")).inspect(|binary| gpus.expect(binary))
}

fn headers_declare_what_they_should_and_no_more(gpus: Gpus) {
    // `what_only_nvidia_has_is_explained` has the refusal of textures.
    for (head, value) in CASES.iter().filter(|case| !case.0.contains("cudaTextureObject_t")) {
        compile(&RawModule::new(&source(head, value)), gpus).unwrap();
    }
    compile(&RawModule::new(CUCOMPLEX).translate_cucomplex(), gpus).unwrap();
}

/// A function is linked, and its assembly is read, only where a kernel calls it.
fn the_rarer_built_in_functions_compile(gpus: Gpus) {
    let groups = include_str!("../../kernels/groups.cu");
    let source = format!("{groups}\n{}", include_str!("../../kernels/built_in.cu"));
    let module = RawModule::new(&source);
    for instance in ["math<float>", "math<double>"] {
        module.kernel(instance).unwrap();
    }
    compile(&module, gpus).unwrap();
}

/// The module asks for each variable's symbol, and this one has none.
fn a_table_of_constants_is_no_obstacle(gpus: Gpus) {
    let source =
        "__constant__ const int table[2] = {1, 2};\n__global__ void k(int* y) { *y = table[1]; }";
    compile(&RawModule::new(source), gpus).unwrap();
}

fn a_mistake_shows_the_users_line(gpus: Gpus) {
    let specs = [ArgSpec::array(DType::F32, [8]).unwrap()];
    let wrong = kernel("T x", "T z", "z = sqrtf(x * wrong)");
    let error = wrong.compile(gpus.or("sm_90"), &specs).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Compile);
    let expected = " --> operation:1:15
  |
1 | z = sqrtf(x * wrong)
  |               ^^^^^ use of undeclared identifier 'wrong'";
    assert_shows(&error.to_string(), expected);

    let module = RawModule::new("#include \"a.h\"").header("a.h", "\n#include <cub/cub.cuh>");
    let message = compile(&module, gpus).unwrap_err().to_string();
    assert_shows(&message, "--> a.h:2:");
    assert_shows(&message, "only the common ones have stand-ins on AMD's GPUs");
}

fn what_only_nvidia_has_is_explained(gpus: Gpus) {
    for (statement, expected) in [
        (r#"asm("ex2.approx.f32 %0, %0;" : "+f"(*y))"#, "PTX does not run on AMD's GPUs"),
        (r#"asm("brev.b32 %0, %0;" : "+r"(*(int*)y))"#, "PTX does not run on AMD's GPUs"),
        ("*y = tex1D<float>(0, 0.f)", "run only on NVIDIA's GPUs"),
    ] {
        let module = RawModule::new(&format!("__global__ void k(float* y) {{ {statement}; }}"));
        assert_shows(&compile(&module, gpus).unwrap_err().to_string(), expected);
    }
}

fn a_wrong_name_is_explained(gpus: Gpus) {
    let source =
        "__device__ void helper() {}\ntemplate <class T> __global__ void fill(T* y) { *y = 1; }";
    let outcome = |name| compile(RawKernel::new(source, name).unwrap().module(), gpus);
    outcome("fill<unsigned int>").unwrap();
    assert_shows(&outcome("clear").unwrap_err().to_string(), "the module has no `clear`");
    assert_shows(&outcome("helper").unwrap_err().to_string(), "neither a kernel nor a variable");
}

fn an_unknown_architecture_is_named(_: Gpus) {
    let error = RawModule::new("__global__ void k() {}").compile("gfx999").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Toolchain, "{error}");
    assert_shows(&error.to_string(), "cannot compile for gfx999");
}

fn options_change_the_code(gpus: Gpus) {
    use object::{Object, ObjectSection};

    let code = |value: &str, options: &[&str]| {
        let source = format!("__global__ void k(float* y) {{ y[0] = {value}; }}");
        let binary = compile(&RawModule::new(&source).options(options.to_vec()), gpus).unwrap();
        let file = object::File::parse(&*binary).unwrap();
        file.section_by_name(".text").unwrap().data().unwrap().to_vec()
    };
    let apart = code("y[1] * y[2] + y[3]", &["--fmad=false", "--maxrregcount=32"]);
    assert!(apart != code("y[1] * y[2] + y[3]", &[]), "by default the two operations are fused");
    assert!(apart == code("__fmul_rn(y[1], y[2]) + y[3]", &[]));
}

fn a_deep_formula_compiles_on_a_worker_thread(gpus: Gpus) {
    let horner = format!("y = {}x{}", "(0.5f + x * ".repeat(4096), ")".repeat(4096));
    let compile = move || {
        let specs = [ArgSpec::array(DType::F32, [8]).unwrap()];
        gpus.expect(&kernel("T x", "T y", &horner).compile(gpus.or("sm_90"), &specs).unwrap());
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(compile).unwrap().join().unwrap();
}
