//! Follows `#include` lines, since NVRTC cannot list what it read.
//!
//! Each header is read once and given a name of its own, the lines are pointed at those names, and
//! the compiler gets these copies. So what is compiled is exactly what was hashed, and no path is
//! part of either.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::lex::{self, Kind, Token};
use super::options::Options;
use super::{Text, headers};
use crate::{Result, bail, error};

/// What an `#include` names.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Header {
    File(PathBuf),
    /// A position among those in memory.
    Given(usize),
    /// One of xp's, which has to be shielded from the options' macros.
    Shipped(String),
}

pub(super) struct Scan<'a> {
    options: &'a Options,
    given: &'a [(String, String)],
    texts: Vec<Text>,
    /// The directory that each text came from.
    dirs: Vec<Option<PathBuf>>,
    /// The position of each header's text. Paths are canonical.
    seen: HashMap<Header, usize>,
    complete: bool,
}

impl<'a> Scan<'a> {
    pub(super) fn new(options: &'a Options, given: &'a [(String, String)]) -> Self {
        Self {
            options,
            given,
            texts: Vec::new(),
            dirs: Vec::new(),
            seen: HashMap::new(),
            complete: true,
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
        dir: Option<&Path>,
    ) -> Result<()> {
        if code.contains('\0') {
            bail!(Definition, "{label} contains a NUL; C++ text must be UTF-8 or ASCII");
        }
        let original =
            code.strip_prefix('\u{feff}').unwrap_or(code).replace("\r\n", "\n").replace('\r', "\n");
        self.texts.push(Text { name, label, original, code: String::new(), includes: Vec::new() });
        self.dirs.push(dir.map(Path::to_owned));
        Ok(())
    }

    pub(super) fn add_file(&mut self, path: &Path, code: &str) -> Result<()> {
        // The prefix keeps it apart from xp's own source, whatever the file is called.
        self.add(
            format!("user/{}", plain_name(path)),
            path.display().to_string(),
            code,
            path.parent(),
        )
    }

    /// All texts, and whether every include could be followed.
    pub(super) fn follow(mut self) -> Result<(Vec<Text>, bool)> {
        let mut next = 0;
        while next < self.texts.len() {
            if self.texts[next].code.is_empty() {
                self.redirect(next)?;
            }
            next += 1;
        }
        Ok((self.texts, self.complete))
    }

    /// Fills in the code of one text, and adds the headers that it is the first to name.
    fn redirect(&mut self, index: usize) -> Result<()> {
        let (original, dir) = (self.texts[index].original.clone(), self.dirs[index].clone());
        let tokens = lex::tokens(&original);
        let (mut code, mut copied) = (String::new(), 0);
        for (at, token) in tokens.iter().enumerate() {
            let is_include = token.starts_line
                && token.text == "#"
                && tokens.get(at + 1).is_some_and(|word| word.text == "include");
            let Some(operand) =
                tokens.get(at + 2).filter(|_| is_include || token.text == "__has_include")
            else {
                continue;
            };
            let Some(spelling) =
                header_name(&original, operand).filter(|_| operand.start >= copied)
            else {
                self.complete &= !(is_include && operand.kind == Kind::Word);
                continue;
            };
            let beside = dir.as_deref().filter(|_| spelling.starts_with('"'));
            let header = self.locate(&spelling[1..spelling.len() - 1], beside);
            if let Some(header) =
                header.filter(|header| is_include || !matches!(header, Header::Shipped(_)))
            {
                let header = self.read(header)?;
                self.texts[index].includes.push(header);
                code +=
                    &format!("{}<{}>", &original[copied..operand.start], self.texts[header].name);
                copied = operand.start + spelling.len();
            }
        }
        self.texts[index].code = code + &original[copied..];
        Ok(())
    }

    /// `None` leaves the name to the compiler: it is xp's, the toolkit's, or an error, unless the
    /// line is in a branch that is not taken.
    fn locate(&self, name: &str, beside: Option<&Path>) -> Option<Header> {
        let file_in =
            |dir: &Path| Some(dir.join(name)).filter(|path| path.is_file()).map(Header::File);
        let given = self.given.iter().rposition(|header| header.0 == name).map(Header::Given);
        given.or_else(|| file_in(beside?)).or_else(|| {
            if headers::is_shipped(name) {
                return (!self.options.macros.is_empty()).then(|| Header::Shipped(name.into()));
            }
            let dirs = self.options.include_dirs.iter().map(PathBuf::as_path);
            dirs.chain(name.starts_with('/').then_some(Path::new("/"))).find_map(file_in)
        })
    }

    /// The position of the header's text.
    fn read(&mut self, header: Header) -> Result<usize> {
        let unreadable =
            |path: &Path, why| error!(Definition, "cannot read header {}: {why}", path.display());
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
                let bytes = std::fs::read(&path).map_err(|why| unreadable(&path, why))?;
                self.add(
                    name(&path),
                    path.display().to_string(),
                    &String::from_utf8_lossy(&bytes),
                    path.parent(),
                )?;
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
    let line = text[token.start..].lines().next()?;
    let close = match line.bytes().next()? {
        b'"' => '"',
        b'<' => '>',
        _ => return None,
    };
    Some(&line[..line[1..].find(close)? + 2])
}
