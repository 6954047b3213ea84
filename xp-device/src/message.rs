//! Pieces of the messages that users read.

use std::borrow::Borrow;
use std::fmt;
use std::io::Write;

/// Tells the user of something that is no error. Unlike `eprintln!` it survives a closed pipe.
pub fn warn(message: fmt::Arguments) {
    let _ = writeln!(std::io::stderr(), "xp: {message}");
}

/// `count` and `noun`, in the plural where needed.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The number of `names` with the `noun`, and then the names themselves: "2 inputs (x, y)".
pub fn listed(names: &[impl Borrow<str>], noun: &str) -> String {
    let count = counted(names.len(), noun);
    if names.is_empty() { count } else { format!("{count} ({})", names.join(", ")) }
}
