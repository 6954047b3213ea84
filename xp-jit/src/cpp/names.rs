//! The user's names and files, as C++ can have them.

use std::collections::{HashMap, HashSet};

/// C++'s keywords, the compilers' macros in lower case, and the names of include/xp/rust/types.cuh.
const RESERVED: &str = "\
    alignas alignof and and_eq asm assert auto bitand bitor blockDim blockIdx bool break case catch char char16_t \
    char32_t char8_t class co_await co_return co_yield compl concept const const_cast consteval constexpr constinit \
    continue cpp decltype default delete do double dynamic_cast else enum explicit export extern f32 f64 false float fn for \
    friend goto gridDim i16 i32 i64 i8 if inline int isize linux long mutable namespace new noexcept not not_eq nullptr \
    offsetof operator or or_eq private protected public register reinterpret_cast requires return rs short signed \
    sizeof static static_assert static_cast struct switch template this threadIdx thread_local throw true try ty \
    typedef typeid typename typeof u16 u32 u64 u8 union unix unsigned using usize virtual void volatile warpSize \
    wchar_t while xor xor_eq";

/// An identifier for any text. It does not begin with `_`, as generated names do, and is not all in upper case, as
/// macros are.
pub(crate) fn identifier(name: &str) -> String {
    let escape = |c: char| match c {
        '_' | '0'..='9' | 'a'..='z' | 'A'..='Z' => c.to_string(),
        _ => format!("U{:x}_", c as u32),
    };
    let ascii: String = name.chars().map(escape).collect();
    if !ascii.starts_with(|c: char| c.is_ascii_alphabetic()) {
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

/// A string literal with the name of a file. Characters that would need an escape become `_`, and `\` becomes `/`.
pub(super) fn quoted(file: &str) -> String {
    format!(
        "\"{}\"",
        file.replace('\\', "/").replace(|c: char| c.is_control() || c == '"' || c == '?', "_")
    )
}

/// The names that one scope has given out.
#[derive(Default)]
pub(crate) struct Names {
    taken: HashSet<String>,
    /// How often each name has been asked for.
    counts: HashMap<String, usize>,
}

impl Names {
    /// An [`identifier`] for the name that differs from all earlier ones: `name`, `name_2`, and so on.
    pub(crate) fn fresh(&mut self, name: &str) -> String {
        let base = identifier(name);
        loop {
            let count =
                self.counts.entry(base.clone()).and_modify(|count| *count += 1).or_insert(1);
            let candidate = if *count == 1 { base.clone() } else { format!("{base}_{count}") };
            if self.taken.insert(candidate.clone()) {
                return candidate;
            }
        }
    }
}
