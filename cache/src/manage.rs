//! Looking into the directory, and tidying it. Unlike a look-up, these report what goes wrong, and
//! none counts as a use of an entry.

use std::ffi::CString;
use std::fs;
use std::io::{self, ErrorKind, Read};
use std::os::unix::ffi::OsStrExt;

use crate::{Cache, Key, Stored, TEMPORARY_PREFIX, entry, evict, files};

impl Cache {
    /// The size that the directory is kept under, in bytes.
    pub fn limit(&self) -> u64 {
        self.limit
    }

    /// Whether the directory is there and takes no new entries. A mode that lets nobody write binds
    /// root too.
    pub fn is_read_only(&self) -> bool {
        let may_write = |path: CString| {
            // SAFETY: the path ends in a NUL, and outlives the call.
            unsafe {
                libc::faccessat(libc::AT_FDCWD, path.as_ptr(), libc::W_OK, libc::AT_EACCESS) == 0
            }
        };
        self.dir.metadata().is_ok_and(|metadata| {
            metadata.permissions().readonly()
                || !CString::new(self.dir.as_os_str().as_bytes()).is_ok_and(may_write)
        })
    }

    /// Whether new entries can be kept. To find out it creates the directory, and a file that it removes.
    pub fn can_store(&self) -> bool {
        let try_file = || tempfile::Builder::new().prefix(TEMPORARY_PREFIX).tempfile_in(&self.dir);
        self.prepare().and_then(|()| try_file()).is_ok()
    }

    /// The entries and notes, the most recently used first. A directory that has yet to be created
    /// has none.
    ///
    /// # Errors
    ///
    /// If the directory cannot be read.
    pub fn list(&self) -> io::Result<Vec<Stored>> {
        let mut files = match files::list(&self.dir) {
            Err(why) if why.kind() == ErrorKind::NotFound => Vec::new(),
            listed => listed?,
        };
        files.sort_by(|a, b| (b.used_at, &a.path).cmp(&(a.used_at, &b.path)));
        Ok(files)
    }

    /// The value under `key`. The directory itself is not [judged](Self::distrust).
    ///
    /// # Errors
    ///
    /// Of the kind `InvalidData` if the entry is damaged or of another format; of some other kind if it
    /// is absent, cannot be read, or could have been written by somebody else.
    pub fn inspect(&self, key: &Key) -> io::Result<Vec<u8>> {
        self.read(key).map(|(_, value)| value)
    }

    /// The first `len` bytes of that value, unchecked, without the cost of reading it all.
    ///
    /// # Errors
    ///
    /// As for [`inspect`](Self::inspect), but most damage goes unnoticed.
    pub fn peek(&self, key: &Key, len: usize) -> io::Result<Vec<u8>> {
        let mut head = Vec::new();
        self.open(key)?
            .take(len.saturating_add(entry::HEADER_LEN) as u64)
            .read_to_end(&mut head)?;
        let value = head.get(entry::HEADER_LEN..).filter(|_| head.starts_with(entry::MAGIC));
        value.map(Vec::from).ok_or_else(crate::damaged)
    }

    /// Removes some files of the [`list`](Self::list), and whatever crashes have left.
    ///
    /// # Errors
    ///
    /// If one cannot be removed. None is if the directory is read-only, or if nothing shows it to be a
    /// cache: other programs name their files after hashes too.
    pub fn remove<'a>(&self, doomed: impl IntoIterator<Item = &'a Stored>) -> io::Result<()> {
        let mut doomed = doomed.into_iter().peekable();
        let has_entry = |files: Vec<Stored>| files.iter().any(|one| self.peek(&one.key, 0).is_ok());
        let objection = if self.is_read_only() {
            Some("it is read-only")
        } else if !self.dir.join(evict::TALLY).is_file() && !has_entry(self.list()?) {
            Some("nothing in it shows it to be a cache of xp's")
        } else {
            None
        };
        if let Some(why) = objection {
            return doomed.peek().map_or(Ok(()), |_| Err(io::Error::other(why)));
        }
        // The tally stays an upper bound.
        doomed.try_for_each(|file| match fs::remove_file(&file.path) {
            Err(why) if why.kind() == ErrorKind::NotFound => Ok(()),
            outcome => outcome,
        })?;
        files::sweep(&self.dir)
    }
}
