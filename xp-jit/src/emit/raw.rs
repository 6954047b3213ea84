//! The source of a raw module: the user's own, after the little that xp needs.

use super::Source;
use crate::compile::{Context, Exports, Unit};

pub(crate) fn unit<'a>(
    subject: String,
    context: &'a Context,
    names: &'a [String],
    checked: bool,
) -> Unit<'a> {
    let mut source = Source::default();
    source.line(0, Unit::mode_line(checked));
    source.line(0, "#include <xp/signature.cuh>");
    context.fragments().iter().for_each(|text| source.fragment(Some(text), ""));
    Unit {
        subject,
        exports: Exports::Named(names),
        source: source.0,
        context,
        bindings: String::new(),
    }
}
