//! Compiles for NVIDIA's GPUs with NVRTC.

mod find;
mod library;
mod negation;

use std::path::PathBuf;
use std::sync::OnceLock;

pub(crate) use find::find;
pub(super) use find::suits_driver;
use library::Library;

use super::names::{Built, Name};
use super::rtc::Request;
use super::{Context, LineFiles, NoBinary, SOURCE_NAME, headers};
use crate::{Result, bail};

/// The second leaves the process's stack limit alone.
const FLAGS: [&str; 2] = ["--device-as-default-execution-space", "--modify-stack-limit=false"];

/// NVRTC takes a variable that is declared `extern` and never defined for one that holds zero. Where the
/// options say that a linker will supply it, that has to be an error.
const NO_EXTERN_VARIABLES: &str = "--diag-error=20044";

/// What a binary depends on besides its unit.
pub(super) fn description(arch: u32) -> String {
    format!("sm_{arch} {FLAGS:?}")
}

/// A copy of NVRTC on this machine. It is loaded when it is first needed.
pub(crate) struct Installation {
    pub(crate) path: PathBuf,
    major: u32,
    pub(super) identity: String,
    library: OnceLock<Result<Library>>,
}

impl Installation {
    fn library(&self) -> Result<&Library> {
        self.library.get_or_init(|| Library::load(&self.path)).as_ref().map_err(Clone::clone)
    }

    /// Major and minor. It loads the library.
    pub(crate) fn version(&self) -> Result<(i32, i32)> {
        Ok(self.library()?.version)
    }

    pub(super) fn compile(
        &self,
        arch: u32,
        context: &Context,
        source: &str,
        names: &[Name],
        files: &LineFiles,
    ) -> Result<Built, NoBinary> {
        let library = self.library()?;
        let user = &context.options;
        let mut options = vec![
            format!(
                "--gpu-architecture={}",
                user.arch.clone().map_or_else(|| self.code_for(library, arch), Ok)?
            ),
            format!("--std=c++{}", user.standard),
        ];
        // Its own disk cache would duplicate ours, and makes it start the driver.
        let own = FLAGS.into_iter().chain((library.version >= (12, 9)).then_some("--no-cache"));
        let is_set =
            |flag: &str| user.switch(flag[2..].split('=').next().unwrap_or(flag)).is_some();
        options.extend(own.filter(|flag| !is_set(flag)).map(String::from));
        options.extend(user.early_macros.iter().chain(&user.others).cloned());
        options.extend(user.relocatable.then(|| NO_EXTERN_VARIABLES.into()));
        options.extend(context.include_options());
        options.extend(self.include_dirs().iter().map(|dir| format!("-I{}", dir.display())));

        let users = context.headers().iter().map(|text| (text.name.as_str(), text.code.as_str()));
        let texts: Vec<_> = headers::for_gpu()
            .map(|&(name, text)| (name, text))
            .chain(users)
            .map(|(name, text)| (name, files.header(name, text)))
            .collect();
        let headers: Vec<_> = texts.iter().map(|(name, text)| (*name, &**text)).collect();
        let source = files.source(source);
        let addresses: Vec<_> = names.iter().map(|name| format!("&{}", name.text)).collect();
        let run = |options: &[String]| {
            let source = (files.path_of(SOURCE_NAME), &*source);
            library.compile(Request { source, headers: &headers, expressions: &addresses, options })
        };
        // `--minimal` saves a sixth of the time, but leaves out things that cub and a few snippets
        // need. It is not worth a second try for a whole module.
        if library.version >= (12, 4) && names.is_empty() {
            let minimal = [options.as_slice(), &["--minimal".into()]].concat();
            if let Ok(binary) = run(&minimal)? {
                return Ok(binary);
            }
        }
        run(&options)?.map_err(|log| {
            let advice = self.advise(&log, user.relocatable);
            NoBinary::Refused { log: files.restore_names(log), advice }
        })
    }

    fn advise(&self, log: &str, relocatable: bool) -> Option<String> {
        let needs_a_linker = ["Unresolved extern", "extern declaration", "kernel launch"];
        if log.contains("open source file") {
            Some(self.header_advice())
        } else if relocatable && needs_a_linker.iter().any(|sign| log.contains(sign)) {
            let advice = "xp compiles a module whole, even with `-rdc=true` or `-dc`; so the module has to \
                define all that it uses, and a kernel cannot launch another";
            Some(advice.into())
        } else {
            None
        }
    }

    /// A cubin if NVRTC knows the GPU; if the GPU is newer, PTX for the driver to finish.
    fn code_for(&self, library: &Library, arch: u32) -> Result<String> {
        let known = library.architectures();
        match known.iter().filter(|&&known| known <= arch).max() {
            Some(&same) if same == arch => Ok(format!("sm_{arch}")),
            Some(&older) if older / 10 == arch / 10 => Ok(format!("sm_{older}")),
            Some(&older) => Ok(format!("compute_{older}")),
            None => bail!(
                Toolchain,
                "{} cannot compile for sm_{arch}, only for {known:?}",
                self.path.display()
            ),
        }
    }
}
