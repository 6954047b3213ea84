//! Splits C++ into tokens, well enough to find includes and the names that a snippet uses. It
//! accepts any text: judging it is the compiler's job.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// An identifier or a keyword.
    Word,
    /// A number, a string or a character.
    Literal,
    Punctuation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    /// Its offset in bytes.
    pub start: usize,
    /// Whether it is the first of its line, continuations aside.
    pub starts_line: bool,
}

impl Token<'_> {
    pub(crate) fn end(&self) -> usize {
        self.start + self.text.len()
    }
}

pub(crate) fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

/// The tokens of `text`, without its comments.
pub(crate) fn tokens(text: &str) -> Vec<Token<'_>> {
    stream(text).collect()
}

/// The same, one at a time.
pub(crate) fn stream(text: &str) -> impl Iterator<Item = Token<'_>> {
    let (mut start, mut starts_line) = (0, true);
    std::iter::from_fn(move || {
        loop {
            let first = text[start..].chars().next()?;
            let rest = &text[start..];
            let len = if let Some(comment) = rest.strip_prefix("/*") {
                comment.find("*/").map_or(rest.len(), |end| end + 4)
            } else if rest.starts_with("//") {
                let mut ends = rest.match_indices('\n').map(|(at, _)| at);
                ends.find(|&at| !rest[..at].ends_with('\\')).unwrap_or(rest.len())
            } else if rest.starts_with("\\\n") {
                2
            } else if first.is_whitespace() {
                starts_line |= first == '\n';
                first.len_utf8()
            } else {
                let (kind, len) = token(rest, first);
                let token = Token { kind, text: &rest[..len], start, starts_line };
                (start, starts_line) = (start + len, false);
                return Some(token);
            };
            start += len;
        }
    })
}

fn token(rest: &str, first: char) -> (Kind, usize) {
    let run = |more: fn(char) -> bool| rest.find(|c| !more(c)).unwrap_or(rest.len());
    if first.is_ascii_digit() {
        (Kind::Literal, run(|c| is_word_char(c) || c == '.' || c == '\''))
    } else if let Some(len) = raw_string_len(rest) {
        (Kind::Literal, len)
    } else if is_word_char(first) {
        (Kind::Word, run(is_word_char))
    } else if first == '"' || first == '\'' {
        // An apostrophe in `#error` or `#if 0` text has no partner, so a line's end closes it too.
        let mut escaped = false;
        let end = rest[1..].find(|c| {
            let closes = !escaped && (c == first || c == '\n');
            escaped = !escaped && c == '\\';
            closes
        });
        (
            Kind::Literal,
            end.map_or(rest.len(), |at| at + 1 + usize::from(rest[at + 1..].starts_with(first))),
        )
    } else if ["&&", "&=", "::", "##", "->"].iter().any(|pair| rest.starts_with(pair)) {
        (Kind::Punctuation, 2)
    } else {
        (Kind::Punctuation, first.len_utf8())
    }
}

fn raw_string_len(rest: &str) -> Option<usize> {
    let inside = rest.strip_prefix("R\"")?;
    let delimiter = &inside[..inside.bytes().take(17).position(|byte| byte == b'(')?];
    let close = format!("){delimiter}\"");
    Some(rest.find(&close).map_or(rest.len(), |at| at + close.len()))
}

const KEYWORDS: &str = "\
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char class compl const \
    const_cast constexpr continue decltype default delete do double dynamic_cast else enum explicit \
    export extern false float for friend goto if inline int long mutable namespace new noexcept not \
    not_eq nullptr operator or or_eq private protected public register reinterpret_cast return short \
    signed sizeof static static_assert static_cast struct switch template this thread_local throw \
    true try typedef typeid typename union unsigned using virtual void volatile wchar_t while xor \
    xor_eq";

/// Whether the word is a keyword of C++.
pub(crate) fn is_keyword(word: &str) -> bool {
    KEYWORDS.split(' ').any(|keyword| keyword == word)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::damage::{self, MANY};

    #[test]
    fn comments_and_literals_hide_their_contents() {
        let text = "a /* i */ && \"i \\\" i\" // i \\\n i\n'i' 1'000.f R\"x(i)\")x\" don't\n&é";
        let found: Vec<_> = tokens(text).iter().map(|token| token.text).collect();
        let literals = ["\"i \\\" i\"", "'i'", "1'000.f", "R\"x(i)\")x\""];
        assert_eq!(found, [&["a", "&&"], &literals[..], &["don", "'t", "&", "é"]].concat());
    }

    #[test]
    fn what_is_never_closed_is_read_once() {
        for (piece, count) in [("/* ", 0), ("//\\\n", 0), ("R\"x(", 1), ("\"\n", MANY), ("'\\", 1)]
        {
            assert_eq!(tokens(&piece.repeat(MANY)).len(), count, "{piece}");
        }
    }

    proptest! {
        #![proptest_config(crate::proptests::seeded())]

        #[test]
        fn tokens_are_in_order_with_only_blanks_and_comments_between(
            text in prop_oneof![4 => "[a1R\"'\\\\/*()&#\n é°]{0,30}", 1 => damage::text(damage::CODE)],
        ) {
            let mut end = 0;
            for token in tokens(&text) {
                prop_assert!(token.start >= end && !token.text.is_empty());
                prop_assert_eq!(Some(token.text), text.get(token.start..token.end()));
                prop_assert_eq!(tokens(&text[end..token.start]), []);
                end = token.end();
            }
            prop_assert_eq!(tokens(&text[end..]), []);
        }
    }
}
