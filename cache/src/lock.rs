//! Locks that the operating system releases when their holder dies.

use std::fs::{self, File, TryLockError};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{io, ptr, thread};

pub(crate) const EXTENSION: &str = "lock";

/// A holder can be alive but stopped, in a debugger say. After this long, go on without the lock.
const PATIENCE: Duration = Duration::from_secs(60);

/// An exclusive lock on a file that exists only while somebody holds or awaits it.
pub(crate) struct Lock {
    holder: Holder,
    path: PathBuf,
}

/// What keeps the locked file open.
///
/// A forked child inherits a descriptor, and would keep the lock after its parent has ended. A mapping
/// keeps the file open as well, and can be withheld from children.
enum Holder {
    Mapping(*mut libc::c_void),
    /// Where the file system has no mappings.
    Descriptor(File),
}

impl Holder {
    fn of(file: File) -> Self {
        let (protection, flags) = (libc::PROT_NONE, libc::MAP_PRIVATE);
        // SAFETY: the mapping is a new one, which nothing reads or writes.
        unsafe {
            let page = libc::mmap(ptr::null_mut(), 1, protection, flags, file.as_raw_fd(), 0);
            if page == libc::MAP_FAILED {
                return Self::Descriptor(file);
            }
            libc::madvise(page, 1, libc::MADV_DONTFORK);
            Self::Mapping(page)
        }
    }
}

impl Lock {
    pub(crate) fn acquire(path: PathBuf) -> io::Result<Self> {
        Self::acquire_within(path, PATIENCE)
    }

    pub(crate) fn acquire_within(path: PathBuf, patience: Duration) -> io::Result<Self> {
        let start = Instant::now();
        loop {
            let file = File::options().read(true).append(true).create(true).open(&path)?;
            match file.try_lock() {
                Ok(()) => {
                    // The last holder may have removed the file between our open and our lock.
                    let held = file.metadata()?.ino();
                    if path.metadata().is_ok_and(|named| named.ino() == held) {
                        return Ok(Self { holder: Holder::of(file), path });
                    }
                }
                Err(TryLockError::WouldBlock) => {}
                Err(TryLockError::Error(error)) => return Err(error),
            }
            let waited = start.elapsed();
            if waited >= patience {
                return Err(io::ErrorKind::TimedOut.into());
            }
            thread::sleep(
                (waited / 8).clamp(Duration::from_micros(100), Duration::from_millis(20)),
            );
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
        match &self.holder {
            // SAFETY: the page is this lock's own.
            Holder::Mapping(page) => _ = unsafe { libc::munmap(*page, 1) },
            // Closing is not enough while a child, forked by another thread, shares the descriptor.
            Holder::Descriptor(file) => _ = file.unlock(),
        }
    }
}
