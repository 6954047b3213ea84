//! Where a save writes: into a new file that takes the old one's place once it is whole, or straight
//! into something that cannot be replaced, such as a pipe.

mod access;

use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};

use tempfile::TempPath;

/// Linux follows no more symbolic links than this in one path.
const MOST_LINKS: usize = 40;

const WAY_OUT: &str =
    "to overwrite it in place, open it and call `write_npy` or `NpzWriter::write`";

/// The open file that a save writes. If it is dropped before `commit`, an old file stays as it was.
pub(super) struct Destination {
    pub file: File,
    /// The temporary name of `file`, and the name that it is to take. It is `None` for a direct write.
    rename: Option<(TempPath, PathBuf)>,
}

impl Destination {
    pub fn open(path: &Path) -> io::Result<Self> {
        let target = follow_links(path)?;
        if is_descriptor(&target) {
            return Ok(Self { file: open_descriptor(&target)?, rename: None });
        }
        // Opening the old file changes nothing, and refuses one that is write-protected.
        match OpenOptions::new().write(true).open(path) {
            Ok(old) if old.metadata()?.is_file() => Self::beside(target, Some(&old)),
            Ok(pipe_or_device) => Ok(Self { file: pipe_or_device, rename: None }),
            Err(why) if why.kind() == io::ErrorKind::NotFound => Self::beside(target, None),
            Err(why) => Err(why),
        }
    }

    fn beside(target: PathBuf, old: Option<&File>) -> io::Result<Self> {
        let folder = target.parent().unwrap_or(&target);
        // This reports a missing folder as the system does. tempfile would add the temporary name.
        fs::metadata(folder)?;
        // A new file gets what the umask leaves. A replacement is private until it has the old one's mode.
        let mode = Permissions::from_mode(if old.is_some() { 0o600 } else { 0o666 });
        let mut builder = tempfile::Builder::new();
        let made = builder.prefix(".xp-partial-").permissions(mode).tempfile_in(folder);
        let (file, temporary) = match (made, old) {
            (Ok(made), _) => made.into_parts(),
            (Err(why), None) => return Err(why),
            (Err(why), Some(_)) => return Err(irreplaceable("be made in its folder", why.kind())),
        };
        if let Some(old) = old {
            access::copy(old, &file)?;
        }
        Ok(Self { file, rename: Some((temporary, target)) })
    }

    /// Whether what has been written can be changed by seeking back.
    pub fn can_seek(&self) -> bool {
        self.rename.is_some()
    }

    pub fn commit(self) -> io::Result<()> {
        let Some((temporary, target)) = self.rename else { return Ok(()) };
        // Otherwise a crash could keep the rename and lose the contents.
        self.file.sync_all()?;
        temporary.persist(target).map_err(|failure| irreplaceable("take its name", failure.error))
    }
}

/// The error for a file that cannot be replaced, because the new one cannot do `what`.
fn irreplaceable(what: &str, why: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!(
        "a save replaces it with a new file, which cannot {what}: {why}; {WAY_OUT}"
    ))
}

/// The name to which `path` leads through symbolic links. There need be no file of that name.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        let (Ok(next), Some(folder), Some(name)) =
            (fs::read_link(&path), path.parent(), path.file_name())
        else {
            break;
        };
        let folder = folder.canonicalize()?;
        if is_descriptor(&folder.join(name)) {
            return Ok(folder.join(name));
        }
        path = folder.join(next);
    }
    Ok(path)
}

/// Whether this is a link such as /proc/7/fd/1, to which /dev/stdout leads. It stands for an open file,
/// whose holder would never see a replacement.
fn is_descriptor(link: &Path) -> bool {
    link.starts_with("/proc") && link.parent().is_some_and(|folder| folder.ends_with("fd"))
}

fn open_descriptor(link: &Path) -> io::Result<File> {
    let own = fs::canonicalize("/proc/self/fd")?;
    // The standard streams are shared and not opened anew, so that all output to them stays in order.
    if link == own.join("1") {
        io::stdout().flush()?;
        io::stdout().as_fd().try_clone_to_owned().map(File::from)
    } else if link == own.join("2") {
        io::stderr().as_fd().try_clone_to_owned().map(File::from)
    } else {
        File::create(link)
    }
}
