//! Tells the cache's own files from whatever else is in the directory.

use std::fs::{self, DirEntry};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::lock::{self, Lock};
use crate::{COPY_PREFIX, ENTRY, Key, NOTE, TEMPORARY_PREFIX};

/// A temporary file of this age was left by a process that crashed.
const ABANDONED: Duration = Duration::from_secs(3600);

/// The file of an entry or of a note.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stored {
    /// What it is stored under.
    pub key: Key,
    /// Whether it is a [note](crate::Cache::keep_note) or a [copy](crate::Cache::keep_copy), and so no entry.
    pub is_note: bool,
    /// Where it is.
    pub path: PathBuf,
    /// In bytes.
    pub len: u64,
    /// When it was written, or last hit.
    pub used_at: SystemTime,
}

/// The key in a file's name, and the extension.
fn parse(item: &DirEntry) -> Option<(Key, String)> {
    let name = item.file_name();
    let (stem, extension) = name.to_str()?.split_once('.')?;
    Some((Key::from_spelling(stem)?, extension.into()))
}

/// The entries and notes, in no order.
pub(crate) fn list(dir: &Path) -> io::Result<Vec<Stored>> {
    let stored = |item: DirEntry| {
        let (key, extension) = parse(&item)?;
        let is_note = extension == NOTE || extension.starts_with(COPY_PREFIX);
        if !is_note && extension != ENTRY {
            return None;
        }
        // A peer may delete the file in mid-scan.
        let metadata = item.metadata().ok().filter(|metadata| !metadata.is_dir())?;
        let (len, used_at) = (metadata.len(), metadata.modified().ok()?);
        Some(Stored { key, is_note, path: item.path(), len, used_at })
    };
    Ok(fs::read_dir(dir)?.flatten().filter_map(stored).collect())
}

/// Clears away what crashes left.
pub(crate) fn sweep(dir: &Path) -> io::Result<()> {
    for item in fs::read_dir(dir)?.flatten() {
        let age = || item.metadata().ok()?.modified().ok()?.elapsed().ok();
        if parse(&item).is_some_and(|name| name.1 == lock::EXTENSION) {
            // Taking a lock that nobody holds, and letting go, removes its file.
            drop(Lock::acquire_within(item.path(), Duration::ZERO));
        } else if item.file_name().to_string_lossy().starts_with(TEMPORARY_PREFIX)
            && age().is_some_and(|age| age > ABANDONED)
        {
            let _ = fs::remove_file(item.path());
        }
    }
    Ok(())
}
