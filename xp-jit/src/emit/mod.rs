//! A variant and the user's code to source text. People read the result, in errors and profilers,
//! so it is short and keeps their names; the schedules themselves are in the headers.

pub(crate) mod map;
mod parts;
pub(crate) mod raw;
pub(crate) mod reduce;
pub(crate) mod rows;
pub(crate) mod scan;

use std::ops::Range;

use crate::compile::{SOURCE_NAME, Text};

/// Source text, built a line at a time.
#[derive(Default)]
struct Source(String);

impl Source {
    fn line(&mut self, depth: usize, text: impl AsRef<str>) {
        self.0.extend(["    ".repeat(depth).as_str(), text.as_ref(), "\n"]);
    }

    fn lines(&mut self, depth: usize, lines: &[String]) {
        lines.iter().for_each(|line| self.line(depth, line));
    }

    /// Adds the user's text unchanged, so that compilers report its own lines and columns.
    /// `ending` gets a line of its own, since the text may end in a comment or a backslash.
    fn fragment(&mut self, text: Option<&Text>, ending: &str) {
        if let Some(text) = text {
            self.excerpt(text, 0..text.code.len(), ending);
        }
    }

    /// As [`Self::fragment`], for a range of its bytes.
    fn excerpt(&mut self, Text { name, code, .. }: &Text, range: Range<usize>, ending: &str) {
        let before = &code[..range.start];
        let line = before.matches('\n').count() + 1;
        let margin = " ".repeat(before.rsplit('\n').next().map_or(0, |text| text.chars().count()));
        let code = code[range].trim_end();
        let gap = if code.ends_with('\\') { "\n" } else { "" };
        self.line(0, format!("#line {line} \"{name}\"\n{margin}{code}{gap}\n{ending}"));
        self.resume();
    }

    /// Has the lines that follow be known as this source's own again.
    fn resume(&mut self) {
        let next = self.0.lines().count() + 2;
        self.line(0, format!("#line {next} \"{SOURCE_NAME}\""));
    }
}
