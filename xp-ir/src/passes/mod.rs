//! Passes. Each takes a function, and gives another that means the same.

mod contract;
mod flatten;
mod prune;

pub use contract::contract;
pub use flatten::flatten;
pub(crate) use prune::{prune, retain};

use crate::{Function, verify};

/// In a build with debug assertions, checks what a pass has made.
fn verified(function: Function) -> Function {
    debug_assert_eq!(verify(&function), Ok(()), "a pass has made this:\n{function}");
    function
}
