//! Binaries in the disk cache.
//!
//! An entry's value is the compiler's identity, the source and the binary. The first two each end
//! in a NUL.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use xp_cache::{Cache, Key};

use super::{Unit, find_compiler, variable};
use crate::device::Target;
use crate::{Result, error};

/// Part of every key, so that entries of another format are never looked at.
pub(super) const FORMAT: &str = "xp kernel 1";
const DEFAULT_LIMIT: u64 = 1 << 30;

static CACHE: OnceLock<Result<Cache>> = OnceLock::new();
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

fn cache() -> Result<&'static Cache> {
    CACHE.get_or_init(open).as_ref().map_err(Clone::clone)
}

fn open() -> Result<Cache> {
    let limit = variable("XP_CACHE_LIMIT").map_or(Ok(DEFAULT_LIMIT), |text| {
        let text: &OsStr = &text;
        text.to_str().and_then(parse_size).ok_or_else(|| {
            error!(Environment, "XP_CACHE_LIMIT is {text:?}; give a size such as 500M or 2G")
        })
    })?;
    let dir = variable("XP_CACHE_DIR").map(PathBuf::from).or_else(|| Cache::user_dir("xp"));
    let dir = dir.unwrap_or_else(|| std::env::temp_dir().join("xp-cache"));
    // The process may change its working directory later.
    let cache = Cache::new(std::path::absolute(&dir).unwrap_or(dir), limit);
    if let Some(why) = cache.distrust() {
        eprintln!("xp: not using the kernel cache {}, since {why}", cache.dir().display());
    }
    Ok(cache)
}

fn parse_size(text: &str) -> Option<u64> {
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

/// The compiler's identity and the binary.
fn split(value: &[u8]) -> Option<(&[u8], &[u8])> {
    let mut parts = value.splitn(3, |&byte| byte == 0);
    Some((parts.next()?, parts.nth(1)?))
}

pub(super) fn get_or_compile(key: &Key, target: Target, unit: &Unit) -> Result<Vec<u8>> {
    let compiler = find_compiler(target);
    let compile = || {
        let compiler = compiler.as_ref().map_err(Clone::clone)?;
        let binary = compiler.compile(target, unit)?;
        COMPILES.fetch_add(1, Relaxed);
        Ok([compiler.identity().as_bytes(), unit.source.as_bytes(), &binary].join(&0))
    };
    // Where no compiler is installed, any compiler's work will do.
    let accept = |value: &[u8]| {
        split(value).is_some_and(|(made_by, _)| {
            compiler.as_ref().map_or(true, |compiler| compiler.identity().as_bytes() == made_by)
        })
    };
    let value = match unit.context.is_complete() {
        true => cache()?.get_or_make(key, accept, compile)?,
        false => compile()?,
    };
    Ok(split(&value).expect("an accepted or new value has three parts").1.to_vec())
}

/// Puts the source of a failed compilation where the user can read it.
pub(super) fn keep_source(key: &Key, source: &str) -> Option<PathBuf> {
    cache().ok()?.keep_note(key, source)
}

#[test]
fn sizes_take_units() {
    let sizes = ["0", "4096", "500M", " 2 GiB", "8kb", "lots", "-1", "1.5G", "99999999999G"];
    let bytes = [0, 4096, 500 << 20, 2 << 30, 8 << 10].map(Some);
    assert_eq!(sizes.map(parse_size).as_slice(), [&bytes[..], &[None; 4]].concat());
}
