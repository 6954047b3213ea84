//! Rust's names and places, as C++ and messages show them.

use std::path::Path;

use proc_macro2::{Ident, Span};
use syn::Member;
use syn::ext::IdentExt;

/// C++'s keywords, the compilers' macros in lower case, and the types of include/xp/rust/types.cuh.
const RESERVED: &str = "\
    alignas alignof and and_eq asm assert auto bitand bitor bool break case catch char char16_t \
    char32_t char8_t class co_await co_return co_yield compl concept const const_cast consteval \
    constexpr constinit continue decltype default delete do double dynamic_cast else enum explicit \
    export extern f32 f64 false float fn for friend goto i16 i32 i64 i8 if inline int isize linux long \
    mutable namespace new noexcept not not_eq nullptr offsetof operator or or_eq private protected \
    public register reinterpret_cast requires return rs short signed sizeof static static_assert \
    static_cast struct switch template this thread_local throw true try ty typedef typeid typename \
    typeof u16 u32 u64 u8 union unix unsigned using usize virtual void volatile wchar_t while xor xor_eq";

/// Different names stay different. None begins with `_`, as the generated ones do, or is all in
/// upper case, as macros are.
pub(crate) fn cpp(ident: &Ident) -> String {
    let name = ident.unraw().to_string();
    let escape = |c: char| if c.is_ascii() { c.to_string() } else { format!("U{:x}_", c as u32) };
    let ascii: String = name.chars().map(escape).collect();
    if name.starts_with('_') {
        format!("V{ascii}_")
    } else if name.ends_with('_')
        || !name.contains(|c: char| c.is_ascii_lowercase())
        || RESERVED.split(' ').any(|word| word == name)
    {
        ascii + "_"
    } else {
        ascii
    }
}

pub(crate) fn member(member: &Member) -> String {
    match member {
        Member::Named(name) => cpp(name),
        Member::Unnamed(at) => format!("_{}", at.index),
    }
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
