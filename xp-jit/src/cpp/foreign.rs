//! The functions that a user has written in C++ for Rust to call.

use std::fmt::Write;

use xp_ir::{Cpp, Position, Type};

use super::Program;
use super::names::quoted;
use crate::Result;
use crate::compile::Context;

/// The name of the fragment that holds a program with such functions.
const FRAGMENT: &str = "C++";

/// The `#line` for C++ at a position. That of xp's own functions goes under `xp/` with the headers, so that the report of a
/// race names the user's call instead.
fn place_of(Position { file, line, .. }: &Position) -> String {
    let own_sources = file!().trim_end_matches("cpp/foreign.rs");
    let file =
        file.strip_prefix(own_sources).map_or_else(|| file.to_string(), |own| format!("xp/{own}"));
    format!("#line {line} {}", quoted(&file))
}

impl Program<'_> {
    /// Declares a function in C++, and gives its name. It takes the `rs::Site` of its call first.
    pub(super) fn foreign(&mut self, cpp: &Cpp) -> String {
        if let Some(known) = self.foreign.get(cpp) {
            return known.clone();
        }
        self.include("rust/report");
        let mut plain = |ty: &Type| if *ty == Type::Bool { "bool".into() } else { self.ty(ty) };
        let params: String =
            cpp.params.iter().map(|(name, ty)| format!(", {} {name}", plain(ty))).collect();
        let result = if cpp.result.is_unit() { "void".into() } else { plain(&cpp.result) };
        let mut generics = String::new();
        for (name, ty) in &cpp.types {
            let _ = write!(generics, " typedef {} {name};", self.ty(ty));
        }
        for (name, constant) in &cpp.constants {
            let _ = write!(generics, " constexpr auto {name} = {};", self.constant(constant));
        }
        let is_new = self
            .foreign
            .keys()
            .all(|known| known.preamble != cpp.preamble || (known.needs_gpu && !cpp.needs_gpu));
        let place = place_of(&cpp.position);
        // The empty line ends a text whose last character is a backslash.
        let text = |text: &str| match cpp.needs_gpu {
            true => format!("#ifdef XP_PTX\n{text}\n\n#endif\n"),
            false => format!("{text}\n\n"),
        };
        if is_new && !cpp.preamble.is_empty() {
            self.declarations += &format!("\n{}", text(&format!("{place}\n{}", cpp.preamble)));
        }
        let (name, code) = (self.names.fresh(&cpp.name), text(&format!("{place}\n{}", cpp.code)));
        let end = match cpp.result.is_unit() {
            true => String::new(),
            false => "#ifdef XP_HOST\nxp::host::fail(\"this function's C++ has ended without a `return`\", _site.file, _site.line);\n#endif\n".into(),
        };
        let _ = write!(
            self.declarations,
            "\nnamespace cpp {{\n{place}\nXP_FN {result} {name}(rs::Site _site{params}) {{{generics}\n{code}{end}}}\n}}\n"
        );
        self.foreign.insert(cpp.clone(), format!("cpp::{name}"));
        format!("cpp::{name}")
    }

    /// Makes the context for some fragments and for `text`, which has this program's declarations. A user's C++ in the text
    /// may include headers, so the context follows those, and the text then names its copies.
    pub(crate) fn context(
        &self,
        text: &mut String,
        fragments: &[(&str, &str)],
        options: &[String],
    ) -> Result<Context> {
        if self.foreign.is_empty() {
            return Context::of_fragments(fragments, options);
        }
        let context = Context::of_fragments(&[fragments, &[(FRAGMENT, text)]].concat(), options)?;
        text.clone_from(&context.fragment(FRAGMENT).expect("it is not blank").code);
        Ok(context)
    }
}
