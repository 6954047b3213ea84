//! Entries may be code that gets run, so it matters who could have written them.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

/// Why this file or directory is not to be believed, if it is not.
pub(crate) fn objection(metadata: &Metadata) -> Option<&'static str> {
    // SAFETY: `geteuid` has no preconditions and cannot fail.
    let me = unsafe { libc::geteuid() };
    if metadata.mode() & 0o002 != 0 {
        Some("any user may write to it")
    } else if metadata.uid() != me && metadata.uid() != 0 {
        Some("it belongs to another user")
    } else {
        None
    }
}
