//! Keeps the directory under its limit, least recently used first.
//!
//! Listing a large directory costs more than a compilation, so a tally file holds an upper bound
//! on the size, and the directory is listed only when that bound would pass the limit.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::lock::{self, Lock};
use crate::{ENTRY, Key, NOTE, TEMPORARY_PREFIX};

const TALLY: &str = "xp-size";

/// A temporary file of this age was left by a process that crashed.
const ABANDONED: Duration = Duration::from_secs(3600);

/// Counts `incoming` bytes in, evicting as needed. The new file is to appear while the returned
/// lock is held, or a peer's listing would miss it. A crash before then only overestimates.
pub(crate) fn make_room(dir: &Path, incoming: u64, limit: u64) -> io::Result<Option<Lock>> {
    let room = limit.checked_sub(incoming).ok_or(io::ErrorKind::FileTooLarge)?;
    let tally = dir.join(TALLY);
    // On a file system without locks the tally may drift; the cache is still worth having.
    let lock = Lock::acquire(tally.with_extension(lock::EXTENSION)).ok();
    // The newline marks a tally that was written whole.
    let counted = fs::read_to_string(&tally)
        .ok()
        .and_then(|text| text.strip_suffix('\n')?.parse::<u64>().ok());
    let used = match counted {
        Some(used) if used <= room => used,
        _ => shrink(dir, room)?,
    };
    fs::write(&tally, format!("{}\n", used + incoming))?;
    Ok(lock)
}

/// Evicts until at most `room` bytes remain, and returns how many do.
fn shrink(dir: &Path, room: u64) -> io::Result<u64> {
    let mut files = list(dir)?;
    let mut used: u64 = files.iter().map(|file| file.len).sum();
    // Leave slack, so that the next few entries need no listing.
    let goal = room - room / 10;
    files.sort_by_key(|file| file.used_at);
    for file in files {
        if used <= goal {
            break;
        }
        if fs::remove_file(&file.path).is_ok() || !file.path.exists() {
            used -= file.len;
        }
    }
    Ok(used)
}

struct Stored {
    path: PathBuf,
    len: u64,
    used_at: SystemTime,
}

/// Lists entries and notes, and clears away what crashes left. Other people's files are let be.
fn list(dir: &Path) -> io::Result<Vec<Stored>> {
    let mut files = Vec::new();
    for item in fs::read_dir(dir)?.flatten() {
        // A peer may delete the file in mid-scan.
        let Ok(metadata) = item.metadata() else { continue };
        let (path, used_at) = (item.path(), metadata.modified()?);
        let name = item.file_name();
        let name = name.to_string_lossy();
        match name.split_once('.').filter(|(stem, _)| Key::is_spelling(stem)) {
            Some((_, ENTRY | NOTE)) => files.push(Stored { path, len: metadata.len(), used_at }),
            // Taking a lock that nobody holds, and letting go, removes its file.
            Some((_, lock::EXTENSION)) => drop(Lock::acquire_within(path, Duration::ZERO)),
            _ if name.starts_with(TEMPORARY_PREFIX)
                && used_at.elapsed().is_ok_and(|age| age > ABANDONED) =>
            {
                let _ = fs::remove_file(path);
            }
            _ => {}
        }
    }
    Ok(files)
}
