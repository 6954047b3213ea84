//! Gathers the user's own text: fragments, options, and every header that they include.
//!
//! NVRTC cannot list what it read, so xp follows the `#include` lines itself. Each header is read
//! once and given a name of its own, the lines are pointed at those names, and the compiler gets
//! these copies. So what is compiled is exactly what was hashed, and no path is part of either.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use xp_cache::Key;

use super::headers;
use super::lex::{self, Kind, Token};
use super::options::Options;
use crate::{Result, bail, error};

/// A piece of the user's code.
#[derive(Debug)]
pub(crate) struct Text {
    /// The file name that compilers see.
    pub name: String,
    /// What messages call it.
    pub label: String,
    /// As the user wrote it.
    pub original: String,
    /// With its includes redirected; each line stays where it was.
    pub code: String,
}

/// The user's part of a compilation.
#[derive(Debug)]
pub(crate) struct Context {
    pub(super) options: Options,
    /// The fragments, then the headers.
    texts: Vec<Text>,
    fragment_count: usize,
    complete: bool,
    digest: Key,
}

impl Context {
    /// The name of the fragment that holds what `--pre-include` asks for.
    pub(crate) const PRE_INCLUDES: &str = "options";

    /// Reads the headers that `fragments`, each a name and some code, include.
    pub(crate) fn gather(fragments: &[(&str, &str)], options: &[String]) -> Result<Self> {
        let options = Options::parse(options)?;
        let pre_includes: String =
            options.pre_includes.iter().map(|name| format!("#include \"{name}\"\n")).collect();
        let mut scan = Scan {
            options: &options,
            texts: Vec::new(),
            dirs: Vec::new(),
            seen: HashMap::new(),
            complete: true,
        };
        for &(name, code) in [(Self::PRE_INCLUDES, pre_includes.as_str())].iter().chain(fragments) {
            scan.add(name.into(), name.into(), code, None)?;
        }
        let mut next = 0;
        while next < scan.texts.len() {
            scan.redirect(next)?;
            next += 1;
        }
        let Scan { texts, complete, .. } = scan;
        let fragment_count = fragments.len() + 1;
        let Options { macros, standard, arch, others, .. } = &options;
        let settings = format!("{macros:?} {standard} {arch:?} {others:?}");
        let headers = texts[fragment_count..].iter().flat_map(|text| [&text.name, &text.code]);
        let digest = Key::of(headers.chain([&settings]));
        Ok(Self { options, texts, fragment_count, complete, digest })
    }

    /// The fragment of this name, unless it is blank.
    pub(crate) fn fragment(&self, name: &str) -> Option<&Text> {
        self.fragments().iter().find(|text| text.name == name && !text.code.trim().is_empty())
    }

    pub(super) fn fragments(&self) -> &[Text] {
        &self.texts[..self.fragment_count]
    }

    pub(super) fn headers(&self) -> &[Text] {
        &self.texts[self.fragment_count..]
    }

    pub(super) fn texts(&self) -> &[Text] {
        &self.texts
    }

    /// All of the user's code, with the macros of the options written as `#define` lines.
    pub(crate) fn all_code(&self) -> String {
        let macros = self.options.macros.iter().map(|option| option[2..].replacen('=', " ", 1));
        let texts = self.texts.iter().map(|text| format!("{}\n\n", text.code));
        macros.map(|definition| format!("#define {definition}\n")).chain(texts).collect()
    }

    /// False if an include is computed by a macro. Then the compiler searches the directories
    /// itself, and its result cannot be cached.
    pub(crate) fn is_complete(&self) -> bool {
        self.complete
    }

    /// The `-I` options that the compiler needs.
    pub(super) fn include_options(&self) -> impl Iterator<Item = String> {
        let dirs = self.options.include_dirs.iter().filter(|_| !self.complete);
        dirs.map(|dir| format!("-I{}", std::path::absolute(dir).as_ref().unwrap_or(dir).display()))
    }

    /// Covers the options and the headers.
    pub(super) fn digest(&self) -> &Key {
        &self.digest
    }
}

struct Scan<'a> {
    options: &'a Options,
    texts: Vec<Text>,
    /// The directory that each text came from.
    dirs: Vec<Option<PathBuf>>,
    /// The text of each file, by its canonical path.
    seen: HashMap<PathBuf, usize>,
    complete: bool,
}

impl Scan<'_> {
    fn add(&mut self, name: String, label: String, code: &str, dir: Option<&Path>) -> Result<()> {
        if code.contains('\0') {
            bail!(Definition, "{label} contains a NUL; C++ text must be UTF-8 or ASCII");
        }
        let original = code.strip_prefix('\u{feff}').unwrap_or(code).replace("\r\n", "\n");
        self.texts.push(Text { name, label, original, code: String::new() });
        self.dirs.push(dir.map(Path::to_owned));
        Ok(())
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
            let Some(spelling) = header_name(&original, operand) else {
                self.complete &= !(is_include && operand.kind == Kind::Word);
                continue;
            };
            let beside = dir.as_deref().filter(|_| spelling.starts_with('"'));
            if let Some(path) = self.locate(&spelling[1..spelling.len() - 1], beside) {
                let header = self.read(&path)?;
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
    fn locate(&self, name: &str, beside: Option<&Path>) -> Option<PathBuf> {
        let searched = self.options.include_dirs.iter().map(PathBuf::as_path);
        let searched = searched.chain(name.starts_with('/').then_some(Path::new("/")));
        let dirs = beside.into_iter().chain(searched.filter(|_| !headers::is_shipped(name)));
        dirs.map(|dir| dir.join(name)).find(|path| path.is_file())
    }

    fn read(&mut self, path: &Path) -> Result<usize> {
        let unreadable = |why| error!(Definition, "cannot read header {}: {why}", path.display());
        let canonical = path.canonicalize().map_err(unreadable)?;
        if let Some(&index) = self.seen.get(&canonical) {
            return Ok(index);
        }
        let index = self.texts.len();
        let file = path.file_name().unwrap_or_default().to_string_lossy();
        let file = file.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "_");
        let bytes = std::fs::read(path).map_err(unreadable)?;
        let (name, label) =
            (format!("user/{}/{file}", self.seen.len()), path.display().to_string());
        self.add(name, label, &String::from_utf8_lossy(&bytes), path.parent())?;
        self.seen.insert(canonical, index);
        Ok(index)
    }
}

/// The `"name"` or `<name>` that starts at `token`, with its delimiters.
fn header_name<'a>(text: &'a str, token: &Token) -> Option<&'a str> {
    let line = text[token.start..].lines().next()?;
    let close = match line.bytes().next()? {
        b'"' => '"',
        b'<' => '>',
        _ => return None,
    };
    Some(&line[..line[1..].find(close)? + 2])
}
