//! hiprtc's C interface.

use std::ffi::{CStr, c_char, c_int};
use std::path::Path;
use std::ptr::null;

use xp_device::places::{literal, matches};

use crate::compile::names::Built;
use crate::compile::rtc::{Functions, Output, Request};
use crate::{Error, Result};

/// How the names of the two groups of functions begin.
const PREFIXES: [&str; 2] = ["hiprtc", "hiprtcGetCode"];

pub(crate) struct Library {
    functions: Functions,
    code: Output,
    /// Such as `gfx90a`. `None` if nothing beside hiprtc tells.
    pub(super) architectures: Option<Vec<String>>,
}

impl Library {
    pub(super) fn load(path: &Path) -> Result<Self> {
        // SAFETY: the file is hiprtc, going by its name. The test below compares the types with AMD's header.
        let bind = || unsafe {
            let library = &*Box::leak(Box::new(libloading::Library::new(path)?));
            let functions = Functions::bind(library, PREFIXES[0])?;
            Ok::<_, libloading::Error>(Self {
                functions,
                code: Output::bind(library, PREFIXES[1])?,
                architectures: architectures(path),
            })
        };
        bind().map_err(|why| Error::cannot_load(path, why))
    }

    /// The code object and the symbol of each of the expressions, or else the log of a refusal.
    pub(super) fn compile(&self, request: Request) -> Result<Result<Built, String>> {
        self.functions.compile("hiprtc", request)?.outcome(&[&self.code])
    }
}

/// Asks comgr, the library beside hiprtc that does its work. Given any other architecture, that crashes.
fn architectures(hiprtc: &Path) -> Option<Vec<String>> {
    let path = matches(&format!("{}/libamd_comgr.so.*", literal(hiprtc.parent()?))).next()?;
    // SAFETY: the file is comgr, going by its name, and the functions have these forms in amd_comgr.h. Each fills in its last
    // argument, and the names are static strings.
    unsafe {
        let library = Box::leak(Box::new(libloading::Library::new(path).ok()?));
        let count = library
            .get::<unsafe extern "C" fn(*mut usize) -> c_int>("amd_comgr_get_isa_count")
            .ok()?;
        let name = library
            .get::<unsafe extern "C" fn(usize, *mut *const c_char) -> c_int>(
                "amd_comgr_get_isa_name",
            )
            .ok()?;
        let (mut len, mut text) = (0, null());
        count(&mut len);
        let architecture = |at| {
            if name(at, &mut text) != 0 {
                return None;
            }
            // A name is such as `amdgcn-amd-amdhsa--gfx90a`.
            Some(CStr::from_ptr(text).to_str().ok()?.split_once("--")?.1.into())
        };
        Some((0..len).filter_map(architecture).collect())
    }
}

#[test]
#[ignore = "it needs HIP's headers, with which tests/run runs it"]
fn the_bindings_agree_with_the_header() {
    use std::process::Command;

    use crate::compile::rtc::{COMPILATION, INVALID_OPTION};

    let in_c = |ty: &&str| match *ty {
        "c_int" => "int",
        "*mut c_int" => "int*",
        "*mut usize" => "size_t*",
        "*mut c_char" => "char*",
        "*const c_char" => "const char*",
        "*mut *const c_char" => "const char**",
        "Strings" => "Strings",
        "Program" => "hiprtcProgram",
        "*mut Program" => "hiprtcProgram*",
        other => panic!("the test does not know the type {other}"),
    };
    // ROCm 7 has made the lists of strings constant.
    let mut source = format!(
        "#include <hip/hiprtc.h>\n#include <type_traits>\n\
         template <class T> T list_in(hiprtcResult(hiprtcProgram, int, T));\n\
         typedef decltype(list_in(hiprtcCompileProgram)) Strings;\n\
         static_assert(std::is_convertible_v<Strings, const char* const*>);\n\
         static_assert(std::is_pointer_v<hiprtcProgram> && sizeof(hiprtcResult) == sizeof(int));\n\
         static_assert(HIPRTC_SUCCESS == 0 && HIPRTC_ERROR_INVALID_OPTION == {INVALID_OPTION});\n\
         static_assert(HIPRTC_ERROR_COMPILATION == {COMPILATION});\n"
    );
    for (prefix, group) in PREFIXES.into_iter().zip([Functions::SIGNATURES, Output::SIGNATURES]) {
        for (ending, params) in group {
            let params = params.iter().map(in_c).collect::<Vec<_>>().join(", ");
            source += &format!(
                "static_assert(std::is_same_v<decltype({prefix}{ending}), hiprtcResult({params})>);\n"
            );
        }
    }
    let headers = std::env::var("XP_TEST_HIP_HEADERS").expect("XP_TEST_HIP_HEADERS is set");
    let file = tempfile::Builder::new().suffix(".cpp").tempfile().unwrap();
    std::fs::write(&file, source).unwrap();
    let mut compiler = Command::new(&crate::compile::host::find().unwrap().path);
    compiler.args(["-std=c++17", "-fsyntax-only", "-D__HIP_PLATFORM_AMD__", "-I", &headers]);
    let ended = compiler.arg(file.path()).output().unwrap();
    assert!(ended.status.success(), "{}", String::from_utf8_lossy(&ended.stderr));
}
