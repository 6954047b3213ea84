//! Reads the user's files without waiting for a pipe, or filling the memory from a device.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, FileTypeExt, OpenOptionsExt};
use std::path::Path;

use xp_device::limits::Limit;

use crate::{Error, Result, bail, error};

/// A regular file, open for reading.
pub(crate) struct UserFile<'a> {
    path: &'a Path,
    file: File,
    len: usize,
}

impl<'a> UserFile<'a> {
    pub(crate) fn open(path: &'a Path) -> Result<Self> {
        let cannot = |why| unreadable(path, why);
        // Merely opening a device can set it going.
        regular_len(path, &path.metadata().map_err(cannot)?)?;
        // Something else may have taken the file's place by now.
        let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path);
        let file = file.map_err(cannot)?;
        Ok(Self { path, len: regular_len(path, &file.metadata().map_err(cannot)?)?, file })
    }

    pub(crate) fn starts_with(&self, magic: &[u8]) -> bool {
        let mut start = vec![0; magic.len()];
        self.file.read_exact_at(&mut start, 0).is_ok() && start == magic
    }

    pub(crate) fn check(&self, limit: Limit) -> Result<()> {
        limit.check(self.path.display(), self.len)
    }

    pub(crate) fn read(self, limit: Limit) -> Result<Vec<u8>> {
        self.check(limit)?;
        let Self { path, file, len } = self;
        // A file can grow, and those in /proc all claim to be empty.
        let (mut bytes, mut start) = (Vec::with_capacity(len), file.take(limit.most as u64 + 1));
        start.read_to_end(&mut bytes).map_err(|why| unreadable(path, why))?;
        limit.check(format_args!("the start of {}", path.display()), bytes.len())?;
        Ok(bytes)
    }
}

pub(crate) fn unreadable(path: &Path, why: io::Error) -> Error {
    error!(Definition, "cannot read {}: {why}", path.display()).caused_by(why)
}

fn regular_len(path: &Path, metadata: &Metadata) -> Result<usize> {
    let kind = match metadata.file_type() {
        kind if kind.is_file() => return Ok(metadata.len().try_into().unwrap_or(usize::MAX)),
        kind if kind.is_dir() => "a directory",
        kind if kind.is_fifo() => "a pipe",
        kind if kind.is_socket() => "a socket",
        _ => "a device",
    };
    bail!(Definition, "cannot read {}: it is {kind}, and not a regular file", path.display())
}
