//! Sources that could be taken for something else than they say: the right value, or a refusal.

use std::fs;

use xp::{Array, RawModule, Result};

use crate::common::{array, assert_shows, kernel, launch, one_thread};

fn stored(module: &RawModule, name: &str) -> Result<i32> {
    let mut y = array(&[0]);
    launch(&module.kernel(name)?, one_thread(), &mut y)?;
    y.item()
}

/// What the statements store, as those of a file and as those of a header.
fn from_files(statements: &[u8]) -> [Result<i32>; 2] {
    let dir = tempfile::tempdir().unwrap();
    let source = [b"__global__ void k(int* y) {\n", statements, b"\n}\n\x1a"].concat();
    fs::write(dir.path().join("k.cu"), source).unwrap();
    fs::write(dir.path().join("outer.cu"), "#include \"k.cu\"").unwrap();
    ["k.cu", "outer.cu"].map(|name| stored(&RawModule::from_file(dir.path().join(name))?, "k"))
}

#[test]
fn a_comment_does_not_swallow_the_next_line() {
    let ways: [&[u8]; 5] = [
        // In Shift-JIS and in Big5, the last character ends in the byte of a backslash.
        b"*y = 1; // \x89\xc2\x94\x5c\n*y += 2;",
        b"*y = 1; // \xa6\xa8\xa5\x5c\r\n*y += 2;",
        b"*y = 1; // C:\\data\\ \t\n*y += 2;",
        // This one is continued on purpose.
        b"*y = 3; // #define MORE \\\n*y += 2;",
        b"#define SUM 1 + \\ \n 2\n\xc2\xa0*y =\xef\xbb\xbf SUM;",
    ];
    for statements in ways {
        assert_eq!(from_files(statements).map(Result::unwrap), [3, 3], "{statements:x?}");
    }
    let snippet = kernel("", "int32 y", "y = 1; // \\ \ny += 2").size(1).call::<Array<i32>>(());
    assert_eq!(snippet.unwrap().item().unwrap(), 3);
}

#[test]
fn a_literal_in_another_encoding_is_refused() {
    for outcome in from_files(b"// d'\xe9t\xe9\n*y = sizeof \"\xe9\";") {
        let message = outcome.unwrap_err().to_string();
        assert_shows(&message, "k.cu has a string or a character on line 3 that is not UTF-8");
    }
    assert_eq!(from_files("*y = sizeof \"é\";".as_bytes()).map(Result::unwrap), [3, 3]);
}

#[test]
fn a_header_that_a_macro_names_is_looked_for_as_any_other_is() {
    let dir = tempfile::tempdir().unwrap();
    fs::create_dir(dir.path().join("far")).unwrap();
    let put = "__global__ void k(int* y) { *y = NEAR + FAR; }";
    let near = "#define N \"near.h\"\n#include N";
    let far =
        "#define F <far.h>\n#if __has_include(F)\n#define FAR 20\n#else\n#define FAR 0\n#endif";
    for (name, text) in [
        ("near.h", "#define NEAR 1"),
        ("far/near.h", "#define NEAR 2"),
        ("far/far.h", ""),
        ("beside.cu", &format!("{near}\n#define FAR 20\n{put}")),
        ("asks.cu", &format!("{far}\n#define NEAR 1\n{put}")),
    ] {
        fs::write(dir.path().join(name), text).unwrap();
    }
    for name in ["beside.cu", "asks.cu"] {
        let module = RawModule::from_file(dir.path().join(name)).unwrap();
        let module = module.options([format!("-I{}", dir.path().join("far").display())]);
        assert_eq!(stored(&module, "k").unwrap(), 21, "{name}");
    }
}

#[test]
fn a_header_behind_include_next_is_never_stale() {
    let dir = tempfile::tempdir().unwrap();
    let header = dir.path().join("value.h");
    let source = format!("#include_next {header:?}\n__global__ void k(int* y) {{ *y = VALUE; }}");
    for value in [1, 2] {
        fs::write(&header, format!("#define VALUE {value}")).unwrap();
        assert_eq!(stored(&RawModule::new(&source), "k").unwrap(), value);
    }
}

#[test]
fn a_variable_that_is_not_exported_is_neither_shared_nor_split() {
    for (declarations, name) in [
        ("int count; int next() { return ++count; }", "count"),
        ("__device__ int next() { static int calls; return ++calls; }", "calls"),
        (
            "#define NEW(v) __device__ int v\nNEW(n); __device__ int next() { return ++n; }",
            "NEW(..)",
        ),
    ] {
        let put = "template <int> __global__ void k(int* y) { *y = next(); }";
        let [first, second] = [(); 2].map(|()| RawModule::new(&format!("{declarations}\n{put}")));
        assert_eq!([&first, &first, &second].map(|it| stored(it, "k<0>").unwrap()), [1, 2, 1]);
        let late = stored(&first, "k<1>").unwrap_err().to_string();
        assert_shows(&late, &format!("a second copy would not share `{name}`"));
    }
}

#[test]
fn relocatable_code_runs() {
    let source = "extern __device__ int step; __device__ int step = 2;
        __device__ __noinline__ int f(int x) { return x + step; }
        extern \"C\" __global__ void k(int* y) { *y = f(1); }";
    for option in ["-rdc=true", "-dc"] {
        assert_eq!(stored(&RawModule::new(source).options([option]), "k").unwrap(), 3);
    }
}

#[test]
fn code_nests_4096_brackets_and_100000_operators_deep() {
    let module =
        |value: String| RawModule::new(&format!("__global__ void k(int* y) {{ *y = {value}; }}"));
    // The function's braces are a level.
    let nested =
        move |depth: usize| module(format!("{}7{}", "(".repeat(depth - 1), ")".repeat(depth - 1)));
    // g++ takes minutes for such a sum, unless it is the preprocessor's. `==` counts twice.
    let sum = move |count: usize| {
        module(format!("\n#if 0{} == 99998\n7\n#endif\n", " + 1".repeat(count)))
    };
    let refusal = |module| stored(&module, "k").unwrap_err().to_string();
    let on_a_small_stack = std::thread::Builder::new().stack_size(256 << 10).spawn(move || {
        assert_eq!(stored(&nested(4096), "k").unwrap(), 7);
        assert_eq!(stored(&sum(99_998), "k").unwrap(), 7);
        assert_shows(
            &refusal(nested(4097)),
            "source has 4097 levels of brackets, and the limit is 4096",
        );
        assert_shows(
            &refusal(sum(99_999)),
            "100001 operators in one expression, and the limit is 100000",
        );
        let doubled: String =
            (0..40).map(|k| format!("#define M{}(x) M{k}(M{k}(x))\n", k + 1)).collect();
        let source =
            format!("#define M0(x) (x)\n{doubled}__global__ void k(int* y) {{ *y = M40(1); }}");
        assert_shows(
            &refusal(RawModule::new(&source)),
            "levels of brackets, and the limit is 4096",
        );
    });
    on_a_small_stack.unwrap().join().unwrap();
}
