//! Compiles for AMD's GPUs with hiprtc, which is clang. The source stays CUDA: include/hip/cuda.h gives it the built-in
//! functions.

mod dialect;
mod library;
mod symbols;

use std::path::PathBuf;
use std::sync::OnceLock;

use xp_device::Target;
use xp_device::hip::toolkit;

use self::library::Library;
use super::lazy::Lazy;
use super::names::{Built, Name};
use super::rtc::Request;
use super::{Context, LineFiles, NoBinary, SOURCE_NAME, headers, identify};
use crate::{Result, error};

/// - Neither hiprtc's own header nor the system's, so that the same includes are found as with NVRTC.
/// - Division and square roots are rounded correctly.
/// - Overflow wraps, type punning works, and a function may end without its `return`, as on the host.
/// - clang stops at 256 levels of brackets unless it is told otherwise; xp's own limit is checked earlier.
/// - NVRTC only warns of narrowing and of `register`.
const FLAGS: &str = "--hiprtc-no-builtin-header -nostdinc -include hip/cuda.h -O3 \
    -fhip-fp32-correctly-rounded-divide-sqrt -fwrapv -fno-strict-aliasing -fno-strict-return \
    -fno-threadsafe-statics -fbracket-depth=8192 -Wno-c++11-narrowing -Wno-register \
    -fno-caret-diagnostics";

/// What a binary depends on besides its unit.
pub(super) fn description(target: Target) -> String {
    format!("{target} {FLAGS}")
}

/// The copy of hiprtc on this machine. It is loaded when it is first needed.
pub(crate) struct Installation {
    pub(crate) path: PathBuf,
    pub(super) identity: String,
    library: OnceLock<Result<Library>>,
}

pub(crate) fn find() -> Result<&'static Installation> {
    static FOUND: Lazy<Result<Installation>> = Lazy::new(|| {
        let path = toolkit::find("hiprtc", "hiprtc, the compiler library of AMD's ROCm,")?;
        let identity =
            identify(&path).ok_or_else(|| error!(Toolchain, "{} is no file", path.display()))?;
        Ok(Installation { path, identity, library: OnceLock::new() })
    });
    FOUND.as_ref().map_err(Clone::clone)
}

impl Installation {
    pub(crate) fn library(&self) -> Result<&Library> {
        self.library.get_or_init(|| Library::load(&self.path)).as_ref().map_err(Clone::clone)
    }

    pub(super) fn compile(
        &self,
        target: Target,
        context: &Context,
        source: &str,
        names: &[Name],
        files: &LineFiles,
    ) -> Result<Built, NoBinary> {
        let library = self.library()?;
        if library.architectures.as_ref().is_some_and(|known| !known.contains(&target.to_string()))
        {
            return Err(
                error!(Toolchain, "{} cannot compile for {target}", self.path.display()).into()
            );
        }
        // hiprtc writes each text to a temporary folder, whose path would otherwise be in the log.
        let named = |name: &str, text: &str| format!("#line 1 \"{}\"\n{text}", files.path_of(name));
        // clang gives no warnings about a system's headers.
        let own = headers::for_hip().map(|&(name, text)| {
            (name, format!("#pragma clang system_header\n{}", named(name, text)))
        });
        let users = context
            .headers()
            .iter()
            .map(|text| (&*text.name, named(&text.name, &dialect::for_clang(&text.code))));
        let texts: Vec<_> = own.chain(users).collect();
        let outcome = library.compile(Request {
            source: (SOURCE_NAME, &named(SOURCE_NAME, &dialect::for_clang(&files.source(source)))),
            headers: &texts.iter().map(|(name, text)| (*name, &**text)).collect::<Vec<_>>(),
            expressions: &names.iter().map(|name| format!("&{}", name.text)).collect::<Vec<_>>(),
            options: &options(target, context),
        })?;
        let refused =
            |log: String| NoBinary::Refused { advice: advise(&log), log: files.restore_names(log) };
        outcome.and_then(symbols::expect_exported).map_err(refused)
    }
}

/// clang's options for the user's, which are NVRTC's. Those that only tune the code for NVIDIA's GPUs are left out.
fn options(target: Target, context: &Context) -> Vec<String> {
    let user = &context.options;
    let mut options = vec![
        format!("--offload-arch={target}"),
        format!("-std=c++{}", user.standard),
        format!("-DXP_WARP_SIZE={}", target.warp_size()),
    ];
    let chosen = [
        ("-fgpu-flush-denormals-to-zero", user.flushes_subnormals()),
        ("-ffp-contract=off", user.switch("fmad") == Some(false)),
        ("-gline-tables-only", user.has_line_table()),
        ("-w", user.switch("w").or(user.switch("disable-warnings")).is_some()),
    ];
    let chosen = chosen.into_iter().filter_map(|(flag, is_wanted)| is_wanted.then_some(flag));
    options.extend(FLAGS.split(' ').chain(chosen).map(String::from));
    options.extend(user.early_macros.iter().cloned().chain(context.include_options()));
    options
}

fn advise(log: &str) -> Option<String> {
    let of_assembly = ["in asm", "<inline asm>", "invalid instruction", "for constraint"];
    if log.contains("' file not found") || log.contains("no include path") {
        let advice = "headers are looked for beside the file that names them, and in the options' `-I` \
            directories; of the CUDA toolkit's, only the common ones have stand-ins on AMD's GPUs";
        Some(advice.into())
    } else if of_assembly.iter().any(|sign| log.contains(sign)) {
        Some("PTX does not run on AMD's GPUs; give them other code under `#ifdef XP_HIP`".into())
    } else {
        None
    }
}
