//! Lets `&x[n]` give the address just past a checked array, as C++ allows for a plain one.
//!
//! An `operator[]` cannot tell that only the element's address is wanted. So the compiler is given
//! `&xp::up_to_end(x)[n]`, which for anything but a checked array means the same as before.

use super::Unit;
use super::lex::{self, Kind, Token};
use crate::kernel::observe::operand_ends;

/// Parts of the names of functions that use the element whose address they get.
const ACCESSORS: [&str; 9] =
    ["atomic", "__ld", "__st", "sincos", "frexp", "modf", "remquo", "memcpy", "memset"];

/// The unit with the end allowed wherever it takes an address, unless that changes nothing.
pub(super) fn allowed_in<'a>(unit: &Unit<'a>) -> Option<Unit<'a>> {
    let has_checked_arrays = ["CArray", "View"].iter().any(|name| unit.source.contains(name));
    let source = (unit.is_checked()? && has_checked_arrays).then(|| rewritten(&unit.source))??;
    Some(Unit { source, ..unit.clone() })
}

fn rewritten(source: &str) -> Option<String> {
    let tokens = lex::tokens(source);
    let (ends_an_operand, (closers, callees)) = (operand_ends(&tokens), brackets(&tokens));
    let text = |at: usize| tokens.get(at).map_or("", |token| token.text);
    let may_be_an_end = |&at: &usize| {
        let is_address = text(at) == "&" && !ends_an_operand[at - 1];
        let is_element = tokens[at + 1].kind == Kind::Word && text(at + 2) == "[";
        let after = closers[at + 2] + 1;
        // `&x[k].field` and its kin look into the element, and the loop's own `i` always names one.
        let is_whole = !["[", ".", "->", "("].contains(&text(after));
        let is_own = text(at + 3) == "i" && after == at + 5;
        let callee = callees[at].to_ascii_lowercase();
        let is_accessed = text(at - 1) == "*" || ACCESSORS.iter().any(|part| callee.contains(part));
        is_address && is_element && is_whole && !is_own && !is_accessed
    };
    let candidates = (1..tokens.len().saturating_sub(2)).filter(|&at| text(at) == "&");
    let (mut result, mut copied) = (String::new(), 0);
    for name in candidates.filter(may_be_an_end).map(|at| tokens[at + 1]) {
        result.extend([&source[copied..name.start], "xp::up_to_end(", name.text, ")"]);
        copied = name.end();
    }
    (copied > 0).then(|| result + &source[copied..])
}

/// For each token: the position of the bracket that closes it, if it opens one; and the name of the innermost
/// function whose arguments it stands among. A cast does not count as a function.
fn brackets<'a>(tokens: &[Token<'a>]) -> (Vec<usize>, Vec<&'a str>) {
    let (mut closers, mut callees) = (vec![tokens.len(); tokens.len()], Vec::new());
    let mut open = Vec::<(usize, &str)>::new();
    for (at, token) in tokens.iter().enumerate() {
        let outer = open.last().map_or("", |open| open.1);
        callees.push(outer);
        let name = at.checked_sub(1).map(|at| tokens[at]).filter(|name| name.kind == Kind::Word);
        match token.text {
            "(" => open.push((at, name.map_or(outer, |name| name.text))),
            "[" | "{" => open.push((at, "")),
            ")" | "]" | "}" => open.pop().into_iter().for_each(|(opener, _)| closers[opener] = at),
            _ => {}
        }
    }
    (closers, callees)
}

#[test]
fn only_an_address_that_may_be_an_end_is_rewritten() {
    let wanted = "p = f(&xp::up_to_end(x)[x.size()], (T*)&xp::up_to_end(y)[at[k]]);";
    assert_eq!(rewritten("p = f(&x[x.size()], (T*)&y[at[k]]);").as_deref(), Some(wanted));
    for kept in [
        "z = mask & x[k];",
        "atomicAdd(&y[k], 1);",
        "myAtomicMax((int*)(&y[k]), 1);",
        "z = *&x[k];",
        "p = &x[k].first;",
        "p = &y[i];",
        "// &x[k]",
    ] {
        assert_eq!(rewritten(kept), None, "{kept}");
    }
}
