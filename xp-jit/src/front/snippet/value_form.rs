//! Finds out how a fragment gives its value: it is an expression, or statements that end in one, or
//! statements that `return` it.

use crate::compile::lex::{self, Token};
use crate::engine::reduce::ValueForm;
use crate::{Result, bail};

/// Words that begin a statement which is no expression, or go on with one.
const STATEMENTS: [&str; 9] = ["return", "if", "else", "for", "while", "do", "switch", "goto", "{"];

/// Finds out how the `code` of a fragment gives its value. Messages call the fragment `name`.
pub(crate) fn form(name: &str, code: &str) -> Result<ValueForm> {
    let (mut tokens, mut in_directive) = (lex::tokens(code), false);
    tokens.retain(|token| {
        in_directive = if token.starts_line { token.text == "#" } else { in_directive };
        !in_directive
    });
    let statements = statements(&tokens);
    let Some((&last, earlier)) = statements.split_last() else {
        bail!(Definition, "`{name}` is empty; it is an expression, such as `x * x` or `a + b`")
    };
    let text = |at: usize| last.get(at).map_or("", |token| token.text);
    // Among statements, assigning to anything but all of `a` is done for its effect.
    let is_value =
        earlier.is_empty() || !assigns(last) || (text(0) == "a" && !".[".contains(text(1)));
    let returns = last.iter().any(|token| token.text == "return");
    if !STATEMENTS.contains(&text(0)) && is_value {
        let start = if earlier.is_empty() { 0 } else { last[0].start };
        let semicolon = last.last().filter(|token| token.text == ";");
        Ok(ValueForm::Expression(start..semicolon.map_or(code.len(), |token| token.start)))
    } else if returns && ["return", "else", "{"].contains(&text(0)) && text(1) != "if" {
        Ok(ValueForm::Returns)
    } else {
        bail!(
            Definition,
            "the statements of `{name}` may give no value; end them with `return value;`"
        )
    }
}

/// The statements, each with its `;` if it has one. Empty statements are left out.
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
    use proptest::prelude::*;

    use super::*;
    use crate::damage;

    fn value(code: &str) -> Option<&str> {
        match form("map", code).ok()? {
            ValueForm::Expression(range) => Some(code[range].trim()),
            ValueForm::Returns => Some("returned"),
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
            ("if (x < 0) return 0; sqrt(x);", "sqrt(x)"),
            ("auto twice = [](T v) { return 2 * v; }; twice(x);", "twice(x)"),
            ("if (isnan(a)) return a; a += b", "a += b"),
            ("#pragma unroll\nfor (int k = 0; k < 3; ++k) { a += b; }\na", "a"),
            ("#if ODD\nreturn x;\n#else\nreturn -x;\n#endif", "returned"),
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
            "if (a.n) return a; a.n = 1",
            "if (a) return a; else if (b) return b;",
            "if (b > a) a = b",
        ] {
            assert_eq!(value(code), None, "{code}");
        }
    }

    proptest! {
        #![proptest_config(damage::seeded())]

        #[test]
        fn the_value_of_damaged_code_is_a_part_of_it(code in damage::text(damage::CODE)) {
            match form("map", &code) {
                Ok(ValueForm::Expression(range)) => {
                    prop_assert!(code.get(range).is_some_and(|value| !value.trim().is_empty()));
                }
                Ok(ValueForm::Returns) => prop_assert!(code.contains("return")),
                Err(error) => prop_assert!(error.to_string().contains("`map`")),
            }
        }
    }
}
