//! Binaries in the disk cache.
//!
//! An entry's value is its [`Label`], the source, the exports and the image, with a NUL
//! after each but the last. Each export is a line: `+` and its symbol, or `-` and why it is missing.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use once_cell::race::OnceBox;
use tracing::debug_span;
use xp_cache::{Cache, Key};
use xp_device::environment::variable;
use xp_device::trace::Traced;

use super::{Binary, Compilation, Export, Label, LineFiles, Unit, find_compiler, miss};
use crate::{Result, error};

/// Part of every key, so that entries of another format are never looked at.
pub(super) const FORMAT: &str = "xp kernel 2";
const DEFAULT_LIMIT: u64 = 1 << 30;

static CACHE: OnceBox<Result<Cache>> = OnceBox::new();
static COMPILES: AtomicU64 = AtomicU64::new(0);

/// What this process has asked of the disk cache. Kernels that it has already loaded ask nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheStats {
    /// Binaries that were on disk.
    pub hits: u64,
    /// Binaries that were not, or were damaged, or came from another compiler.
    pub misses: u64,
    /// Binaries compiled here. A miss compiles nothing if another process is already at it.
    pub compiles: u64,
}

/// The counts since the process began.
pub fn cache_stats() -> CacheStats {
    let cache = CACHE.get().and_then(|cache| cache.as_ref().ok());
    let disk = cache.map(Cache::stats).unwrap_or_default();
    CacheStats { hits: disk.hits, misses: disk.misses, compiles: COMPILES.load(Relaxed) }
}

pub(crate) fn cache() -> Result<&'static Cache> {
    // Only the thread whose cache is kept warns about it. No thread waits here, for a fork's sake.
    let is_first = CACHE.get().is_none() && CACHE.set(Box::new(configured(None))).is_ok();
    let cache = CACHE.get().expect("some thread has set it").as_ref().map_err(Clone::clone)?;
    if is_first && let Some(why) = cache.distrust() {
        let dir = cache.dir().display();
        xp_device::message::warn(format_args!("not using the kernel cache {dir}, since {why}"));
    }
    Ok(cache)
}

/// The cache in `dir`, or else where the environment puts it.
pub fn configured(dir: Option<PathBuf>) -> Result<Cache> {
    let limit = variable("XP_CACHE_LIMIT").map_or(Ok(DEFAULT_LIMIT), |text| {
        let text: &OsStr = &text;
        text.to_str().and_then(parse_size).ok_or_else(|| {
            error!(Environment, "XP_CACHE_LIMIT is {text:?}; give a size such as 500M or 2G")
        })
    })?;
    let dir = dir.or_else(|| variable("XP_CACHE_DIR").map(PathBuf::from));
    let dir = dir.or_else(|| Cache::user_dir("xp"));
    let dir = dir.unwrap_or_else(|| std::env::temp_dir().join("xp-cache"));
    // The process may change its working directory later.
    Ok(Cache::new(std::path::absolute(&dir).unwrap_or(dir), limit))
}

/// The bytes in a size such as `500M`.
pub fn parse_size(text: &str) -> Option<u64> {
    let text = text.trim().to_ascii_uppercase();
    let (digits, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let shift = match unit.trim_start() {
        "" | "B" => 0,
        "K" | "KB" | "KIB" => 10,
        "M" | "MB" | "MIB" => 20,
        "G" | "GB" | "GIB" => 30,
        _ => return None,
    };
    digits.parse::<u64>().ok()?.checked_mul(1 << shift)
}

fn encode(label: &str, source: &str, binary: &Binary) -> Vec<u8> {
    let line = |export: &Export| match export {
        Export::Found(symbol) => format!("+{symbol}\n"),
        Export::Missing(why) => format!("-{why}\n"),
    };
    let exports: String = binary.exports.iter().map(line).collect();
    [label.as_bytes(), source.as_bytes(), exports.as_bytes(), &binary.image].join(&0)
}

/// The label's text, and the binary.
fn decode(value: &[u8]) -> Option<(&[u8], Binary)> {
    let mut parts = value.splitn(4, |&byte| byte == 0);
    let (label, exports, image) = (parts.next()?, parts.nth(1)?, parts.next()?);
    let export = |line: &str| match line.strip_suffix('\n')?.split_at_checked(1)? {
        ("+", symbol) => Some(Export::Found(symbol.into())),
        (sign, why) => (sign == "-").then(|| Export::Missing(why.into())),
    };
    let exports =
        str::from_utf8(exports).ok()?.split_inclusive('\n').map(export).collect::<Option<_>>()?;
    Some((label, Binary { image: image.into(), exports }))
}

/// The source in an entry's value.
pub fn source_in(value: &[u8]) -> Option<&str> {
    str::from_utf8(value.split(|&byte| byte == 0).nth(1)?).ok()
}

/// The label's text, if the value is well formed and has an export for each of the unit's names.
fn whole<'a>(value: &'a [u8], unit: &Unit) -> Option<&'a [u8]> {
    let names = if let super::Exports::Named(names) = unit.exports { names.len() } else { 0 };
    decode(value).filter(|(_, binary)| binary.exports.len() == names).map(|(label, _)| label)
}

pub(super) fn get_or_compile(compilation: &Compilation) -> Result<Binary> {
    let &Compilation { target, unit, ref key, .. } = compilation;
    let (compiler, files) = (find_compiler(target), LineFiles::keep(target, unit));
    let compile = || {
        let compiler =
            compiler.as_ref().map_err(|why| miss::explain(key, target, unit, why.clone()))?;
        let (subject, span) =
            (&unit.subject, debug_span!(target: "xp", "compile", subject = unit.subject, %target));
        let _span = Traced::new(span, format_args!("compile {subject}"));
        let (binary, _) = compiler.compile(compilation, &files)?;
        COMPILES.fetch_add(1, Relaxed);
        let label = Label::new(&files.mark(compiler.identity()), target, unit);
        Ok(encode(&label.encode(), &unit.source, &binary))
    };
    // Where an entry cannot be replaced, any compiler's work will do.
    let suits = |label: Label| match &compiler {
        Ok(compiler) if files.mark(compiler.identity()) == label.compiler => true,
        Ok(_) => cache().is_ok_and(Cache::is_read_only) && label.suits_driver(),
        Err(_) => label.suits_driver(),
    };
    let accept =
        |value: &[u8]| whole(value, unit).is_some() && Label::of_value(value).is_some_and(suits);
    let value = match unit.context.is_complete() {
        true => cache()?.get_or_make(key, accept, compile)?,
        false => compile()?,
    };
    Ok(decode(&value).expect("an accepted or new value is well formed").1)
}

/// Puts the source of a failed compilation where the user can read it.
pub(super) fn keep_source(key: &Key, source: &str) -> Option<PathBuf> {
    cache().ok()?.keep_note(key, source)
}

#[cfg(test)]
mod damaged;

#[test]
fn sizes_take_units() {
    let sizes = ["0", "4096", "500M", " 2 GiB", "8kb", "lots", "-1", "1.5G", "99999999999G"];
    let bytes = [0, 4096, 500 << 20, 2 << 30, 8 << 10].map(Some);
    assert_eq!(sizes.map(parse_size).as_slice(), [&bytes[..], &[None; 4]].concat());
}
