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
    let mut edits: Vec<(Range<usize>, String)> = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        match token.text {
            "extern" => edits.extend(dynamic_shared(&tokens, at)),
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

fn dynamic_shared(tokens: &[Token], at: usize) -> Vec<(Range<usize>, String)> {
    let line_start = tokens[..=at].iter().rfind(|token| token.starts_line);
    let in_macro = line_start.is_some_and(|token| token.text == "#");
    let ends =
        |token: &Token| [";", "{", "#"].contains(&token.text) || (in_macro && token.starts_line);
    let len = tokens[at..].iter().position(ends);
    let declaration = &tokens[at..len.map_or(tokens.len(), |len| at + len)];
    let qualifiers = tokens[..at].iter().rev().take_while(|token| token.kind == Kind::Word);
    if !qualifiers.chain(declaration).any(|token| token.text == "__shared__") {
        return Vec::new();
    }
    let mut edits = vec![replace(&tokens[at], "static")];
    for (start, three) in declaration.windows(3).enumerate() {
        if three[0].kind == Kind::Word && three[1].text == "[" && three[2].text == "]" {
            let rest = &declaration[start..];
            let last =
                &rest[rest.iter().position(|token| token.text == ",").unwrap_or(rest.len()) - 1];
            edits.push(replace(&three[0], format!("(&{})", three[0].text)));
            edits.push(replace(last, format!("{} = XP_DYNAMIC_SHARED", last.text)));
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
