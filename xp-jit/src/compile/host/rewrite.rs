//! The things in CUDA source that no macro can turn into C++. Every line stays where it was.
//!
//! - `extern __shared__ T name[]` names the block's dynamic shared memory, whatever the name is. It
//!   becomes a reference to that.
//! - `asm(...)` becomes a call that fails when it is reached, so that the rest of a module runs.
//! - `alignas` after `__shared__` is out of place in C++, and becomes an attribute.

use std::ops::Range;

use crate::compile::lex::{self, Kind, Token};

pub(super) fn for_host(code: &str) -> String {
    let tokens = lex::tokens(code);
    let mut edits: Vec<(Range<usize>, String)> =
        statements(&tokens).flat_map(dynamic_shared).collect();
    for (at, token) in tokens.iter().enumerate() {
        match token.text {
            "alignas" if at > 0 && tokens[at - 1].text == "__shared__" => {
                edits.push(replace(token, "__align__"))
            }
            "asm" | "__asm" | "__asm__" => edits.extend(inline_ptx(&tokens[at..])),
            _ => {}
        }
    }
    edits.sort_by_key(|(range, _)| range.start);
    let (mut rewritten, mut copied) = (String::new(), 0);
    for (range, replacement) in edits {
        if range.start >= copied {
            rewritten.extend([&code[copied..range.start], &replacement]);
            copied = range.end;
        }
    }
    rewritten + &code[copied..]
}

fn replace(token: &Token, with: impl Into<String>) -> (Range<usize>, String) {
    (token.start..token.end(), with.into())
}

/// The runs of tokens that a declaration cannot reach beyond.
fn statements<'a>(tokens: &'a [Token<'a>]) -> impl Iterator<Item = &'a [Token<'a>]> {
    let mut in_directive = false;
    let parts = tokens.chunk_by(move |token, next| {
        in_directive = if token.starts_line { token.text == "#" } else { in_directive };
        !(in_directive && next.starts_line)
    });
    parts.flat_map(|part| part.split(|token| [";", "{", "#"].contains(&token.text)))
}

fn dynamic_shared(statement: &[Token]) -> Vec<(Range<usize>, String)> {
    let Some(at) = statement.iter().position(|token| token.text == "extern") else {
        return Vec::new();
    };
    let (before, declaration) = statement.split_at(at);
    let qualifiers = before.iter().rev().take_while(|token| token.kind == Kind::Word);
    if !qualifiers.chain(declaration).any(|token| token.text == "__shared__") {
        return Vec::new();
    }
    let mut edits = vec![replace(&declaration[0], "static")];
    for item in declaration.split(|token| token.text == ",") {
        let is_unsized = |three: &&[Token]| {
            three[0].kind == Kind::Word && three[1].text == "[" && three[2].text == "]"
        };
        if let (Some([name, ..]), Some(last)) = (item.windows(3).find(is_unsized), item.last()) {
            edits.push(replace(name, format!("(&{})", name.text)));
            edits.push(replace(last, format!("{} = XP_DYNAMIC_SHARED", last.text)));
        }
    }
    if edits.len() > 1 { edits } else { Vec::new() }
}

/// An empty statement is only a fence for the compiler, and means the same on the host.
fn inline_ptx(tokens: &[Token]) -> Vec<(Range<usize>, String)> {
    let is_volatile = |token: &&Token| token.kind == Kind::Word && token.text.contains("volatile");
    let qualifiers = tokens[1..].iter().take_while(is_volatile).count();
    match &tokens[1 + qualifiers..] {
        [open, code, next, ..]
            if open.text == "(" && (code.text != "\"\"" || next.kind == Kind::Literal) =>
        {
            let blanks = tokens[1..=qualifiers].iter().map(|qualifier| replace(qualifier, ""));
            [replace(&tokens[0], "XP_INLINE_PTX")].into_iter().chain(blanks).collect()
        }
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::damage::{self, MANY};

    #[test]
    fn rewrites_only_those() {
        for (cuda, host) in [
            (
                "extern __shared__ float a[], b[][N[0]];",
                "static __shared__ float (&a)[] = XP_DYNAMIC_SHARED, (&b)[][N[0]] = XP_DYNAMIC_SHARED;",
            ),
            (
                "__shared__ extern volatile T s[];",
                "__shared__ static volatile T (&s)[] = XP_DYNAMIC_SHARED;",
            ),
            (
                "#define S(n) extern __shared__ int n[]\nint t[];",
                "#define S(n) static __shared__ int (&n)[] = XP_DYNAMIC_SHARED\nint t[];",
            ),
            ("asm volatile(\"exit;\");", "XP_INLINE_PTX (\"exit;\");"),
        ] {
            assert_eq!(for_host(cuda), host);
        }
        let same = "extern \"C\" { extern int t[]; __shared__ int u[4]; asm volatile(\"\" ::: \"memory\"); } // asm(x)";
        assert_eq!(for_host(same), same);
    }

    #[test]
    fn long_lines_and_statements_are_read_once() {
        for piece in ["extern int a; ", "extern ", "asm "] {
            let code = piece.repeat(MANY);
            assert!(for_host(&code) == code, "{piece}");
        }
        let arrays = format!("extern __shared__ int {};", "a[] ".repeat(MANY));
        assert_eq!(for_host(&arrays).matches("XP_DYNAMIC_SHARED").count(), 1);
    }

    #[test]
    fn a_literal_is_no_qualifier() {
        let code = "asm \"volatile\\\n\" (\"exit;\");";
        assert_eq!(for_host(code), code);
    }

    proptest! {
        #![proptest_config(damage::seeded())]

        #[test]
        fn the_lines_of_damaged_code_stay_where_they_are(code in damage::text(damage::CODE)) {
            let rewritten = for_host(&code);
            prop_assert_eq!(rewritten.split('\n').count(), code.split('\n').count());
            if !["__shared__", "asm"].iter().any(|word| code.contains(word)) {
                prop_assert_eq!(rewritten, code);
            }
        }
    }
}
