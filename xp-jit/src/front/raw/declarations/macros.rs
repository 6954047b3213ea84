//! As much of the preprocessor as the scan needs.

use std::collections::HashMap;

use crate::compile::lex::Token;

/// By how many bytes the macros may lengthen a source.
const MOST_GROWTH: usize = 1 << 20;

/// Drops directives, and expands the macros that have no parameters and just one definition.
pub(super) fn preprocess<'a>(tokens: &[Token<'a>]) -> Vec<Token<'a>> {
    let lines = |directives: bool| {
        let all = tokens.chunk_by(|_, next| !next.starts_line);
        all.filter(move |line| (line[0].text == "#") == directives)
    };
    let mut macros = HashMap::new();
    for line in lines(true) {
        if let [_, Token { text: "define", .. }, name, body @ ..] = line {
            let takes_arguments = body.first().is_some_and(|first| first.start == name.end());
            let body = Some(body).filter(|_| !takes_arguments);
            macros.entry(name.text).and_modify(|twice| *twice = None).or_insert(body);
        }
    }
    let code = || lines(false).flatten();
    let macros = affordable(&macros, code());
    let expanded = code().flat_map(|token| match macros.get(token.text) {
        Some(body) => body,
        None => std::slice::from_ref(token),
    });
    expanded.copied().collect()
}

/// The shortest macros, as far as there is room for all their uses. Those that stand for a qualifier or
/// a name are short.
fn affordable<'a, 't: 'a>(
    macros: &HashMap<&'t str, Option<&'a [Token<'t>]>>,
    code: impl Iterator<Item = &'a Token<'t>>,
) -> HashMap<&'t str, &'a [Token<'t>]> {
    let mut uses = HashMap::<_, usize>::new();
    for token in code.filter(|token| macros.contains_key(token.text)) {
        *uses.entry(token.text).or_default() += 1;
    }
    let measured = uses.into_iter().filter_map(|(name, uses)| {
        let body = macros[name]?;
        Some((body.iter().map(|token| token.text.len()).sum::<usize>(), name, uses, body))
    });
    let mut used: Vec<_> = measured.collect();
    used.sort_unstable_by_key(|&(bytes, name, ..)| (bytes, name));
    let mut room = MOST_GROWTH;
    let fitting = used.into_iter().filter_map(|(bytes, name, uses, body)| {
        room = room.checked_sub(bytes.saturating_sub(name.len()).checked_mul(uses)?)?;
        Some((name, body))
    });
    fitting.collect()
}
