//! The two checks that an array's type cannot make by itself.
//!
//! - `&x[n]` may be the address just past the array, but `operator[]` cannot tell that only an address is wanted.
//! - `x.shape()[k]`, `x.strides()[k]` and `_ind.get()[k]` need their axis checked, but as in CuPy these methods
//!   give plain pointers, which code may keep.
//!
//! So in those places the compiler is given `xp::checked(x)` for `x`. That is in include/xp/guard.cuh, and for
//! anything but a checked array or indexer it changes nothing.

use super::lex::{self, Kind, Token};
use super::{Exports, Unit};
use crate::kernel::observe::operand_ends;

/// Parts of the names of functions that use the element whose address they get.
const ACCESSORS: [&str; 9] =
    ["atomic", "__ld", "__st", "sincos", "frexp", "modf", "remquo", "memcpy", "memset"];

/// The unit with those checks, unless it has no place for any.
pub(super) fn added_to<'a>(unit: &Unit<'a>) -> Option<Unit<'a>> {
    let has_arrays = ["CArray", "CIndexer", "View"].iter().any(|name| unit.source.contains(name));
    let is_snippet = matches!(unit.exports, Exports::Kernel(_));
    let source =
        (unit.is_checked()? && has_arrays).then(|| rewritten(&unit.source, is_snippet))??;
    Some(Unit { source, ..unit.clone() })
}

fn rewritten(source: &str, is_snippet: bool) -> Option<String> {
    let code = Code::new(source);
    let wants_check = |&at: &usize| {
        let is_member = [".", "->", "::"].contains(&code.before(at, 1));
        code.tokens[at].kind == Kind::Word
            && !is_member
            && (code.looks_up_an_axis(at) || code.may_take_the_end(at, is_snippet))
    };
    let (mut result, mut copied) = (String::new(), 0);
    for name in (0..code.tokens.len()).filter(wants_check).map(|at| code.tokens[at]) {
        result.extend([&source[copied..name.start], "xp::checked(", name.text, ")"]);
        copied = name.end();
    }
    (copied > 0).then(|| result + &source[copied..])
}

/// Tokens, with a list of each of these for all of them.
struct Code<'a> {
    tokens: Vec<Token<'a>>,
    ends_an_operand: Vec<bool>,
    /// The position of the bracket that goes with it, if it is one.
    partner: Vec<usize>,
    /// The name of the innermost function whose arguments it stands among. A cast does not count as one.
    callee: Vec<&'a str>,
}

impl<'a> Code<'a> {
    fn new(source: &'a str) -> Self {
        let tokens = lex::tokens(source);
        let (mut partner, mut callee) = ((0..tokens.len()).collect::<Vec<_>>(), Vec::new());
        let mut open = Vec::<(usize, &str)>::new();
        for (at, token) in tokens.iter().enumerate() {
            let outer = open.last().map_or("", |open| open.1);
            callee.push(outer);
            let name = tokens[..at].last().filter(|name| name.kind == Kind::Word);
            match token.text {
                "(" => open.push((at, name.map_or(outer, |name| name.text))),
                "[" | "{" => open.push((at, "")),
                ")" | "]" | "}" => open.pop().iter().for_each(|open| partner.swap(open.0, at)),
                _ => {}
            }
        }
        Self { ends_an_operand: operand_ends(&tokens), tokens, partner, callee }
    }

    fn text(&self, at: usize) -> &'a str {
        self.tokens.get(at).map_or("", |token| token.text)
    }

    fn before(&self, at: usize, distance: usize) -> &'a str {
        self.text(at.wrapping_sub(distance))
    }

    /// Whether the name at this position begins something like `x.shape()[`.
    fn looks_up_an_axis(&self, at: usize) -> bool {
        matches!(
            [1, 2, 3, 4, 5].map(|distance| self.text(at + distance)),
            [".", "get" | "shape" | "strides", "(", ")", "["]
        )
    }

    /// Whether the name at this position is the `x` of `&x[n]` or `&(x[n])`, and the element is not used there.
    fn may_take_the_end(&self, at: usize, is_snippet: bool) -> bool {
        let parentheses = usize::from(self.before(at, 1) == "(");
        if self.text(at + 1) != "[" || self.before(at, parentheses + 1) != "&" {
            return false;
        }
        let (ampersand, after) = (at - parentheses - 1, self.partner[at + 1] + 1);
        let is_unary = ampersand == 0 || !self.ends_an_operand[ampersand - 1];
        // `&x[k].field` and its kin look into the element, and a snippet's own `i` always names one.
        let looks_inside = |at| ["[", ".", "->", "("].contains(&self.text(at));
        let is_own = is_snippet && self.text(at + 2) == "i" && after == at + 4;
        let callee = self.callee[ampersand].to_ascii_lowercase();
        let is_used = looks_inside(after)
            || looks_inside(after + parentheses)
            || ACCESSORS.iter().any(|part| callee.contains(part))
            || self.is_dereferenced(ampersand);
        is_unary && !is_own && !is_used
    }

    /// Whether a `*` stands before the address that begins here, apart from parentheses and casts.
    fn is_dereferenced(&self, mut at: usize) -> bool {
        /// No type in a cast has more tokens.
        const LONGEST_TYPE: usize = 32;
        loop {
            let is_cast = |&distance: &usize| self.before(at, distance).ends_with("_cast");
            at = match [self.before(at, 2), self.before(at, 1)] {
                [_, "("] => at - 1,
                ["*", ")"] => self.partner[at - 1],
                ["*", ">"] => at - (2..LONGEST_TYPE).find(is_cast).unwrap_or(at),
                [_, last] => return last == "*",
            };
        }
    }
}

#[test]
fn only_an_axis_or_an_address_that_may_be_an_end_is_checked() {
    for wanted in [
        "p = f(&CHECKED(x)[x.size()], (T*)&CHECKED(y)[at[k]], &(CHECKED(z)[n]));",
        "k = CHECKED(_ind).get()[CHECKED(x).shape()[0]] + y[_ind.get()] + s.x.shape()[0];",
        "z = mask & x[k];",
        "atomicAdd(&y[k], 1); myAtomicMax((int*)(&y[k]), 1);",
        "z = *&x[k]; *(int*)&y[k] = 1; *reinterpret_cast<const A<B>*>(&y[k]) = 1;",
        "p = &x[k].first; q = &(x[k]).first; r = &y[i];",
        "// &x[k]",
    ] {
        let wanted = wanted.replace("CHECKED", "xp::checked");
        let mut given = wanted.clone();
        for name in ["x", "y", "z", "_ind"] {
            given = given.replace(&format!("xp::checked({name})"), name);
        }
        assert_eq!(rewritten(&given, true).unwrap_or(given), wanted);
    }
    assert_eq!(rewritten("&y[i]", false).unwrap(), "&xp::checked(y)[i]");
}
