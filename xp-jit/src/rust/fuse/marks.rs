//! Reads the marks that stand for variables in a step's C++. `marks` in xp-jit-macros writes them.

const EDGE: char = '\x01';

/// These are the variable itself, and something within or behind it.
pub(super) const WHOLE: char = '=';
pub(super) const PART: char = '.';
/// The others give no text, and say what becomes of the place that follows.
pub(super) const WRITTEN: char = '!';
pub(super) const LENT: char = '&';
pub(super) const MEASURED: char = '#';
pub(super) const NOTHING: char = '-';

#[derive(Clone, Copy)]
pub(super) struct Mark<'a> {
    pub kind: char,
    pub name: &'a str,
    /// Within tuples, with dots between them.
    positions: &'a str,
}

impl Mark<'_> {
    pub(super) fn positions(&self) -> impl Iterator<Item = usize> {
        self.positions.split('.').filter_map(|position| position.parse().ok())
    }
}

pub(super) fn whole(name: &str) -> String {
    format!("{EDGE}{WHOLE}{name}{EDGE}")
}

/// A variable that is assigned.
pub(super) fn written(name: &str) -> String {
    format!("{EDGE}{WRITTEN}{name}{EDGE}{}", whole(name))
}

/// Each piece of plain text, and the mark after it.
pub(super) fn split(code: &str) -> impl Iterator<Item = (&str, Option<Mark<'_>>)> {
    let mut pieces = code.split(EDGE);
    std::iter::from_fn(move || {
        let text = pieces.next()?;
        let mark = pieces.next().map(|mark| {
            let (name, positions) = mark[1..].split_once('.').unwrap_or((&mark[1..], ""));
            Mark { kind: mark.as_bytes()[0].into(), name, positions }
        });
        Some((text, mark))
    })
}

pub(super) fn all(code: &str) -> impl Iterator<Item = Mark<'_>> {
    split(code).filter_map(|(_, mark)| mark)
}

/// The mark, if the code is no more than that.
pub(super) fn alone(code: &str) -> Option<Mark<'_>> {
    let only = code.starts_with(EDGE) && code.ends_with(EDGE) && all(code).count() == 1;
    all(code).next().filter(|_| only)
}
