//! The two things in CUDA source that no macro can turn into C++. Every line stays where it was.
//!
//! - `extern __shared__ T name[]` names the block's dynamic shared memory, whatever the name is. It
//!   becomes a reference to that.
//! - `asm(...)` becomes a call that fails when it is reached, so that the rest of a module runs.

use std::ops::Range;

use crate::compile::lex::{self, Kind, Token};

pub(super) fn for_host(code: &str) -> String {
    let tokens = lex::tokens(code);
    let mut edits: Vec<(Range<usize>, String)> = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        match token.text {
            "extern" => edits.extend(dynamic_shared(&tokens, at)),
            "asm" | "__asm" | "__asm__" => edits.extend(inline_ptx(&tokens[at..])),
            _ => {}
        }
    }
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

fn dynamic_shared(tokens: &[Token], at: usize) -> Vec<(Range<usize>, String)> {
    let len = tokens[at..].iter().position(|token| [";", "{", "#"].contains(&token.text));
    let declaration = &tokens[at..len.map_or(tokens.len(), |len| at + len)];
    let qualifiers = tokens[..at].iter().rev().take_while(|token| token.kind == Kind::Word);
    if !qualifiers.chain(declaration).any(|token| token.text == "__shared__") {
        return Vec::new();
    }
    let mut edits = vec![replace(&tokens[at], "static")];
    for (start, three) in declaration.windows(3).enumerate() {
        if three[0].kind == Kind::Word && three[1].text == "[" && three[2].text == "]" {
            let rest = &declaration[start + 2..];
            let is_last = |&k: &usize| {
                rest[k].text == "]"
                    && rest.get(k + 1).is_none_or(|next| !["[", "]"].contains(&next.text))
            };
            edits.push(replace(&three[0], format!("(&{})", three[0].text)));
            edits.extend(
                (0..rest.len()).find(is_last).map(|k| replace(&rest[k], "] = XP_DYNAMIC_SHARED")),
            );
        }
    }
    if edits.len() > 1 { edits } else { Vec::new() }
}

/// An empty statement is only a fence for the compiler, and means the same on the host.
fn inline_ptx(tokens: &[Token]) -> Vec<(Range<usize>, String)> {
    let qualifiers = tokens[1..].iter().take_while(|token| token.text.contains("volatile")).count();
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

#[test]
fn rewrites_only_those_two() {
    for (cuda, host) in [
        (
            "extern __shared__ float a[], b[][N[0]];",
            "static __shared__ float (&a)[] = XP_DYNAMIC_SHARED, (&b)[][N[0]] = XP_DYNAMIC_SHARED;",
        ),
        (
            "__shared__ extern volatile T s[];",
            "__shared__ static volatile T (&s)[] = XP_DYNAMIC_SHARED;",
        ),
        ("asm volatile(\"exit;\");", "XP_INLINE_PTX (\"exit;\");"),
    ] {
        assert_eq!(for_host(cuda), host);
    }
    let same = "extern \"C\" { extern int t[]; __shared__ int u[4]; asm volatile(\"\" ::: \"memory\"); } // asm(x)";
    assert_eq!(for_host(same), same);
}
