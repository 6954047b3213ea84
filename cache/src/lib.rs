//! A content-addressed store of bytes on disk, shared safely by threads and processes.
//!
//! The store never fails its caller: whatever goes wrong with the directory, the value is made
//! afresh and only time is lost.
//!
//! ```
//! use xp_cache::{Cache, Key};
//!
//! let dir = tempfile::tempdir()?;
//! let cache = Cache::new(dir.path(), 1 << 20);
//! let key = Key::of(["square", "12"]);
//! for _ in 0..2 {
//!     let value = cache.get_or_make(&key, |_| true, || Ok::<_, std::io::Error>(vec![144]))?;
//!     assert_eq!(value, [144]);
//! }
//! assert_eq!((cache.stats().hits, cache.stats().made), (1, 1));
//! # Ok::<(), std::io::Error>(())
//! ```

mod entry;
mod evict;
mod files;
mod key;
mod lock;
mod manage;
mod trust;

use std::fs::{DirBuilder, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::SystemTime;

pub use files::Stored;
pub use key::Key;
use lock::Lock;

const ENTRY: &str = "entry";
const NOTE: &str = "txt";
/// The extension of a copy is this, and then the name that it was given.
const COPY_PREFIX: &str = "copy-";
const TEMPORARY_PREFIX: &str = ".xp-tmp-";
/// A file of this size is read whatever the limit, since a cache with another may have written it.
const ALWAYS_READ: u64 = 1 << 30;

/// A directory of entries, capped in size.
#[derive(Debug)]
pub struct Cache {
    dir: PathBuf,
    limit: u64,
    hits: AtomicU64,
    misses: AtomicU64,
    made: AtomicU64,
}

/// What one [`Cache`] value has done so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Look-ups that found a usable entry at once.
    pub hits: u64,
    /// Look-ups that did not.
    pub misses: u64,
    /// Values made here. A miss makes none if it fails, or if another process makes the value.
    pub made: u64,
}

impl Cache {
    /// A cache of at most `limit` bytes in `dir`, which is created, private, when first written.
    pub fn new(dir: impl Into<PathBuf>, limit: u64) -> Self {
        Self { dir: dir.into(), limit, hits: 0.into(), misses: 0.into(), made: 0.into() }
    }

    /// Where this user's cache called `name` belongs, if the user has a home.
    pub fn user_dir(name: &str) -> Option<PathBuf> {
        Some(dirs::cache_dir()?.join(name))
    }

    /// The directory.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// The counts so far.
    pub fn stats(&self) -> Stats {
        Stats {
            hits: self.hits.load(Relaxed),
            misses: self.misses.load(Relaxed),
            made: self.made.load(Relaxed),
        }
    }

    /// Why the directory is neither read nor written, if somebody else could plant entries in it.
    pub fn distrust(&self) -> Option<&'static str> {
        trust::objection(&self.dir.metadata().ok()?)
    }

    /// The value stored under `key` if it is whole and `accept` takes it; otherwise that of `make`,
    /// which is then stored. Of all threads and processes that ask at once, one runs `make`.
    ///
    /// # Errors
    ///
    /// Only those of `make`. They are not stored.
    pub fn get_or_make<E>(
        &self,
        key: &Key,
        accept: impl Fn(&[u8]) -> bool,
        make: impl FnOnce() -> Result<Vec<u8>, E>,
    ) -> Result<Vec<u8>, E> {
        let look = || self.hit(key).filter(|value| accept(value));
        if let Some(value) = look() {
            self.hits.fetch_add(1, Relaxed);
            return Ok(value);
        }
        self.misses.fetch_add(1, Relaxed);
        let _turn = self.prepare().and_then(|()| Lock::acquire(self.path(key, lock::EXTENSION)));
        if let Some(value) = look() {
            return Ok(value);
        }
        let value = make()?;
        self.made.fetch_add(1, Relaxed);
        let _ = self.write(&self.path(key, ENTRY), &entry::seal(key, &value));
        Ok(value)
    }

    /// Keeps `text` as a plain file for people to read, and returns its path. The file counts
    /// towards the limit and is evicted like an entry.
    pub fn keep_note(&self, key: &Key, text: &str) -> Option<PathBuf> {
        let path = self.path(key, NOTE);
        self.write(&path, text.as_bytes()).ok().map(|()| path)
    }

    /// The path of a note with this text, for tools that open it. The file's name ends as `name` does.
    /// A copy that is there already counts as used.
    ///
    /// # Errors
    ///
    /// If it is not there, and cannot be written.
    pub fn keep_copy(&self, name: &str, text: &str) -> io::Result<PathBuf> {
        let is_plain = |c: &char| c.is_ascii_alphanumeric() || "._".contains(*c);
        let ending: Vec<_> = name.chars().rev().take_while(is_plain).take(100).collect();
        let extension = format!("{COPY_PREFIX}{}", ending.into_iter().rev().collect::<String>());
        let path = self.path(&Key::of([name, text]), &extension);
        if path.metadata().is_ok_and(|found| found.is_file() && found.len() == text.len() as u64) {
            let _ = File::open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        } else {
            self.write(&path, text.as_bytes())?;
        }
        Ok(path)
    }

    fn path(&self, key: &Key, extension: &str) -> PathBuf {
        self.dir.join(format!("{key}.{extension}"))
    }

    fn hit(&self, key: &Key) -> Option<Vec<u8>> {
        if self.distrust().is_some() {
            return None;
        }
        let (file, value) = self.read(key).ok()?;
        // Eviction goes by this time; access times are often switched off.
        let _ = file.set_modified(SystemTime::now());
        Some(value)
    }

    fn read(&self, key: &Key) -> io::Result<(File, Vec<u8>)> {
        let (mut file, mut bytes) = (self.open(key)?, Vec::new());
        file.read_to_end(&mut bytes)?;
        Ok((file, entry::open(key, bytes).ok_or_else(damaged)?))
    }

    fn open(&self, key: &Key) -> io::Result<File> {
        // Without O_NONBLOCK, a pipe under an entry's name would hang the open.
        let mut options = File::options();
        options.read(true).custom_flags(libc::O_NONBLOCK);
        let file = options.open(self.path(key, ENTRY))?;
        // Judging the open file, too, defeats a directory swapped in after its own check.
        let metadata = file.metadata()?;
        if metadata.len() > self.limit.max(ALWAYS_READ) {
            return Err(damaged());
        }
        let objection =
            if metadata.is_file() { trust::objection(&metadata) } else { Some("it is no file") };
        objection.map_or(Ok(file), |why| Err(io::Error::other(why)))
    }

    fn prepare(&self) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.dir)?;
        if self.is_read_only() {
            return Err(io::ErrorKind::ReadOnlyFilesystem.into());
        }
        self.distrust().map_or(Ok(()), |why| Err(io::Error::other(why)))
    }

    /// There is no fsync: after a power cut the checksum exposes what did not reach the disk.
    fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        self.prepare()?;
        let mut file = tempfile::Builder::new().prefix(TEMPORARY_PREFIX).tempfile_in(&self.dir)?;
        file.write_all(bytes)?;
        // The directory keeps entries private; readable files can be copied for other users.
        file.as_file().set_permissions(Permissions::from_mode(0o644))?;
        // The kernel's own stamps are coarser than the clock that hits use, and could lag behind.
        file.as_file().set_modified(SystemTime::now())?;
        let _room = evict::make_room(&self.dir, bytes.len() as u64, self.limit)?;
        file.persist(path)?;
        Ok(())
    }
}

fn damaged() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "it is damaged, or of another format")
}
