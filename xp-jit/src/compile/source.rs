//! Generated source text. People read it, in errors and profilers, so it is short and keeps their names.

use std::ops::Range;

use super::{Context, Exports, Races, SOURCE_NAME, Text, Unit};

/// Source text, built a line at a time.
#[derive(Default)]
pub(crate) struct SourceText(pub String);

impl SourceText {
    pub(crate) fn line(&mut self, depth: usize, text: impl AsRef<str>) {
        self.0.extend(["    ".repeat(depth).as_str(), text.as_ref(), "\n"]);
    }

    pub(crate) fn lines(&mut self, depth: usize, lines: &[String]) {
        lines.iter().for_each(|line| self.line(depth, line));
    }

    /// Adds the user's text unchanged, so that compilers report its own lines and columns.
    /// `ending` gets a line of its own, since the text may end in a comment or a backslash.
    pub(crate) fn fragment(&mut self, text: Option<&Text>, ending: &str) {
        if let Some(text) = text {
            self.excerpt(text, 0..text.code.len(), ending);
        }
    }

    /// As [`Self::fragment`], for a range of its bytes.
    pub(crate) fn excerpt(
        &mut self,
        Text { name, code, .. }: &Text,
        range: Range<usize>,
        ending: &str,
    ) {
        let before = &code[..range.start];
        let line = before.matches('\n').count() + 1;
        let margin = " ".repeat(before.rsplit('\n').next().map_or(0, |text| text.chars().count()));
        let code = code[range].trim_end();
        let gap = if code.ends_with('\\') { "\n" } else { "" };
        self.line(0, format!("#line {line} \"{name}\"\n{margin}{code}{gap}\n{ending}"));
        self.resume();
    }

    /// Has the lines that follow be known as this source's own again.
    pub(crate) fn resume(&mut self) {
        let next = self.0.lines().count() + 2;
        self.line(0, format!("#line {next} \"{SOURCE_NAME}\""));
    }
}

impl<'a> Unit<'a> {
    /// The unit of a raw module: the user's own source, after the little that xp needs.
    pub(crate) fn of_module(
        subject: String,
        context: &'a Context,
        names: &'a [String],
        checked: bool,
    ) -> Self {
        let mut source = SourceText::default();
        source.line(0, Self::mode_line(checked));
        source.line(0, "#include <xp/signature.cuh>");
        context.fragments().iter().for_each(|text| source.fragment(Some(text), ""));
        Self {
            subject,
            exports: Exports::Named(names),
            source: source.0,
            context,
            bindings: String::new(),
            races: Races::Possible,
        }
    }
}
