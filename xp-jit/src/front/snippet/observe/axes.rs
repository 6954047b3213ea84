//! Finds the rank that a snippet counts on, where it keeps `_ind.get()` or an array's `shape()` as a pointer.
//!
//! Those lists have an entry for each axis that is left after merging. An axis that is looked up on the spot is
//! checked as the kernel runs (compile/checks.rs). One that is looked up through a pointer cannot be.

use std::collections::HashSet;

use crate::compile::lex::{Kind, Token};

/// The least rank that the pointers to the lists of `object` need. `None` means that this cannot be told, so
/// the snippet is taken to count on the axes that it was given. One that asks for the merged rank needs none.
pub(super) fn assumed_rank(tokens: &[Token], object: &str) -> Option<usize> {
    let text = |at: usize| tokens.get(at).map_or("", |token| token.text);
    let before = |at: usize, distance: usize| text(at.wrapping_sub(distance));
    let has_its_rank =
        |name: &str| name == object || name.ends_with("_ind") || name.starts_with("_raw_");
    if (0..tokens.len()).any(|at| text(at) == "ndim" && has_its_rank(before(at, 2))) {
        return Some(0);
    }
    // As in `x[coordinates]`, where the ranks have to agree.
    let is_subscript = |first: usize, last: usize| before(first, 1) == "[" && text(last + 1) == "]";
    // The variables that have been given such a pointer so far.
    let (mut holders, mut rank) = (HashSet::new(), 0);
    for (at, token) in tokens.iter().enumerate() {
        let call = [1, 2, 3, 4].map(|distance| text(at + distance));
        match token.text {
            name if name == object
                && matches!(call, [".", "get" | "shape" | "strides", "(", ")"]) =>
            {
                let holder =
                    tokens[..at].iter().rev().nth(1).filter(|name| name.kind == Kind::Word);
                match (holder, before(at, 1), text(at + 5)) {
                    (_, _, "[") => {}
                    (Some(holder), "=", ";") => _ = holders.insert(holder.text),
                    _ if is_subscript(at, at + 4) => {}
                    _ => return None,
                }
            }
            name if holders.contains(name) && call[0] != "=" && !is_subscript(at, at) => {
                let ["[", axis, "]", _] = call else { return None };
                rank = axis.parse::<usize>().ok()?.saturating_add(1).max(rank);
            }
            _ => {}
        }
    }
    Some(rank)
}
