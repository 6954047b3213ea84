//! Tells where operands end among C++ tokens, and so whether an operator is unary.

use super::lex::{Kind, Token};

/// Keywords after which an expression begins.
const BEFORE_EXPRESSIONS: [&str; 8] =
    ["return", "else", "do", "sizeof", "and", "or", "not", "not_eq"];

/// Whether the last of these tokens is a word that ends an operand or a type.
pub(crate) fn ends_in_a_name(before: &[Token]) -> bool {
    let Some((last, rest)) = before.split_last() else { return false };
    let names_a_macro = rest.last().is_some_and(|token| token.text == "define");
    last.kind == Kind::Word && !BEFORE_EXPRESSIONS.contains(&last.text) && !names_a_macro
}

/// For each token, whether a `&` after it is binary, or part of a declaration, rather than unary.
pub(crate) fn operand_ends(tokens: &[Token]) -> Vec<bool> {
    let (mut opens, mut last_arithmetic) = (Vec::new(), None);
    let ends = |(at, token): (usize, &Token)| {
        if token.kind == Kind::Literal || "+-/%^|&~<>".contains(token.text) {
            last_arithmetic = Some(at);
        }
        match (token.kind, token.text) {
            (Kind::Literal, _) | (_, "]") => true,
            (_, "(") => {
                opens.push(at);
                false
            }
            // Parentheses that are a call, or hold arithmetic, are no cast.
            (_, ")") => opens.pop().is_some_and(|open| {
                let is_macro_head = open >= 2 && tokens[open - 2].text == "define";
                let computes =
                    last_arithmetic > Some(open) && !["*", ">"].contains(&tokens[at - 1].text);
                !is_macro_head && (ends_in_a_name(&tokens[..open]) || computes)
            }),
            _ => ends_in_a_name(&tokens[..=at]),
        }
    };
    tokens.iter().enumerate().map(ends).collect()
}
