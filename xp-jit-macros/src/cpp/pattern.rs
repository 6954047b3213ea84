//! A pattern is a test, and then declarations. Like Rust's, both look through references.

use super::Writer;
use crate::ir::{Bound, Pattern};
use crate::marks;

impl Pattern {
    /// The patterns within it, and the places that they are matched against.
    fn parts(&self, place: &str) -> Vec<(&Self, String)> {
        match self {
            Self::Bind { and: Some(inner), .. } => vec![(inner, place.into())],
            Self::Fields(fields) => {
                fields.iter().map(|(name, part)| (part, marks::field(place, name))).collect()
            }
            Self::Items { items, .. } => {
                let item = |(at, item)| (item, format!("rs::own({place}).items[{at}]"));
                items.iter().enumerate().map(item).collect()
            }
            Self::Deref(inner) => vec![(inner, format!("(*{place})"))],
            Self::Some(inner) => vec![(inner, format!("rs::own({place}).value"))],
            _ => Vec::new(),
        }
    }

    /// `None` if it always matches.
    pub(super) fn test(&self, place: &str) -> Option<String> {
        let compare = |(test, bound): &(&str, Bound)| match bound {
            Bound::Integer(bits) => {
                format!("rs::{test}({place}, rs::like(rs::own({place}), {bits}ull))")
            }
            Bound::Constant(hole) => format!("rs::{test}({place}, {hole})"),
        };
        let mut tests = match self {
            Self::Compare(comparisons) => comparisons.iter().map(compare).collect(),
            Self::Or(cases) => {
                let cases =
                    cases.iter().map(|case| case.test(place)).collect::<Option<Vec<_>>>()?;
                vec![format!("(({}))", cases.join(") || ("))]
            }
            Self::Items { items, more } => {
                vec![format!(
                    "rs::length(rs::own({place})) {} {}",
                    if *more { ">=" } else { "==" },
                    items.len()
                )]
            }
            Self::Some(_) => vec![format!("rs::own({place}).some")],
            Self::None => vec![format!("!rs::own({place}).some")],
            _ => Vec::new(),
        };
        tests.extend(self.parts(place).iter().filter_map(|(part, place)| part.test(place)));
        (!tests.is_empty()).then(|| tests.join(" && "))
    }
}

impl Writer {
    pub(super) fn bind(&mut self, pattern: &Pattern, place: &str, line: usize) {
        self.bind_within(pattern, place, "", line);
    }

    /// `outer` lists the places on the way here, since the last `&` pattern.
    fn bind_within(&mut self, pattern: &Pattern, place: &str, outer: &str, line: usize) {
        let outer = match pattern {
            Pattern::Bind { name, mutable, .. } => {
                let plain = *mutable || outer.is_empty();
                let value = if plain { place.into() } else { format!("rs::bind({place}{outer})") };
                self.define(line, "auto", &self.variable(name), &value);
                outer.into()
            }
            Pattern::Deref(_) => String::new(),
            _ => format!("{outer}, {place}"),
        };
        for (part, place) in pattern.parts(place) {
            self.bind_within(part, &place, &outer, line);
        }
    }
}
