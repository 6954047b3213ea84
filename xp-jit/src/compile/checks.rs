//! The two checks that an array's type cannot make by itself.
//!
//! - `&x[n]` may be the address just past the array, but `operator[]` cannot tell that only an address is wanted.
//! - `x.shape()[k]`, `x.strides()[k]` and `_ind.get()[k]` need their axis checked, but as in CuPy these methods
//!   give plain pointers, which code may keep.
//!
//! So in those places the compiler is given `xp::checked(x)` for `x`. That is in include/xp/guard.cuh, and for
//! anything but a checked array or indexer it changes nothing.

use std::collections::HashSet;

use super::lex::{self, Kind, Token};
use super::operands::operand_ends;
use super::{Exports, Unit};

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
    /// The macros that may use the element whose address they get.
    accessors: HashSet<&'a str>,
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
        let (ends_an_operand, accessors) = (operand_ends(&tokens), HashSet::new());
        let mut code = Self { ends_an_operand, tokens, partner, callee, accessors };
        code.find_accessors();
        code
    }

    /// Finds the macros that dereference a parameter, or name something that does.
    fn find_accessors(&mut self) {
        for name in 2..self.tokens.len() {
            if [self.before(name, 2), self.before(name, 1), self.text(name + 1)]
                != ["#", "define", "("]
            {
                continue;
            }
            let close = self.partner[name + 1];
            let parameters: HashSet<_> = (name + 2..close).map(|at| self.text(at)).collect();
            let mut body =
                (close + 1..self.tokens.len()).take_while(|&at| !self.tokens[at].starts_line);
            let is_parameter = |at: usize| {
                self.tokens[at].kind == Kind::Word && parameters.contains(self.text(at))
            };
            if body.any(|at| {
                self.is_accessor(self.text(at))
                    || is_parameter(at) && self.is_dereferenced(at, at + 1)
            }) {
                self.accessors.insert(self.text(name));
            }
        }
    }

    fn is_accessor(&self, name: &str) -> bool {
        let lowercase = name.to_ascii_lowercase();
        self.accessors.contains(name) || ACCESSORS.iter().any(|part| lowercase.contains(part))
    }

    fn text(&self, at: usize) -> &'a str {
        self.tokens.get(at).map_or("", |token| token.text)
    }

    fn before(&self, at: usize, distance: usize) -> &'a str {
        self.text(at.wrapping_sub(distance))
    }

    /// Whether this is the name of a value, a type or a function, and no word such as `return`.
    fn is_a_name(&self, at: usize) -> bool {
        self.tokens[at].kind == Kind::Word && self.ends_an_operand[at]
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
        // A snippet's own `i` always names an element, and `&x[k].field` and its kin look into one.
        let is_own = is_snippet && self.text(at + 2) == "i" && after == at + 4;
        let is_used = ["[", ".", "->", "("].contains(&self.text(after))
            || [".", "("].contains(&self.text(after + parentheses))
            || self.is_accessor(self.callee[ampersand])
            || self.is_dereferenced(ampersand, after + parentheses);
        self.is_unary(ampersand) && !is_own && !is_used
    }

    /// Whether the `&` at this position is certain to be unary.
    fn is_unary(&self, at: usize) -> bool {
        let Some(last) = at.checked_sub(1) else { return true };
        match [self.before(at, 2), self.before(at, 1)] {
            ["*", ")"] => true,
            // The head of a macro or of a statement ends there. Anything else may be a value, as in `(mask) & x[k]`.
            [_, ")"] => {
                let open = self.partner[last];
                self.before(open, 2) == "define"
                    || ["if", "for", "while"].contains(&self.before(open, 1))
            }
            // A value such as `int{7}` has a name before its braces.
            [_, "}"] => !self.partner[last].checked_sub(1).is_some_and(|at| self.is_a_name(at)),
            ["+", "+"] | ["-", "-"] | [_, "++" | "--"] => false,
            // A string is no operand of these, but it ends a `#line`.
            [_, last] if last.starts_with('"') => true,
            _ => !self.ends_an_operand[last],
        }
    }

    /// Whether the pointer in the tokens `first..end` is dereferenced as it is, apart from parentheses and casts.
    fn is_dereferenced(&self, mut first: usize, mut end: usize) -> bool {
        /// No type in a cast has more tokens.
        const LONGEST_TYPE: usize = 32;
        loop {
            let is_cast = |&distance: &usize| self.before(first, distance).ends_with("_cast");
            let is_call = first >= 2 && self.is_a_name(first - 2);
            (first, end) = match [self.before(first, 2), self.before(first, 1), self.text(end)] {
                [_, _, "[" | "->"] => return true,
                [_, "(", ")"] if !is_call => (first - 1, end + 1),
                ["*", ")", _] if self.partner[first - 1] < first - 1 => {
                    (self.partner[first - 1], end)
                }
                ["*", ">", _] => (first - (2..LONGEST_TYPE).find(is_cast).unwrap_or(first), end),
                [_, last, _] => return last == "*",
            };
        }
    }
}

#[test]
fn only_an_axis_or_an_address_that_may_be_an_end_is_checked() {
    for wanted in [
        "p = f(&CHECKED(x)[x.size()], (T*)&CHECKED(y)[at[k]], &(CHECKED(z)[n]));",
        "k = CHECKED(_ind).get()[CHECKED(x).shape()[0]] + y[_ind.get()] + s.x.shape()[0];",
        "z = mask & x[k]; z = (mask) & x[k]; z = mask++ & x[k]; z = int{7} & x[k];",
        "z = 2 * (&CHECKED(x)[n] - &CHECKED(x)[0]) + *(&CHECKED(x)[n] - 1);",
        "#line 1 \"map\"\n&CHECKED(x)[n] - p",
        "#define END (&CHECKED(x)[n])\n#define GAP(a, b) ((b) - (a))\nz = GAP(p, &CHECKED(x)[n]);",
        "#define ADD(p) atomicAdd(p, 1)\n#define SET(p) *(p) = 1\nADD(&y[k]); SET(&y[k]);",
        "(&y[k])[0] = 1; (&y[k])->first = 1; z = last(&CHECKED(x)[n])->first;",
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
