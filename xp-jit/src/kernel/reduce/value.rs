//! Finds out how a fragment gives its value: it is an expression, or statements that end in one, or
//! statements that `return` it.

use crate::compile::lex::{self, Token};
use crate::{Result, bail};

/// Words that begin a statement which is no expression, or go on with one.
const STATEMENTS: [&str; 9] = ["return", "if", "else", "for", "while", "do", "switch", "goto", "{"];

/// Offsets are in bytes, into the fragment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// Before it may come statements, and after it only a `;` and comments.
    Expression(std::ops::Range<usize>),
    Returns,
}

/// `name` is the fragment's, for messages.
pub(crate) fn form(name: &str, code: &str) -> Result<Form> {
    let tokens = lex::tokens(code);
    let statements = statements(&tokens);
    let Some((&last, earlier)) = statements.split_last() else {
        bail!(Definition, "`{name}` is empty; it is an expression, such as `x * x` or `a + b`")
    };
    let semicolon =
        last.iter().find(|token| token.text == ";" && token.end() == last[last.len() - 1].end());
    let is_expression = !STATEMENTS.contains(&last[0].text);
    // Among statements, a last assignment or call is there for its effect, and not for its value.
    if is_expression && (earlier.is_empty() || (semicolon.is_none() && !assigns(last))) {
        let start = if earlier.is_empty() { 0 } else { last[0].start };
        Ok(Form::Expression(start..semicolon.map_or(code.len(), |token| token.start)))
    } else if tokens.iter().any(|token| token.text == "return") {
        Ok(Form::Returns)
    } else {
        bail!(Definition, "the statements of `{name}` give no value; end them with `return value;`")
    }
}

/// Each with its `;`, if it has one. Empty ones are left out.
fn statements<'a>(tokens: &'a [Token<'a>]) -> Vec<&'a [Token<'a>]> {
    let (mut found, mut start) = (Vec::new(), 0);
    for (at, token) in outermost(tokens) {
        if token.text == ";" || (token.text == "}" && STATEMENTS[1..].contains(&tokens[start].text))
        {
            found.push(&tokens[start..=at]);
            start = at + 1;
        }
    }
    found.push(&tokens[start..]);
    found.retain(|statement| statement.first().is_some_and(|token| token.text != ";"));
    found
}

/// The tokens after which no bracket is open, with their positions.
fn outermost<'a>(tokens: &'a [Token<'a>]) -> impl Iterator<Item = (usize, &'a Token<'a>)> {
    let mut depth = 0;
    tokens.iter().enumerate().filter(move |(_, token)| {
        depth += i32::from(["(", "[", "{"].contains(&token.text));
        depth -= i32::from([")", "]", "}"].contains(&token.text));
        depth == 0
    })
}

fn assigns(statement: &[Token]) -> bool {
    let text = |at: usize| statement.get(at).map_or("", |token| token.text);
    outermost(statement).any(|(at, token)| {
        let before = text(at.wrapping_sub(1));
        let shifts = ["<", ">"].contains(&before) && text(at.wrapping_sub(2)) == before;
        let compares = text(at + 1) == "=" || (["=", "!", "<", ">"].contains(&before) && !shifts);
        token.text == "&=" || (token.text == "=" && !compares)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(code: &str) -> Option<&str> {
        match form("map", code).ok()? {
            Form::Expression(range) => Some(code[range].trim()),
            Form::Returns => Some("returned"),
        }
    }

    #[test]
    fn the_last_expression_is_the_value() {
        for (code, expected) in [
            ("a += b", "a += b"),
            ("x * x; // squared;", "x * x"),
            ("x;;", "x"),
            ("[&] { T d = x; return d; }()", "[&] { T d = x; return d; }()"),
            ("Pair{x, 1}", "Pair{x, 1}"),
            ("T d = x - y; d * d >= 1 == (d = 2)", "d * d >= 1 == (d = 2)"),
            ("T s = 0; for (int k = 0; k < 3; ++k) { s += x; } s", "s"),
            ("if (x < 0) return 0;\nsqrt(x)", "sqrt(x)"),
            ("return x", "returned"),
            ("if (a > b) { return a; } else { return b; }", "returned"),
        ] {
            assert_eq!(value(code), Some(expected), "{code}");
        }
    }

    #[test]
    fn statements_without_a_value_are_refused() {
        for code in [
            "",
            " ; // x",
            "a.n += b.n; a.s += b.s",
            "a.n = 1; a.s <<= 1",
            "f(a); g(b);",
            "if (b > a) a = b",
        ] {
            assert_eq!(value(code), None, "{code}");
        }
    }
}
