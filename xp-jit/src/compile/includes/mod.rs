//! Follows `#include` lines, since NVRTC cannot list what it read.
//!
//! Each header is read once and given a name of its own, the lines are pointed at those names, and
//! the compiler gets these copies. So what is compiled is exactly what was hashed, and no path is
//! part of either.

mod computed;
mod search;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use self::search::{Header, Search};
use super::file::{UserFile, unreadable};
use super::lex::{self, Kind, Token};
use super::options::Options;
use super::{Text, saved};
use crate::{Result, bail, limits};

pub(super) struct Followed {
    pub texts: Vec<Text>,
    /// Whether every include could be followed. If not, the compiler searches for itself.
    pub complete: bool,
    /// Where it then has to look before the options' directories.
    pub first_dirs: Vec<PathBuf>,
}

pub(super) struct IncludeScan<'a> {
    options: &'a Options,
    given: &'a [(String, String)],
    search: Search<'a>,
    texts: Vec<Text>,
    /// Of all texts together.
    bytes: usize,
    /// The position of each header's text. Paths are canonical.
    seen: HashMap<Header, usize>,
    /// The macros that stand in an `#include`, with the position of the text that has it.
    computed: HashMap<String, usize>,
}

impl<'a> IncludeScan<'a> {
    pub(super) fn new(options: &'a Options, given: &'a [(String, String)]) -> Self {
        Self {
            options,
            given,
            search: Search::new(options, given),
            texts: Vec::new(),
            bytes: 0,
            seen: HashMap::new(),
            computed: HashMap::new(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.texts.len()
    }

    pub(super) fn add(
        &mut self,
        name: String,
        label: String,
        code: &str,
        path: Option<&Path>,
    ) -> Result<()> {
        limits::TEXT.check(&label, code.len())?;
        self.bytes += code.len();
        limits::ALL_TEXT.check(format_args!("with {label}, the code"), self.bytes)?;
        if code.contains('\0') {
            bail!(Definition, "{label} contains a NUL; C++ text must be UTF-8 or ASCII");
        }
        let (original, path) = (saved::tidy(code), path.map(Path::to_owned));
        let (code, includes) = Default::default();
        self.texts.push(Text { name, label, path, original, code, includes });
        Ok(())
    }

    pub(super) fn add_file(&mut self, path: &Path, code: &str) -> Result<()> {
        // The prefix keeps it apart from xp's own source, whatever the file is called.
        self.add(format!("user/{}", plain_name(path)), path.display().to_string(), code, Some(path))
    }

    /// The directory of the file that a text came from.
    fn dir_of(&self, index: usize) -> Option<PathBuf> {
        Some(self.texts[index].path.as_ref()?.parent()?.into())
    }

    pub(super) fn follow(mut self) -> Result<Followed> {
        // A level at a time, so a header's depth is that of the shortest way to it. No compiler can
        // get there by a shorter one, whatever the conditions and the guards say.
        let (mut level, mut depth) = (0..self.texts.len(), 0);
        while !level.is_empty() {
            let label = &self.texts[level.start].label;
            limits::INCLUDE_DEPTH.check(format_args!("the chain of includes to {label}"), depth)?;
            for index in level.clone() {
                if self.texts[index].code.is_empty() {
                    self.redirect(index)?;
                }
            }
            // xp's own headers, behind their shields, are no level of the user's.
            let next = (level.end..self.texts.len()).find(|&at| self.texts[at].code.is_empty());
            (level, depth) = (next.unwrap_or(self.texts.len())..self.texts.len(), depth + 1);
        }
        let (complete, mut first_dirs) = (self.computed.is_empty(), Vec::new());
        if !complete {
            self.add_aliases()?;
            first_dirs = self.check_computed()?;
        }
        Ok(Followed { texts: self.texts, complete, first_dirs })
    }

    /// Fills in the code of one text, and adds the headers that it is the first to name.
    fn redirect(&mut self, index: usize) -> Result<()> {
        let (original, dir) = (self.texts[index].original.clone(), self.dir_of(index));
        let tokens = lex::tokens(&original);
        let (mut code, mut copied) = (String::new(), 0);
        let mut positions = HashMap::new();
        for (at, token) in tokens.iter().enumerate() {
            let next = tokens.get(at + 1).map_or("", |next| next.text);
            let directive = if token.starts_line && token.text == "#" { next } else { "" };
            // What these find depends on how the compiler came to the file, so it is left to do that.
            if ["include_next", "import"].contains(&directive) {
                self.computed.insert(directive.into(), index);
            }
            let is_include = directive == "include";
            let is_query = token.text == "__has_include" && next == "(";
            let Some(operand) = tokens.get(at + 2).filter(|_| is_include || is_query) else {
                continue;
            };
            let Some(spelling) =
                header_name(&original, operand).filter(|_| operand.start >= copied)
            else {
                // A source may define `__has_include(name)` for compilers that lack it.
                let is_defined = at > 0 && tokens[at - 1].text == "define";
                if operand.kind == Kind::Word && !is_defined {
                    self.computed.insert(operand.text.into(), index);
                }
                continue;
            };
            let header = match positions.get(&(spelling, is_include)) {
                Some(&known) => known,
                None => {
                    let header = self.search.locate(spelling, dir.as_deref());
                    let header =
                        header.filter(|header| is_include || !matches!(header, Header::Shipped(_)));
                    let position = header.map(|header| self.read(header)).transpose()?;
                    self.check_count(spelling)?;
                    self.texts[index].includes.extend(position);
                    *positions.entry((spelling, is_include)).or_insert(position)
                }
            };
            if let Some(header) = header {
                code +=
                    &format!("{}<{}>", &original[copied..operand.start], self.texts[header].name);
                copied = operand.start + spelling.len();
            }
        }
        self.texts[index].code = code + &original[copied..];
        Ok(())
    }

    fn check_count(&self, spelling: &str) -> Result<()> {
        let count = self.seen.len() + self.search.left_to_compiler();
        limits::HEADERS.check(format_args!("with {spelling}, the code"), count)
    }

    /// The position of the header's text.
    fn read(&mut self, header: Header) -> Result<usize> {
        let identity = match &header {
            Header::File(path) => {
                Header::File(path.canonicalize().map_err(|why| unreadable(path, why))?)
            }
            other => other.clone(),
        };
        let (index, number) = (self.texts.len(), self.seen.len());
        let position = *self.seen.entry(identity).or_insert(index);
        if position != index {
            return Ok(position);
        }
        let name = |path: &Path| format!("user/{number}/{}", plain_name(path));
        match header {
            Header::File(path) => {
                let label = path.display().to_string();
                let code = saved::decode(&label, UserFile::open(&path)?.read(limits::TEXT)?)?;
                self.add(name(&path), label, &code, Some(&path))?;
            }
            Header::Given(at) => {
                let (label, code) = &self.given[at];
                self.add(name(label.as_ref()), label.clone(), code, None)?;
            }
            Header::Shipped(shipped) => {
                let code = self.shielded(&shipped);
                self.add(name("shield.h".as_ref()), shipped, &code, None)?;
                self.texts[index].code = code;
            }
        }
        Ok(index)
    }

    /// An include of `header` with the options' macros set aside. NVRTC ignores `push_macro`.
    fn shielded(&self, header: &str) -> String {
        let names = self.options.macros.iter().filter_map(|(name, _)| name.split('(').next());
        let hide: String = names.map(|name| format!("#undef {name}\n")).collect();
        format!("{hide}#include <{header}>\n{hide}{}", self.options.definitions())
    }
}

/// The file's name, in characters that any compiler's log carries intact.
fn plain_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or("file".as_ref()).to_string_lossy();
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "_")
}

/// The `"name"` or `<name>` that starts at `token`, with its delimiters.
pub(super) fn header_name<'a>(text: &'a str, token: &Token) -> Option<&'a str> {
    let (open, rest) = text[token.start..].split_at_checked(1)?;
    let close = match open {
        "\"" => '"',
        "<" => '>',
        _ => return None,
    };
    // Giving up at another opening keeps a line full of them from being read again and again.
    let end = rest.find(|c| c == close || c == '\n' || open.starts_with(c))?;
    rest[end..].starts_with(close).then(|| &text[token.start..token.start + end + 2])
}

#[cfg(test)]
mod tests;
