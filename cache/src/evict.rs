//! Keeps the directory under its limit, least recently used first.
//!
//! Listing a large directory costs more than a compilation, so a tally file holds an upper bound
//! on the size, and the directory is listed only when that bound would pass the limit.

use std::fs;
use std::io;
use std::path::Path;

use crate::files;
use crate::lock::{self, Lock};

pub(crate) const TALLY: &str = "xp-size";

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
    files::sweep(dir)?;
    let mut files = files::list(dir)?;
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
