//! Opening and replacing files, and errors that name them.

use std::fmt::Display;
use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};

use tempfile::TempPath;
use xp_jit::{Error, ErrorKind, Result};

pub(super) fn failed(why: io::Error) -> Error {
    use io::ErrorKind::{InvalidData, InvalidInput, OutOfMemory, UnexpectedEof, Unsupported};
    let kind = match (why.kind(), why.raw_os_error()) {
        // This is how a decoder refuses its input.
        (InvalidData | InvalidInput | UnexpectedEof | Unsupported, None) => ErrorKind::Format,
        (OutOfMemory, _) => ErrorKind::OutOfMemory,
        _ => ErrorKind::Io,
    };
    Error::new(kind, why.to_string())
}

/// Starts the message with where the error arose.
pub(super) fn within(place: impl Display, why: Error) -> Error {
    Error::new(why.kind(), format!("{place}: {why}"))
}

/// The file, and its length unless it is a pipe or the like.
pub(super) fn open(path: &Path) -> Result<(File, Option<u64>)> {
    let file = File::open(path).map_err(failed)?;
    let metadata = file.metadata().map_err(failed)?;
    Ok((file, metadata.is_file().then_some(metadata.len())))
}

/// New contents for a path. They take the place of the old only once they are whole.
pub(super) struct Replacement {
    pub file: File,
    /// Where it is written, and where it belongs. A pipe or a device is written directly.
    rename: Option<(TempPath, PathBuf)>,
}

impl Replacement {
    pub fn begin(path: &Path) -> io::Result<Self> {
        // Opening the old file changes nothing, and refuses one that is write-protected.
        let (target, permissions) = match OpenOptions::new().write(true).open(path) {
            Ok(file) => match file.metadata()? {
                // A link stays a link.
                old if old.is_file() => (fs::canonicalize(path)?, Some(old.permissions())),
                _ => return Ok(Self { file, rename: None }),
            },
            Err(why) if why.kind() == io::ErrorKind::NotFound => (path::absolute(path)?, None),
            Err(why) => return Err(why),
        };
        // The umask applies to this mode, as it does for any new file.
        let mode = permissions.clone().unwrap_or(fs::Permissions::from_mode(0o666));
        let folder = target.parent().unwrap_or(&target);
        // tempfile would add the temporary's name to the message.
        fs::metadata(folder)?;
        let temporary = tempfile::Builder::new().permissions(mode).tempfile_in(folder)?;
        let (file, temporary) = temporary.into_parts();
        if let Some(permissions) = permissions {
            file.set_permissions(permissions)?;
        }
        Ok(Self { file, rename: Some((temporary, target)) })
    }

    pub fn commit(self) -> io::Result<()> {
        let Some((temporary, target)) = self.rename else { return Ok(()) };
        // Otherwise a crash could keep the rename and lose the contents.
        self.file.sync_all()?;
        Ok(temporary.persist(target)?)
    }
}
