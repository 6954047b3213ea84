//! Source to binary, through the disk cache: by NVRTC or hiprtc for a GPU, by the host's compiler otherwise.

mod ahead;
mod cccl;
mod checks;
mod compilation;
mod context;
mod depth;
pub(crate) mod file;
mod headers;
pub(crate) mod hiprtc;
pub(crate) mod host;
mod includes;
mod label;
mod lazy;
pub(crate) mod lex;
mod lines;
mod list;
mod loaded;
mod log;
mod miss;
mod names;
pub(crate) mod nvrtc;
pub(crate) mod operands;
mod options;
mod report;
mod rtc;
pub(crate) mod saved;
mod source;
pub(crate) mod store;

use std::path::Path;

pub(crate) use compilation::Compilation;
pub(crate) use context::{Context, Text};
pub use label::Label;
pub(crate) use lines::LineFiles;
pub use list::KernelList;
pub(crate) use loaded::{LoadedUnit, load};
pub(crate) use names::{Export, signature_symbol};
pub(crate) use source::SourceText;
pub use store::{CacheStats, cache_stats};

use crate::{Device, Error, Result};
use xp_device::{KernelSupply, Target};

/// The name under which compilers see a unit's source. NVRTC looks for quoted includes beside it, so
/// it is in a directory that does not exist. `--no-source-include` would break the toolkit's headers.
pub(crate) const SOURCE_NAME: &str = "xp-generated/kernel.cu";

/// Everything that one compilation needs.
#[derive(Clone)]
pub(crate) struct Unit<'a> {
    /// For messages: "kernel `add`".
    pub subject: String,
    pub exports: Exports<'a>,
    pub source: String,
    pub context: &'a Context,
    /// What the placeholders stand for, for messages.
    pub bindings: String,
    pub races: Races,
}

/// Whether the threads of a unit's kernels can race, which decides whether `sim` watches them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Races {
    /// The user's code chooses what a thread writes.
    Possible,
    /// Only a schedule chooses that.
    OnlyInSchedule,
    /// The user has said that they race on purpose.
    Intended,
}

impl Unit<'_> {
    /// The first line of a source that depends on checked mode. No other line does.
    pub(crate) fn mode_line(checked: bool) -> &'static str {
        if checked { "#define XP_CHECKED" } else { "#undef XP_CHECKED" }
    }

    /// Whether it has checks, if it depends on checked mode at all.
    fn is_checked(&self) -> Option<bool> {
        [false, true].into_iter().find(|&checked| self.source.starts_with(Self::mode_line(checked)))
    }

    /// What the same call compiles in the other checked mode, if that differs.
    fn in_other_mode(&self) -> Option<Self> {
        let checked = self.is_checked()?;
        let source = self.source.replacen(Self::mode_line(checked), Self::mode_line(!checked), 1);
        Some(Self { source, ..self.clone() })
    }
}

/// What the host will look for in a binary.
#[derive(Clone)]
pub(crate) enum Exports<'a> {
    /// One of xp's kernels, by its symbol.
    Kernel(String),
    /// The user's kernels and variables, by their names in C++.
    Named(&'a [String]),
}

/// What a compiler made.
pub(crate) struct Binary {
    /// A cubin, PTX, a code object for AMD's GPUs, or a shared library.
    pub image: Vec<u8>,
    /// One for each of [`Exports::Named`].
    pub exports: Vec<Export>,
}

/// A compiler that has been found, but not yet loaded or run.
pub(crate) enum Compiler {
    Nvrtc(&'static nvrtc::Installation),
    Hiprtc(&'static hiprtc::Installation),
    Host(&'static host::Compiler),
}

/// Why a compiler gave no binary.
enum NoBinary {
    /// It refused the source, with this log and maybe some advice.
    Refused {
        log: String,
        advice: Option<String>,
    },
    Other(Error),
}

impl From<Error> for NoBinary {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

pub(crate) fn find_compiler(target: Target) -> Result<Compiler> {
    match target {
        Target::Cuda(arch) => nvrtc::find(arch).map(Compiler::Nvrtc),
        Target::Hip(_) => hiprtc::find().map(Compiler::Hiprtc),
        Target::Cpu | Target::Sim | Target::Sim64 => host::find().map(Compiler::Host),
    }
}

// xp-device asks this before it makes a GPU the default device.
inventory::submit!(KernelSupply(has_kernels_for));

/// Whether kernels can be had for `target`: from a compiler, or else from a cache that was filled for it.
pub(crate) fn has_kernels_for(target: Target) -> Result<()> {
    let is_filled =
        || store::cache().is_ok_and(|cache| label::all(cache).any(|one| one.serves(target)));
    find_compiler(target).map(drop).or_else(|why| match is_filled() {
        true => Ok(()),
        false => Err(miss::explain_target(target, why)),
    })
}

impl Compiler {
    fn identity(&self) -> &str {
        match self {
            Self::Nvrtc(installation) => &installation.identity,
            Self::Hiprtc(installation) => &installation.identity,
            Self::Host(compiler) => &compiler.identity,
        }
    }

    /// The binary, and what the compiler said as it made it. This goes past the cache.
    pub(crate) fn compile(
        &self,
        compilation: &Compilation,
        files: &LineFiles,
    ) -> Result<(Binary, String)> {
        let &Compilation { target, unit, ref with_checks, ref key } = compilation;
        let is_deep = depth::check(unit.context)?;
        let run = |unit: &Unit| {
            names::compile(unit, |source, names| match (self, target) {
                (Self::Nvrtc(installation), Target::Cuda(arch)) => {
                    installation.compile(arch, unit.context, source, names, files)
                }
                (Self::Hiprtc(installation), _) => {
                    installation.compile(target, unit.context, source, names, files)
                }
                (Self::Host(compiler), _) => compiler.compile(target, unit, source, names, is_deep),
                (Self::Nvrtc(_), _) => unreachable!("NVRTC is found only for NVIDIA's GPUs"),
            })
        };
        let outcome = match with_checks.as_ref().map(run) {
            // A report has to be about the text that the user wrote.
            None | Some(Err(NoBinary::Refused { .. })) => run(unit),
            Some(outcome) => outcome,
        };
        outcome.map_err(|failure| match failure {
            NoBinary::Refused { log, advice } => {
                let is_generated = matches!(unit.exports, Exports::Kernel(_));
                let kept = is_generated.then(|| store::keep_source(key, &unit.source));
                report::refusal(unit, &log, advice, kept.flatten().as_deref())
            }
            NoBinary::Other(error) => error,
        })
    }
}

/// The unit's binary, from the disk cache or else from the compiler.
pub(crate) fn binary(target: Target, unit: &Unit) -> Result<Binary> {
    // As for a load. A thread that waits for this binary in a load is holding forks up already, and
    // starting the compiler may take a fork.
    let _no_fork = (!target.is_gpu()).then(|| Device::cpu().postpone_forks());
    list::binary(target, unit)
        .unwrap_or_else(|| store::get_or_compile(&Compilation::new(target, unit)))
}

/// Tells one build of a compiler from another without running it: its file's name and size.
fn identify(path: &Path) -> Option<String> {
    let path = path.canonicalize().ok()?;
    let metadata = path.metadata().ok().filter(|metadata| metadata.is_file())?;
    Some(format!("{} ({} bytes)", path.file_name()?.display(), metadata.len()))
}
