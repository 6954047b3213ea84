//! Locks that the operating system releases when their holder dies.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

pub(crate) const EXTENSION: &str = "lock";

/// A holder can be alive but stopped, in a debugger say. After this long, go on without the lock.
const PATIENCE: Duration = Duration::from_secs(60);

/// An exclusive lock on a file that exists only while somebody holds or awaits it.
pub(crate) struct Lock {
    file: File,
    path: PathBuf,
}

impl Lock {
    pub(crate) fn acquire(path: PathBuf) -> io::Result<Self> {
        Self::acquire_within(path, PATIENCE)
    }

    pub(crate) fn acquire_within(path: PathBuf, patience: Duration) -> io::Result<Self> {
        let start = Instant::now();
        loop {
            let file = File::options().append(true).create(true).open(&path)?;
            match file.try_lock() {
                Ok(()) => {
                    // The last holder may have removed the file between our open and our lock.
                    let held = file.metadata()?.ino();
                    if path.metadata().is_ok_and(|named| named.ino() == held) {
                        return Ok(Self { file, path });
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
        // Closing is not enough while a child, forked by another thread, shares the descriptor.
        let _ = self.file.unlock();
    }
}
