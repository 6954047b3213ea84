//! Tells a `&` that takes an element's address from one that does not.

use std::collections::HashSet;

use crate::compile::lex::{Kind, Token};
use crate::compile::operands::operand_ends;
use crate::engine::signature::Param;

/// Whether the address of an element may be taken: of a parameter that is one, or of a reference or
/// macro argument that could stand for one. `&raw[k]` and `&local` are harmless.
pub(super) fn takes_an_address(tokens: &[Token], params: &[Param]) -> bool {
    let text = |at: usize| tokens.get(at).map_or("", |token| token.text);
    let elements: HashSet<_> =
        params.iter().filter(|param| !param.raw).map(|param| param.name.as_str()).collect();
    let is_element = |word: &str| elements.contains(word);
    let (aliases, ends_an_operand) = (possible_aliases(tokens), operand_ends(tokens));
    (0..tokens.len()).any(|at| match text(at) {
        "addressof" | "__builtin_addressof" => true,
        // A cast to a reference can widen the element.
        "&" if [")", ">"].contains(&text(at + 1)) => true,
        "&" | "bitand" if at == 0 || !ends_an_operand[at - 1] => {
            let after_type = at > 0 && [">", "*"].contains(&text(at - 1));
            let name = text(at + 1);
            match (name, text(at + 2)) {
                ("(", inner) => {
                    text(at + 3) != "["
                        && (text(at + 3) != ")" || is_element(inner) || aliases.contains(inner))
                }
                ("]", _) | (_, "[") => false,
                (_, next) => {
                    is_element(name)
                        || (!after_type
                            && (["(", "<", "::"].contains(&next) || aliases.contains(name)))
                }
            }
        }
        _ => false,
    })
}

/// Names that are declared as references, and the names and parameters of macros. An operand of a
/// bitwise `&` gets in too, which does no harm unless its address is taken.
fn possible_aliases<'a>(tokens: &[Token<'a>]) -> HashSet<&'a str> {
    let mut aliases = HashSet::from(["__VA_ARGS__"]);
    // Of the last macro. Another `#define` before there has nothing to add.
    let mut head_end = 0;
    for (at, pair) in tokens.windows(2).enumerate() {
        let after_type = at > 0
            && (tokens[at - 1].kind == Kind::Word || [">", ")"].contains(&tokens[at - 1].text));
        let next = tokens.get(at + 2).map_or("", |token| token.text);
        match (pair[0].text, pair[1].text) {
            ("&" | "&&", ".") => aliases.extend(tokens.get(at + 4).map(|token| token.text)),
            ("&" | "&&", name) if after_type || next == "=" => _ = aliases.insert(name),
            ("auto", ")") => _ = aliases.insert(next),
            ("#", "define") if at + 2 > head_end => {
                let goes_on = |token: &&Token| token.text != ")" && !token.starts_line;
                head_end = at + 2 + tokens[at + 2..].iter().take_while(goes_on).count();
                aliases.extend(tokens[at + 2..head_end].iter().map(|token| token.text));
            }
            _ => {}
        }
    }
    aliases
}
