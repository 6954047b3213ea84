//! Builds a unit into a shared library with the host's C++ compiler.

mod needs;
mod process;
mod rewrite;
mod stack;
mod truncation;

use std::fs;
use std::io::{self, BufRead};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use xp_device::environment::{search_path, variable};
use xp_device::{RaceMode, Target};

use self::needs::NeededHeaders;
use self::process::Ended;
use super::lazy::Lazy;
use super::names::{Built, Name};
use super::{Exports, NoBinary, Races, SOURCE_NAME, Text, Unit, identify};
use crate::{Result, error};

/// - No system headers, so that the same includes are found as on a GPU.
/// - No errno or traps, or else `sqrt`, `floor` and conditionals stay scalar. Never -ffast-math.
/// - `sin` and `cos` are no builtins, or they are merged into a scalar `sincos`.
/// - Overflow wraps and type punning works, as snippets are used to.
const FLAGS: &str = "-shared -fPIC -pipe -w -nostdinc -I. -nodefaultlibs -fvisibility=hidden \
    -fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-stack-protector -fstack-clash-protection \
    -fno-math-errno -fno-trapping-math -fno-builtin-sin -fno-builtin-sinf -fno-builtin-cos \
    -fno-builtin-cosf -fwrapv -fno-strict-aliasing -fsigned-char -Wno-narrowing -ftabstop=1 \
    -fstack-usage -fdiagnostics-color=never";

/// - A division by zero must not be turned into a trap.
/// - With SLP, g++ 12 drops the rounding from a pair of doubles that are cast to float and back.
/// - A function may end without its `return`, as NVRTC allows. g++ assumes that none does unless
///   `unreachable` is being sanitised.
/// - An include cycle can make errors without end.
const GCC_FLAGS: &str = "-fno-isolate-erroneous-paths-dereference -fno-tree-slp-vectorize \
    -fsanitize=unreachable -fmax-errors=40 -fno-diagnostics-show-caret";
/// clang++ stops at 256 levels of brackets unless it is told otherwise; xp's own limit is checked earlier.
const CLANG_FLAGS: &str = "-fno-strict-return -fno-sanitize-link-runtime -fno-caret-diagnostics \
    -Wno-register -fbracket-depth=8192";

/// See include/host/sanitizer.h.
const ALIGNMENT_FLAGS: &str =
    "-fsanitize=alignment -fno-sanitize-recover=alignment -DXP_CHECKS_ALIGNMENT";

/// See include/host/races.h. The lines of the accesses come from the debugging information.
const WATCH_FLAGS: &str = "-fsanitize=thread -fno-optimize-sibling-calls -g1 -DXP_WATCHED";
/// g++ must not read what a thread's own path through the code does not, as it would to keep a loop's total in a register.
/// Nor may it merge the accesses of two lines, or jump to a function in the place of calling it, which would lose their lines.
const GCC_WATCH_FLAGS: &str = "--param=tsan-instrument-func-entry-exit=0 --param=tsan-distinguish-volatile=1 \
    -fno-tree-loop-im -fno-tree-cselim -fno-hoist-adjacent-loads -fno-tree-sink -fno-tree-tail-merge -fno-crossjumping \
    -fno-code-hoisting";
const CLANG_WATCH_FLAGS: &str =
    "-fno-sanitize-thread-func-entry-exit -mllvm -tsan-distinguish-volatile";

const NATIVE: &str = if cfg!(target_arch = "x86_64") { "-march=native" } else { "-mcpu=native" };
const LIBRARIES: &str = "-Wl,-z,defs -lm -lc -lgcc";

const INSTALL: &str = "install one with `sudo apt install g++` or `sudo dnf install gcc-c++`";

pub(crate) struct Compiler {
    pub(crate) path: PathBuf,
    pub(super) identity: String,
    /// It is guessed from the names, and corrected if the compiler refuses g++'s flags.
    is_clang: AtomicBool,
}

pub(crate) fn find() -> Result<&'static Compiler> {
    static FOUND: Lazy<Result<Compiler>> = Lazy::new(|| {
        let chosen = variable("XP_CXX").map(PathBuf::from);
        let names = chosen
            .clone()
            .map_or(["g++", "c++", "clang++"].map(PathBuf::from).into(), |name| vec![name]);
        let dirs = search_path("PATH");
        let paths = names.iter().flat_map(|name| match name.components().count() {
            1 => dirs.iter().map(|dir| dir.join(name)).collect(),
            _ => vec![name.clone()],
        });
        let mut found = paths.filter_map(|path| {
            // `c++` may be a link to clang, and `clang++` one to ccache.
            let (identity, called) = (identify(&path)?, path.file_name()?.to_string_lossy());
            let is_clang = (identity.contains("clang") || called.contains("clang")).into();
            Some(Compiler { identity, is_clang, path: std::path::absolute(path).ok()? })
        });
        found.next().ok_or_else(|| match chosen {
            Some(name) => error!(
                Toolchain,
                "XP_CXX is {}, which is no C++ compiler; {INSTALL}",
                name.display()
            ),
            None => error!(
                Toolchain,
                "running on the CPU needs a C++ compiler, and none of g++, c++ and clang++ is on \
                 PATH; {INSTALL}, or name one in XP_CXX"
            ),
        })
    });
    FOUND.as_ref().map_err(Clone::clone)
}

/// A kernel on `sim` mostly runs for less time than `-O3` would take to compile it. Without the second flag, g++ contracts nothing.
fn optimisation(target: Target) -> &'static str {
    if target.is_simulated() { "-O1 -fexpensive-optimizations" } else { "-O3" }
}

/// The check would keep the CPU's own schedule from being vectorised.
fn checks_alignment(target: Target, unit: &Unit) -> bool {
    target.is_simulated() || matches!(unit.exports, Exports::Named(_))
}

/// Whether the race detector is to watch the unit's kernels. C++ turns it off by defining a macro.
fn is_watched(target: Target, unit: &Unit) -> bool {
    let is_wanted = || match (RaceMode::current(), unit.races) {
        (Ok(RaceMode::Off), _)
        | (_, Races::Intended)
        | (Ok(RaceMode::On), Races::OnlyInSchedule) => false,
        _ => !unit.context.all_code().contains("XP_RACY"),
    };
    target.is_simulated() && is_wanted()
}

/// See `active_lanes` in include/host/wave.h.
fn asks_for_active_lanes(unit: &Unit) -> bool {
    let asks = |text: &Text| {
        ["__activemask", "coalesced_threads"].iter().any(|name| text.code.contains(name))
    };
    unit.context.texts().iter().any(asks)
}

/// What a binary depends on besides its source: the flags, the C library, and what `native` means.
pub(super) fn description(target: Target, unit: &Unit) -> String {
    static MACHINE: Lazy<String> = Lazy::new(|| format!("{} {}", glibc_minor(), processor()));
    let alignment = if checks_alignment(target, unit) { ALIGNMENT_FLAGS } else { "" };
    let watch = is_watched(target, unit)
        .then(|| [WATCH_FLAGS, GCC_WATCH_FLAGS, CLANG_WATCH_FLAGS].join(" "));
    [
        &target.warp_size().to_string(),
        optimisation(target),
        FLAGS,
        GCC_FLAGS,
        CLANG_FLAGS,
        alignment,
        &watch.unwrap_or_default(),
        NATIVE,
        LIBRARIES,
        &MACHINE,
    ]
    .join(" ")
}

/// The model and instruction sets of the first processor.
fn processor() -> String {
    let wanted = ["vendor_id", "cpu family", "model", "flags", "Features", "CPU part"];
    let file = fs::File::open("/proc/cpuinfo").into_iter();
    let lines = file.flat_map(|file| io::BufReader::new(file).lines().map_while(io::Result::ok));
    let first = lines.take_while(|line| !line.is_empty());
    first
        .filter(|line| line.split(':').next().is_some_and(|key| wanted.contains(&key.trim())))
        .collect()
}

/// 36 for glibc 2.36; 0 for another C library.
fn glibc_minor() -> u32 {
    #[cfg(target_env = "gnu")]
    // SAFETY: it returns a static string.
    let version = unsafe { std::ffi::CStr::from_ptr(libc::gnu_get_libc_version()) };
    #[cfg(not(target_env = "gnu"))]
    let version = c"";
    version.to_string_lossy().split('.').nth(1).and_then(|minor| minor.parse().ok()).unwrap_or(0)
}

impl Compiler {
    pub(super) fn compile(
        &self,
        target: Target,
        unit: &Unit,
        source: &str,
        names: &[Name],
        is_deep: bool,
    ) -> Result<Built, NoBinary> {
        let run = |needs| self.run(target, unit, source, &needs, is_deep);
        let image = match NeededHeaders::of(unit.context, source).map(run) {
            // A refusal counts only with all headers, since the compiler suggests names from them.
            None | Some(Err(NoBinary::Refused { .. })) => run(NeededHeaders::everything()),
            Some(outcome) => outcome,
        }?;
        let symbols = names.iter().map(|name| format!("_xp_name_{}", name.number)).collect();
        Ok(Built { image, symbols, log: String::new() })
    }

    fn run(
        &self,
        target: Target,
        unit: &Unit,
        source: &str,
        needs: &NeededHeaders,
        is_deep: bool,
    ) -> Result<Vec<u8>, NoBinary> {
        let cannot =
            |doing: &str, why: io::Error| error!(Toolchain, "cannot {doing}: {why}").caused_by(why);
        let dir = lay_out(unit, source, needs)
            .map_err(|why| cannot("write the source to a temporary directory", why))?;
        let options = &unit.context.options;
        let contract = if options.switch("fmad") == Some(false) { "off" } else { "fast" };
        let is_clang = self.is_clang.load(Relaxed);
        let dialect = if is_clang { CLANG_FLAGS } else { GCC_FLAGS };
        let mut watch = Vec::new();
        if is_watched(target, unit) {
            let own = if is_clang { CLANG_WATCH_FLAGS } else { GCC_WATCH_FLAGS };
            watch.extend(
                [WATCH_FLAGS, own].iter().flat_map(|flags| flags.split(' ')).map(String::from),
            );
            let folder = dir
                .path()
                .canonicalize()
                .map_err(|why| cannot("find the temporary directory", why))?;
            watch.push(format!("-fdebug-prefix-map={}=.", folder.display()));
        }
        let attempt = |remedy: Option<&str>| {
            process::run(&self.path, dir.path(), is_deep, |command| {
                command
                    .env("LC_ALL", "C")
                    .env_remove("CPATH")
                    .env_remove("CPLUS_INCLUDE_PATH")
                    .args(
                        [optimisation(target), FLAGS, dialect, NATIVE]
                            .iter()
                            .flat_map(|flags| flags.split(' ')),
                    )
                    .arg(format!("-std=c++{}", options.standard))
                    .arg(format!("-ffp-contract={contract}"))
                    .arg(format!("-DXP_WARP_SIZE={}", target.warp_size()))
                    .arg(format!("-DXP_GLIBC={}", glibc_minor()))
                    .args(options.flushes_subnormals().then_some("-DXP_FLUSH_SUBNORMALS"))
                    .args(ALIGNMENT_FLAGS.split(' ').filter(|_| checks_alignment(target, unit)))
                    .args(&watch)
                    .args(asks_for_active_lanes(unit).then_some("-O0"))
                    .args(&options.early_macros)
                    .args(unit.context.include_options())
                    .args(["main.cpp", "-o", "kernel.so"])
                    .args(LIBRARIES.split(' '))
                    .args((!is_clang).then_some(truncation::SHOW))
                    .args(remedy)
            })
        };
        let mut ended = attempt(None);
        if truncation::is_shown(dir.path()) {
            ended = attempt(Some(truncation::REMEDY));
        }
        let cannot_run = |why| cannot(&format!("run {}", self.path.display()), why);
        let Ended { status, log } = ended.map_err(cannot_run)?;
        match status {
            0 => {
                stack::check(dir.path(), unit)?;
                let image = fs::read(dir.path().join("kernel.so"));
                Ok(image.map_err(|why| cannot("read the compiler's output", why))?)
            }
            // A wrapper script may hide clang behind any name.
            _ if !is_clang && log.contains("unknown argument: '-fno-isolate") => {
                self.is_clang.store(true, Relaxed);
                self.run(target, unit, source, needs, is_deep)
            }
            _ if log.trim().is_empty() => {
                let path = self.path.display();
                Err(error!(Toolchain, "{path} failed without a word (exit status: {status})")
                    .into())
            }
            126.. => Err(cannot_run(io::Error::other(log.trim())).into()),
            _ => Err(NoBinary::Refused { advice: advise(&log), log }),
        }
    }
}

fn advise(log: &str) -> Option<String> {
    let advice = "headers are looked for beside the file that names them, and in the options' `-I` \
        directories; of the toolkit's, only the common ones have stand-ins on the CPU";
    let signs = ["No such file or directory", "' file not found", "no include path"];
    signs.iter().any(|sign| log.contains(sign)).then(|| advice.into())
}

/// Writes the source, its entry point and its headers to a new directory.
fn lay_out(unit: &Unit, source: &str, needs: &NeededHeaders) -> io::Result<tempfile::TempDir> {
    let dir = tempfile::Builder::new().prefix("xp-").tempdir()?;
    let write = |name: &str, text: &str| {
        fs::create_dir_all(dir.path().join(Path::new(name).parent().unwrap_or(Path::new(""))))?;
        fs::write(dir.path().join(name), text)
    };
    let mut main = format!("#include <{}>\n#include <{SOURCE_NAME}>\n", needs::BUILT_IN);
    if let Exports::Kernel(symbol) = &unit.exports {
        main += &format!("XP_EXPORT({symbol}, {symbol})\n");
    }
    write("main.cpp", &main)?;
    write(SOURCE_NAME, &rewrite::for_host(source))?;
    write(needs::EXTRAS_NAME, &needs.extras())?;
    needs.headers().try_for_each(|(name, text)| write(name, text))?;
    unit.context
        .headers()
        .iter()
        .try_for_each(|text| write(&text.name, &rewrite::for_host(&text.code)))?;
    Ok(dir)
}
