//! Shows a compiler's errors on the user's own lines.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use super::log::{self, Diagnostic, LogPlace};
use super::{SOURCE_NAME, Text, Unit, lex};
use crate::{Error, ErrorKind};

/// Later errors are mostly echoes of the first.
const MOST_SHOWN: usize = 3;

/// Finding an error's token means going through its text. No compiler goes on for longer than this,
/// unless it is told to.
const MOST_READ: usize = 100;

/// The most bytes of a token that are underlined. The renderer may print all that is.
const LONGEST_MARK: usize = 120;

/// A message about a range of some text.
#[derive(PartialEq)]
struct Mark<'a> {
    label: &'a str,
    text: &'a str,
    range: Range<usize>,
    message: String,
}

pub(super) fn refusal(
    unit: &Unit,
    log: &str,
    advice: Option<String>,
    kept: Option<&Path>,
) -> Error {
    let errors = log::errors(log);
    let texts = unit.context.texts();
    let mut marks = in_users_texts(texts, &errors);
    let at_least = if marks.len() == MOST_READ { "at least " } else { "" };
    // A stray bracket throws the compiler off, and it complains anywhere but there.
    if let Some(bracket) = unit.context.fragments().iter().find_map(stray_bracket) {
        marks = vec![bracket];
    } else if marks.is_empty() {
        marks.extend(errors.first().and_then(|error| in_generated_text(unit, error)));
    }
    marks.dedup_by(|a, b| (a.label, &a.range) == (b.label, &b.range));

    let mut notes = Vec::new();
    if marks.is_empty() {
        notes.push(log::errors_first(log).take(20).collect::<Vec<_>>().join("\n"));
    } else if marks.len() > MOST_SHOWN {
        notes.push(format!("and {at_least}{} more", marks.len() - MOST_SHOWN));
    }
    notes.extend(advice);
    if ["includes itself", "#include nested"].iter().any(|sign| log.contains(sign)) {
        let cycle = unit.context.cycle().map(|cycle| cycle.join(" -> "));
        notes.extend(cycle.map(|cycle| {
            format!("the includes form a cycle, {cycle}; begin each header with `#pragma once`")
        }));
    }
    let with = Some(format!("with {}", unit.bindings)).filter(|_| !unit.bindings.is_empty());
    let source = kept.map(|path| format!("the full source is at {}", path.display()));
    notes.extend(with.into_iter().chain(source).reduce(|with, source| format!("{with}; {source}")));

    let snippets = marks.iter().take(MOST_SHOWN).map(|mark| {
        let annotation = AnnotationKind::Primary.span(mark.range.clone()).label(&mark.message);
        Snippet::source(mark.text).path(mark.label).annotation(annotation)
    });
    let report = Level::ERROR
        .primary_title(format!("{} does not compile", unit.subject))
        .elements(snippets)
        .elements(notes.iter().map(|note| Level::NOTE.message(note)));
    Error::new(ErrorKind::Compile, Renderer::plain().render(&[report]))
}

fn in_users_texts<'a>(texts: &'a [Text], errors: &[Diagnostic]) -> Vec<Mark<'a>> {
    let by_name: HashMap<_, _> = texts.iter().map(|text| (text.name.as_str(), text)).collect();
    let mut lexed = HashMap::new();
    let mark = |error: &Diagnostic| {
        let (place, &text) =
            error.places.iter().find_map(|place| Some((place, by_name.get(place.file)?)))?;
        let tokens = lexed.entry(&text.name).or_insert_with(|| lex::tokens(&text.original));
        Some(Mark {
            label: &text.label,
            text: &text.original,
            range: token_at(&text.original, tokens, place),
            message: error.message.into(),
        })
    };
    errors.iter().filter_map(mark).take(MOST_READ).collect()
}

fn in_generated_text<'a>(unit: &'a Unit, error: &Diagnostic) -> Option<Mark<'a>> {
    let place = error.places.first().filter(|at| at.file == SOURCE_NAME)?;
    let range = token_at(&unit.source, &lex::tokens(&unit.source), place);
    Some(Mark {
        label: "generated source",
        text: &unit.source,
        range,
        message: error.message.into(),
    })
}

/// The token at a place, or else the next on its line, or else the last before it. So an error at
/// the `;` that xp puts after a fragment lands on the fragment's end.
fn token_at(text: &str, tokens: &[lex::Token], place: &LogPlace) -> Range<usize> {
    let mut lines = text.split_inclusive('\n');
    let start: usize = lines.by_ref().take(place.line.saturating_sub(1)).map(str::len).sum();
    let line = lines.next().unwrap_or_default();
    let column = place.column.unwrap_or(0).min(line.len());
    let so_far = &tokens[..tokens.partition_point(|token| token.start < start + line.len())];
    let token =
        so_far.get(so_far.partition_point(|token| token.end() <= start + column)).or(so_far.last());
    token.map_or(0..0, |token| {
        let cut = (LONGEST_MARK..token.text.len()).find(|&at| token.text.is_char_boundary(at));
        token.start..token.start + cut.unwrap_or(token.text.len())
    })
}

/// The first bracket without a partner. The preprocessor can excuse one, so text with `#if` or
/// `#define` is let be.
fn stray_bracket(text: &Text) -> Option<Mark<'_>> {
    let tokens = lex::tokens(&text.original);
    let excuses =
        |pair: &[lex::Token]| pair[0].text == "#" && !["include", "pragma"].contains(&pair[1].text);
    if tokens.windows(2).any(excuses) {
        return None;
    }
    let mark = |token: &lex::Token, fault| Mark {
        label: &text.label,
        text: &text.original,
        range: token.start..token.end(),
        message: format!("this `{}` {fault}", token.text),
    };
    let mut open = Vec::new();
    for token in &tokens {
        let partner = match token.text {
            "(" | "[" | "{" => {
                open.push(token);
                continue;
            }
            ")" => "(",
            "]" => "[",
            "}" => "{",
            _ => continue,
        };
        if !open.iter().rev().any(|opener| opener.text == partner) {
            return Some(mark(token, "closes nothing"));
        }
        if open.pop_if(|opener| opener.text == partner).is_none() {
            break;
        }
    }
    open.pop().map(|opener| mark(opener, "is never closed"))
}

#[cfg(test)]
mod tests;
