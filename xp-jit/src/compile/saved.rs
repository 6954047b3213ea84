//! Makes C++ text mean the same to every compiler, however an editor has saved it.

use super::lex::{self, Kind};
use crate::{Result, bail};

/// Editors show these as blanks or as nothing, and compilers refuse them: a no-break space, a space
/// of no width, an ideographic space, a byte-order mark, and the mark of a DOS file's end.
const INVISIBLE: [char; 5] = ['\u{a0}', '\u{200b}', '\u{3000}', '\u{feff}', '\u{1a}'];

/// The text of a source file or a header. Only its comments may be in another encoding than UTF-8.
pub(crate) fn decode(label: &str, bytes: Vec<u8>) -> Result<String> {
    let bytes = match String::from_utf8(bytes) {
        Ok(text) => return Ok(text),
        Err(invalid) => invalid.into_bytes(),
    };
    let text = with_newlines(&String::from_utf8_lossy(&bytes));
    // In Shift-JIS, Big5 and GBK a character's second byte may be that of a backslash. At the end of a
    // comment it would make the next line part of the comment.
    let is_whole = |before: &str| before.ends_with(|c: char| !c.is_ascii());
    let lines = text.split('\n');
    let lines = lines.map(|line| line.strip_suffix('\\').filter(|it| is_whole(it)).unwrap_or(line));
    let text = lines.collect::<Vec<_>>().join("\n");

    // An apostrophe in prose, as after `#error`, begins a literal that is never closed.
    let is_damaged = |token: &lex::Token| {
        token.kind == Kind::Literal
            && token.text.ends_with(['"', '\''])
            && token.text.contains(char::REPLACEMENT_CHARACTER)
    };
    // UTF-16 is refused later, for its NULs.
    if let Some(literal) = lex::stream(&text).find(is_damaged).filter(|_| !text.contains('\0')) {
        let line = text[..literal.start].matches('\n').count() + 1;
        bail!(
            Definition,
            "{label} has a string or a character on line {line} that is not UTF-8; save the file as \
             UTF-8"
        );
    }
    Ok(text)
}

fn with_newlines(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// The text with plain line endings and blanks. Each token keeps its line and its column.
///
/// Where blanks follow a backslash at the end of a line, g++ continues the line and NVRTC does not.
/// In a comment NVRTC's reading holds, so that no code is lost. Elsewhere NVRTC would refuse the text,
/// and the line is continued.
pub(super) fn tidy(text: &str) -> String {
    let text = with_newlines(text.strip_prefix('\u{feff}').unwrap_or(text));
    let (mut tidied, mut copied) = (String::with_capacity(text.len()), 0);
    for token in lex::stream(&text) {
        push_gap(&mut tidied, &text[copied..token.start]);
        copied = token.end();
        match token.text {
            "\\" => {
                let after = text[copied..].trim_start_matches(is_blank);
                tidied.push('\\');
                if after.starts_with('\n') {
                    copied = text.len() - after.len();
                }
            }
            one if token.kind == Kind::Punctuation && one.starts_with(INVISIBLE) => {
                tidied.push(' ')
            }
            other => tidied.push_str(other),
        }
    }
    push_gap(&mut tidied, &text[copied..]);
    tidied
}

fn is_blank(c: char) -> bool {
    c != '\n' && c.is_whitespace()
}

/// `gap` holds only blanks and comments.
fn push_gap(tidied: &mut String, gap: &str) {
    for line in gap.split_inclusive('\n') {
        let padded = line.strip_suffix('\n').filter(|line| line.ends_with(is_blank));
        let stray = padded.and_then(|line| line.trim_end().strip_suffix('\\'));
        let kept = stray.map_or(line, |line| line.trim_end_matches(|c| c == '\\' || is_blank(c)));
        tidied.extend(kept.chars().map(|c| if INVISIBLE.contains(&c) { ' ' } else { c }));
        tidied.extend(stray.map(|_| '\n'));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::damage::{self, MANY};

    #[test]
    fn only_what_compilers_disagree_on_is_changed() {
        for (saved, tidied) in [
            ("a // b \\\\ \t\r\nc", "a // b\nc"),
            ("#define A \\  \n  1", "#define A \\\n  1"),
            ("\u{feff}a\u{a0}=\u{feff}\"\u{a0}\";\r\u{1a}", "a = \"\u{a0}\";\n "),
        ] {
            assert_eq!(tidy(saved), tidied);
        }
        let same = "// a \\\n b\nR\"(\\ \n)\" '\\\\' \n";
        assert_eq!(tidy(same), same);
    }

    #[test]
    fn long_lines_are_read_once() {
        for piece in ["\\ ", "// \\ \n", " "] {
            assert!(tidy(&piece.repeat(MANY)).len() <= piece.len() * MANY);
        }
    }

    proptest! {
        #![proptest_config(damage::seeded())]

        #[test]
        fn every_line_stays_where_it_is(
            text in prop_oneof!["[a\"\\\\/* \n\u{a0}]{0,30}", damage::text(damage::CODE)],
        ) {
            prop_assert_eq!(tidy(&text).split('\n').count(), with_newlines(&text).split('\n').count());
        }
    }
}
