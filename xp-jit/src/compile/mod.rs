//! Source to binary, through the disk cache: by NVRTC for a GPU, by the host's compiler otherwise.

mod headers;
mod host;
mod includes;
pub(crate) mod lex;
mod log;
mod nvrtc;
mod options;
mod report;
mod store;

use std::ffi::OsString;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use dashmap::DashMap;
use parking_lot::Mutex;
use xp_cache::Key;

pub(crate) use includes::{Context, Text};
pub use store::{CacheStats, cache_stats};

use crate::device::{Function, Target};
use crate::{Device, Error, Result};

/// The name under which compilers see a unit's source.
pub(crate) const SOURCE_NAME: &str = "kernel.cu";

/// Everything that one compilation needs.
pub(crate) struct Unit<'a> {
    /// The kernel's name, for messages.
    pub name: &'a str,
    pub symbol: String,
    pub source: String,
    pub context: &'a Context,
    /// What the placeholders stand for, for messages.
    pub bindings: String,
}

/// A compiler that has been found, but not yet loaded or run.
pub(crate) enum Compiler {
    Nvrtc(&'static nvrtc::Installation),
    Host(&'static host::Compiler),
}

/// Why a compiler gave no binary.
enum Failure {
    /// It refused the source, with this log and maybe some advice.
    Refused {
        log: String,
        advice: Option<String>,
    },
    Other(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

pub(crate) fn find_compiler(target: Target) -> Result<Compiler> {
    match target {
        Target::Cuda(arch) => nvrtc::find(arch).map(Compiler::Nvrtc),
        Target::Cpu | Target::Sim => host::find().map(Compiler::Host),
    }
}

impl Compiler {
    fn identity(&self) -> &str {
        match self {
            Self::Nvrtc(installation) => &installation.identity,
            Self::Host(compiler) => &compiler.identity,
        }
    }

    fn compile(&self, target: Target, unit: &Unit) -> Result<Vec<u8>> {
        let outcome = match (self, target) {
            (Self::Nvrtc(installation), Target::Cuda(arch)) => installation.compile(arch, unit),
            (Self::Host(compiler), _) => compiler.compile(unit),
            (Self::Nvrtc(_), _) => unreachable!("NVRTC is found only for GPUs"),
        };
        outcome.map_err(|failure| match failure {
            Failure::Refused { log, advice } => {
                let kept = store::keep_source(&key(target, unit), &unit.source);
                report::refusal(unit, &log, advice, kept.as_deref())
            }
            Failure::Other(error) => error,
        })
    }
}

/// Covers all that the binary depends on, apart from the compiler.
fn key(target: Target, unit: &Unit) -> Key {
    let machine = match target {
        Target::Cuda(arch) => &nvrtc::description(arch),
        Target::Cpu | Target::Sim => host::description(),
    };
    Key::of([
        store::FORMAT.as_bytes(),
        machine.as_bytes(),
        headers::digest().as_ref(),
        unit.context.digest().as_ref(),
        unit.source.as_bytes(),
    ])
}

/// The unit's binary, from the disk cache or else from the compiler.
pub(crate) fn binary(target: Target, unit: &Unit) -> Result<Vec<u8>> {
    store::get_or_compile(&key(target, unit), target, unit)
}

/// The unit's kernel, loaded on `device`. A process compiles and loads each only once.
pub(crate) fn function(device: Device, unit: &Unit) -> Result<Function> {
    type Slot = Arc<Mutex<Option<Function>>>;
    static LOADED: LazyLock<DashMap<(Device, Key), Slot>> = LazyLock::new(DashMap::new);

    let (target, key) = (device.target(), key(device.target(), unit));
    // The slot is cloned out, so that a compilation holds up only those who want the same one.
    let slot = match unit.context.is_complete() {
        true => LOADED.entry((device, key)).or_default().clone(),
        false => Slot::default(),
    };
    let mut slot = slot.lock();
    match *slot {
        Some(function) => Ok(function),
        None => {
            let binary = store::get_or_compile(&key, target, unit)?;
            Ok(*slot.insert(Function::load(device, &binary, &unit.symbol)?))
        }
    }
}

/// An environment variable, unless it is unset or empty.
pub(crate) fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

/// The directories in a variable like `PATH`.
fn search_path(name: &str) -> Vec<std::path::PathBuf> {
    let list = variable(name).unwrap_or_default();
    std::env::split_paths(&list).filter(|dir| !dir.as_os_str().is_empty()).collect()
}

/// Tells one build of a compiler from another without running it: its file's name and size.
fn identify(path: &Path) -> Option<String> {
    let path = path.canonicalize().ok()?;
    let metadata = path.metadata().ok().filter(|metadata| metadata.is_file())?;
    Some(format!("{} ({} bytes)", path.file_name()?.display(), metadata.len()))
}
