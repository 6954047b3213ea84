//! In the C++ of a fused function, variables stand as marks, so that xp-jit can tell what each step
//! reads and writes, and can rename them. `fuse::marks` there reads them.
//!
//! A mark is `\x01`, a character for the kind of use, the name, and `\x01`. After the name may come
//! positions within tuples, each behind a dot.

const EDGE: char = '\x01';

/// The variable itself, which may be a reference that is handed on.
pub(crate) const WHOLE: &str = "=";
/// Something within it, or behind it.
const PART: &str = ".";
/// These two give no text. They go before a place that is assigned, or borrowed mutably.
pub(crate) const WRITTEN: &str = "!";
pub(crate) const LENT: &str = "&";

pub(crate) fn mark(kind: &str, name: &str) -> String {
    format!("{EDGE}{kind}{name}{EDGE}")
}

/// The name and the positions, if the text is one mark and no more.
pub(crate) fn alone(text: &str) -> Option<&str> {
    let inside = text.strip_prefix(EDGE)?.strip_suffix(EDGE)?;
    inside.strip_prefix(WHOLE).or(inside.strip_prefix(PART)).filter(|name| !name.contains(EDGE))
}

/// The variable of the first mark.
pub(crate) fn first(text: &str) -> Option<&str> {
    let mut marks = text.split(EDGE).skip(1).step_by(2);
    marks.find_map(|mark| mark.strip_prefix(WHOLE).or(mark.strip_prefix(PART)))?.split('.').next()
}

/// The same place, as the start of a longer one.
pub(crate) fn projected(place: String) -> String {
    alone(&place).map_or_else(|| place.clone(), |name| mark(PART, name))
}

/// A field of a place.
pub(crate) fn field(place: &str, name: &str) -> String {
    let position = name.strip_prefix('_').filter(|digits| digits.parse::<usize>().is_ok());
    match (alone(place), position) {
        (Some(_), Some(position)) => format!("{}.{position}{EDGE}", place.trim_end_matches(EDGE)),
        _ => format!("rs::own({place}).{name}"),
    }
}
