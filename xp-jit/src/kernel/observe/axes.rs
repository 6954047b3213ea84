//! Finds how a snippet looks up an axis: in `_ind.get()`, `x.shape()` and `x.strides()`.
//!
//! These are plain pointers in CuPy, and a snippet may use them as such. Where it only ever indexes them on the
//! spot, they can be given a type that checks the axis instead.

use crate::compile::lex::{Kind, Token};

/// Whether the snippet calls some of these methods, and only ever to index the result.
pub(super) fn only_indexes(tokens: &[Token], methods: &[&str]) -> bool {
    let mut uses = calls(tokens, methods).peekable();
    uses.peek().is_some() && uses.all(|at| text(tokens, at + 3) == "[" || is_subscript(tokens, at))
}

/// The rank that the snippet takes `indexer` to have at least, where it keeps the coordinates as a pointer and
/// never asks for `ndim`. `None` stands for a rank that cannot be told: the snippet counts on the axes that it
/// was given.
pub(super) fn assumed_rank(tokens: &[Token], indexer: &str) -> Option<usize> {
    if only_indexes(tokens, &["get"]) || tokens.iter().any(|token| token.text == "ndim") {
        return Some(0);
    }
    let text = |at: usize| text(tokens, at);
    // The rank that is needed by what ends at this position, if a literal index follows.
    let needed = |at: usize| {
        let axis = text(at + 2).parse::<usize>().ok()?;
        (text(at + 1) == "[" && text(at + 3) == "]").then(|| axis.saturating_add(1))
    };
    let mut holders = Vec::new();
    let mut rank = 0;
    for at in calls(tokens, &["get"]).filter(|&at| at >= 2 && text(at - 2) == indexer) {
        if at >= 4
            && text(at - 3) == "="
            && tokens[at - 4].kind == Kind::Word
            && text(at + 3) == ";"
        {
            holders.push(text(at - 4));
        } else if !is_subscript(tokens, at) {
            rank = rank.max(needed(at + 2)?);
        }
    }
    holders.sort_unstable();
    let holds = |&at: &usize| holders.binary_search(&text(at)).is_ok() && text(at + 1) != "=";
    let is_passed_whole = |at: usize| at > 0 && text(at - 1) == "[" && text(at + 1) == "]";
    let mut reads = (0..tokens.len()).filter(holds).filter(|&at| !is_passed_whole(at));
    reads.try_fold(rank, |rank, at| Some(rank.max(needed(at)?)))
}

fn text<'a>(tokens: &[Token<'a>], at: usize) -> &'a str {
    tokens.get(at).map_or("", |token| token.text)
}

/// The positions of the names in calls such as `.get()`.
fn calls<'a>(tokens: &'a [Token], methods: &'a [&str]) -> impl Iterator<Item = usize> + 'a {
    (1..tokens.len()).filter(move |&at| {
        methods.contains(&tokens[at].text)
            && [".", "->"].contains(&tokens[at - 1].text)
            && [text(tokens, at + 1), text(tokens, at + 2)] == ["(", ")"]
    })
}

/// Whether the call at this position is all of a subscript, as in `x[_ind.get()]`.
fn is_subscript(tokens: &[Token], at: usize) -> bool {
    at >= 3 && text(tokens, at - 3) == "[" && text(tokens, at + 3) == "]"
}
