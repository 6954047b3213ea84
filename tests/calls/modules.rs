//! Raw modules, with their names, variables and files, on the current device.

use std::fs;

use crate::common::{array, assert_shows, launch, one_thread};
use xp::{RawKernel, RawModule};

/// What a kernel that takes one `int*` puts there.
fn result(kernel: xp::Result<RawKernel>) -> xp::Result<i32> {
    let mut y = array(&[0]);
    launch(&kernel?, one_thread(), &mut y)?;
    y.item()
}

#[test]
fn variables_behind_macros_are_found_or_refused_and_never_split() {
    let source = "#define TABLE __constant__\n#define DECLARE(name) __device__ int name\n
        TABLE int a; TABLE int b; __constant__ const int c[2] = {1, 2}; DECLARE(hidden);
        __global__ void sum(int* y) { static int calls; *y = a + b + c[1] + hidden + ++calls; }";
    for _ in 0..2 {
        let module = RawModule::new(source);
        module.write("a", &[100]).and_then(|()| module.write("b", &[10])).unwrap();
        assert_eq!(
            (result(module.kernel("sum")).unwrap(), module.read::<i32>("c").unwrap()),
            (113, vec![1, 2])
        );
        assert_shows(
            &module.write("hidden", &[1]).unwrap_err().to_string(),
            "declare it without a macro",
        );
    }
}

const COUNTER: &str = "
    namespace tally { __device__ int count = 5; }
    __constant__ float steps[2][2] = {{1, 2}, {3, 4}};
    struct Pair { int a, b; };
    __constant__ Pair pair;
    __global__ void bump(int* y) { tally::count += steps[1][0] + pair.b; }
    __global__ void show(int* y) { *y = tally::count; }
    template <int N> __global__ void times(int* y) { *y = N * tally::count; }";

#[test]
fn kernels_share_their_modules_variables_and_no_others() {
    let module = RawModule::new(COUNTER);
    let doubled = module.kernel("times<2>");
    result(module.kernel("bump")).unwrap();
    assert_eq!((result(module.kernel("show")).unwrap(), result(doubled).unwrap()), (8, 16));
    assert_eq!(module.read::<f32>("steps").unwrap(), [1.0, 2.0, 3.0, 4.0]);

    module.write("steps", &[0f32, 0.0, 10.0, 0.0]).unwrap();
    module.write("pair", &[0, 100]).unwrap();
    result(module.kernel("bump")).unwrap();
    assert_eq!(module.read::<i32>("tally::count").unwrap(), [118]);

    let twin = RawModule::new(COUNTER);
    let _same_names = twin.kernel("times<2>");
    assert_eq!(twin.read::<i32>("tally::count").unwrap(), [5]);
}

#[test]
fn mistakes_with_names_and_variables() {
    let module = RawModule::new(COUNTER);
    let refusals = [
        (
            result(module.kernel("shw")).err(),
            "it declares [bump, show, times<..>, tally::count, steps, pair]",
        ),
        (result(module.kernel("times")).err(), "a template needs its arguments"),
        (result(module.kernel("steps")).err(), "kernel `steps`: it is a variable, not a kernel"),
        (
            result(module.kernel("times<3>")).err(),
            "a second copy would not share `tally::count`; ask for it before",
        ),
        (module.kernel("k); int x; (").err(), "is not a name such as"),
        (module.read::<i32>("steps").err(), "`steps` is 4 x float32, not int32"),
        (module.read::<i32>("show").err(), "`show` is a kernel, not a variable"),
        (module.write("steps", &[1f32]).err(), "`steps` holds 4 of float32, but 1 were given"),
    ];
    refusals.into_iter().for_each(|(error, part)| assert_shows(&error.unwrap().to_string(), part));
    assert_eq!(result(module.kernel("show")).unwrap(), 5, "the module still works");
}

#[test]
fn without_variables_any_kernel_can_be_asked_for_at_any_time() {
    let module = RawModule::new(
        "#include \"twice.h\"
        template <class T, int N> __global__ void put(int* y) { *y = TWICE(T(N) % 100); }
        #define MAKE(name) extern \"C\" __global__ void name(int* y) { *y = BASE; }
        MAKE(made)",
    );
    let module = module.header("twice.h", "#define TWICE(x) (2 * (x))").options(["-DBASE=9"]);
    let broken = module.kernel("put<float, 1>");
    let names = ["put<int, 1>", "made", "put<unsigned char, 259>"];
    assert_eq!(names.map(|name| result(module.kernel(name)).unwrap()), [2, 9, 6]);
    assert_shows(
        &result(broken).unwrap_err().to_string(),
        "2 |         template <class T, int N> __global__ void put",
    );
}

const PUT: &str = "// Puts a number.\n#include \"lib/seven.cuh\"\n#include <far.cuh>\n#define SUM \\\n    SEVEN + FAR\n\
    __global__ void put(int* y) { *y = SUM; } // the end\n";

#[test]
fn a_file_runs_the_same_however_it_was_saved() {
    let root = tempfile::tempdir().unwrap();
    let latin1 = |text: &str| {
        text.replace("Puts", "\u{1}")
            .bytes()
            .map(|byte| if byte == 1 { 0xe9 } else { byte })
            .collect()
    };
    type Save<'a> = &'a dyn Fn(&str) -> Vec<u8>;
    let ways: [(&str, Save); 6] = [
        ("plain", &|text| text.into()),
        ("crlf", &|text| text.replace('\n', "\r\n").into()),
        ("bom", &|text| format!("\u{feff}{text}").into()),
        ("latin1", &latin1),
        ("unended", &|text| text.trim_end().into()),
        ("mes \"données\" (2)", &|text| text.into()),
    ];
    for (folder, save) in ways {
        let dir = root.path().join(folder);
        fs::create_dir_all(dir.join("lib")).unwrap();
        fs::write(dir.join("mon noyau é.cu"), save(PUT)).unwrap();
        fs::write(dir.join("lib/seven.cuh"), save("#pragma once // Puts\n#define SEVEN 7\n"))
            .unwrap();
        fs::write(dir.join("lib/far.cuh"), save("#define FAR 30\n")).unwrap();
        let module = RawModule::from_file(dir.join("mon noyau é.cu")).unwrap();
        let module = module.options([format!("-I{}", dir.join("lib").display())]);
        assert_eq!(result(module.kernel("put")).unwrap(), 37, "{folder}");
    }
}

#[test]
fn a_header_is_read_once_even_if_a_computed_include_leads_to_it_too() {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("once.h"), "#pragma once\nconstexpr int seven = 7;").unwrap();
    fs::write(dir.path().join("chosen.h"), "// Chosen by a macro.\n#include <once.h>").unwrap();
    let source = "#include <once.h>\n#include WHICH\n__global__ void put(int* y) { *y = seven; }";
    let options = [format!("-I{}", dir.path().display()), "-DWHICH=<chosen.h>".into()];
    assert_eq!(result(RawModule::new(source).options(options).kernel("put")).unwrap(), 7);
}

#[test]
fn broken_files_are_explained() {
    let dir = tempfile::tempdir().unwrap();
    let path = |name: &str| dir.path().join(name).display().to_string();
    let refusal = |name: &str, contents: &[u8]| {
        fs::write(path(name), contents).unwrap();
        result(RawModule::from_file(path(name)).and_then(|module| module.kernel("put")))
            .unwrap_err()
            .to_string()
    };
    let missing = refusal("put.cu", PUT.as_bytes());
    assert_shows(
        &missing,
        &format!("error: module {0} does not compile\n --> {0}:2:", path("put.cu")),
    );
    assert_shows(&missing, "2 | #include \"lib/seven.cuh\"");

    fs::write(path("a.h"), "#include \"b.h\"\n#include \"b.h\"").unwrap();
    fs::write(path("b.h"), "#include \"a.h\"\n#include \"a.h\"").unwrap();
    let ring = format!(
        "the includes form a cycle, {0} -> {1} -> {0}; begin each",
        path("a.h"),
        path("b.h")
    );
    assert_shows(&refusal("ring.cu", b"#include \"a.h\""), &ring);

    assert_shows(
        &refusal("cut.cu", b"__global__ void put(int* y) {\n  *y = 1;"),
        "^ this `{` is never closed",
    );
    assert_shows(&refusal("wide.cu", b"\xff\xfe/\0/\0"), "contains a NUL; C++ text must be UTF-8");
    assert_shows(
        &refusal("cut.cubin", b"\x7fELF\x02\x01\x01"),
        "cut.cubin is truncated or damaged",
    );
    assert_shows(&refusal("text.cubin", b"hello"), "text.cubin is not a cubin");
    assert_shows(&refusal("text.ptx", b"hello"), "text.ptx is not PTX");
    assert_shows(&RawModule::from_file(path("absent.cu")).unwrap_err().to_string(), "cannot read ");
}
