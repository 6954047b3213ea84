//! Finds the variables that a module has although they are not exported: a function's `static` ones,
//! templates, those without `__device__`, and those that a macro with arguments declares.
//!
//! The host cannot read them, but two modules must not share them, nor may one module be split in two.

use super::{ATTRIBUTES, SPACES, declarators, has, is_constant, is_variable, outermost};
use crate::compile::lex::{Kind, Token};

/// A statement with one of these declares no variable that outlives a launch.
const NO_STATE: [&str; 7] =
    ["typedef", "using", "namespace", "friend", "static_assert", "__shared__", "__global__"];

/// The variable that a statement declares, if it can be written.
pub(super) fn declared_by(statement: &[Token]) -> Option<String> {
    let head = statement.split(|token| token.text == ":").next()?;
    let head: Vec<_> =
        outermost(head).map(|(_, token)| *token).take_while(|token| token.text != "=").collect();
    let head = head.as_slice();
    // After a word such as `struct`, a variable needs the type's name and then its own.
    let declares_a_type =
        head.iter().rposition(|token| is_class_key(token.text)).is_some_and(|at| {
            let is_name = |token: &&Token| {
                token.kind == Kind::Word
                    && token.text != "final"
                    && !ATTRIBUTES.contains(&token.text)
            };
            head[at + 1..].iter().filter(is_name).count() < 2 || has(head, &["::"])
        });
    let is_elsewhere = has(head, &["extern"]) && !has(statement, &["="]);
    if declares_a_type || is_elsewhere || has(head, &NO_STATE) || is_constant(statement) {
        return None;
    }
    let name = declarators(statement, 2).into_iter().next()??;
    Some(name).filter(|name| is_variable(statement) && !name.starts_with("__"))
}

fn is_class_key(word: &str) -> bool {
    ["struct", "class", "union", "enum"].contains(&word)
}

fn statements<'a>(tokens: &'a [Token<'a>]) -> impl Iterator<Item = &'a [Token<'a>]> {
    tokens.split(|token| [";", "{", "}"].contains(&token.text))
}

/// A `static` variable in the body of a function or a struct.
pub(super) fn static_in(body: &[Token]) -> Option<String> {
    statements(body).filter(|statement| has(statement, &["static"])).find_map(declared_by)
}

/// A variable in the definition of a macro that takes arguments, as the definition spells it.
pub(super) fn in_macros(tokens: &[Token]) -> Option<String> {
    tokens.chunk_by(|_, next| !next.starts_line).find_map(|line| {
        let [Token { text: "#", .. }, Token { text: "define", .. }, name, open, rest @ ..] = line
        else {
            return None;
        };
        let close = rest.iter().position(|token| token.text == ")")?;
        let body =
            Some(&rest[close + 1..]).filter(|_| open.text == "(" && open.start == name.end())?;
        let could_declare = |statement: &&[Token]| {
            let words = statement.iter().filter(|token| token.kind == Kind::Word);
            // Besides the qualifiers there have to be a type and a name.
            let plain = words.filter(|word| !word.text.starts_with("__") && word.text != "static");
            (has(statement, &SPACES) || has(statement, &["static"])) && plain.count() >= 2
        };
        statements(body)
            .filter(could_declare)
            .find_map(declared_by)
            .map(|_| format!("{}(..)", name.text))
    })
}
