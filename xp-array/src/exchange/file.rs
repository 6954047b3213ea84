//! Opening files, and errors that name them.

use std::fmt::Display;
use std::fs::File;
use std::io;
use std::path::Path;

use xp_jit::{Error, ErrorKind, Result};

pub(super) fn failed(why: io::Error) -> Error {
    use io::ErrorKind::{InvalidData, InvalidInput, OutOfMemory, UnexpectedEof, Unsupported};
    let kind = match (why.kind(), why.raw_os_error()) {
        // This is how a decoder refuses its input.
        (InvalidData | InvalidInput | UnexpectedEof | Unsupported, None) => ErrorKind::Format,
        (OutOfMemory, _) => ErrorKind::OutOfMemory,
        _ => ErrorKind::Io,
    };
    Error::new(kind, why.to_string()).caused_by(why)
}

/// Starts the message with where the error arose.
pub(super) fn within(place: impl Display, why: Error) -> Error {
    why.restated(why.kind(), format!("{place}: {why}"))
}

/// The file, and its length unless it is a pipe or the like.
pub(super) fn open(path: &Path) -> Result<(File, Option<u64>)> {
    let file = File::open(path).map_err(failed)?;
    let metadata = file.metadata().map_err(failed)?;
    Ok((file, metadata.is_file().then_some(metadata.len())))
}
