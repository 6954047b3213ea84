//! Rust's names, and the places in the source that messages show.

use std::path::Path;

use proc_macro2::{Ident, Span};
use syn::ext::IdentExt;
use syn::{Member, Pat};

/// A field's name, or its number.
pub(crate) fn member(member: &Member) -> String {
    match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(at) => at.index.to_string(),
    }
}

/// The last name in a path.
pub(crate) fn last(path: &syn::Path) -> String {
    path.segments.last().expect("a path has a segment").ident.unraw().to_string()
}

/// Whether a name is written as those of variants are, and unlike those of constants and functions.
pub(crate) fn is_variant(name: &str) -> bool {
    name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase)
}

/// Whether a path names a variant of `Option` or `Result`, and not a namesake in an enum of the user's.
pub(crate) fn is_standard_variant(path: &syn::Path) -> bool {
    let is_standard = |owner: &syn::PathSegment| owner.ident == "Option" || owner.ident == "Result";
    ["Some", "None", "Ok", "Err"].contains(&&*last(path))
        && path.segments.iter().nth_back(1).is_none_or(is_standard)
}

/// What `name` refers to among `declared`, of which the innermost is last.
///
/// A `macro_rules!` keeps its own names apart from those that it is given. Stable Rust shows where a
/// name came from only in the debug text of its span, which begins with a number for that.
pub(crate) fn resolve<'a, T>(
    name: &Ident,
    declared: impl Iterator<Item = (&'a Ident, T)>,
) -> Option<T> {
    let origin = |ident: &Ident| {
        format!("{:?}", ident.span()).split_once(" bytes").map(|parts| parts.0.to_owned())
    };
    let namesakes = declared.filter(|(ident, _)| ident.unraw() == name.unraw());
    namesakes.max_by_key(|(ident, _)| origin(ident) == origin(name)).map(|found| found.1)
}

/// A variable of the generated Rust, which the user's code cannot name. Errors point to `at`.
pub(crate) fn hidden(name: &str, at: Span) -> Ident {
    Ident::new(name, Span::mixed_site().located_at(at))
}

/// The hidden method that stands beside a method of a `#[device]` trait.
pub(crate) fn sibling(method: &str, at: Span) -> Ident {
    Ident::new(&format!("__xp_method_{method}"), Span::call_site().located_at(at))
}

/// The name of a parameter, in a launcher and in messages.
pub(crate) fn param(pattern: &Pat, position: usize) -> Ident {
    match pattern {
        Pat::Ident(name) => name.ident.clone(),
        _ => hidden(&format!("argument{}", position + 1), Span::call_site()),
    }
}

pub(crate) fn line(span: Span) -> usize {
    span.unwrap().line().max(1)
}

/// A dependency's file is named from its crate's folder on, so that a source does not depend on
/// where that is.
pub(crate) fn file(span: Span) -> String {
    let file = span.unwrap().file();
    let folder = std::env::var("CARGO_MANIFEST_DIR").unwrap_or_default();
    let within =
        Path::new(&folder).parent().and_then(|all| Path::new(&file).strip_prefix(all).ok());
    within.map_or(file.clone(), |path| path.display().to_string())
}
