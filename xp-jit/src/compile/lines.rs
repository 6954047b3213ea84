//! Gives the texts of a compilation real files, for the line table that a profiler or a debugger reads.
//!
//! Compilers know the texts by names such as `operation` and `xp/prelude.cuh`, which lead nowhere. With
//! `-lineinfo` or `-G`, `#line` directives put paths in their place: those of the user's own files, and
//! for every other text that of a copy in the cache.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use xp_cache::Key;
use xp_device::Target;

use super::{SOURCE_NAME, Unit, headers, store};

/// The path for each name. It is empty where there is no line table.
#[derive(Default)]
pub(crate) struct LineFiles(BTreeMap<String, String>);

/// NVRTC garbles any other character on its way to the table.
fn plain(path: &Path) -> Option<String> {
    let is_plain = |c| matches!(c, ' '..='~') && !matches!(c, '"' | '\\');
    path.to_str().filter(|path| path.chars().all(is_plain)).map(Into::into)
}

impl LineFiles {
    /// Writes the copies that are missing. That is also done for a binary from the cache, which may
    /// have outlived them.
    pub(super) fn keep(target: Target, unit: &Unit) -> Self {
        static HAS_WARNED: AtomicBool = AtomicBool::new(false);
        if !target.is_gpu() || !unit.context.options.has_line_table() {
            return Self::default();
        }
        let own = match target {
            Target::Hip(_) => headers::for_hip().collect(),
            _ => headers::for_gpu().collect::<Vec<_>>(),
        };
        let own = own.into_iter().filter(|header| !headers::is_alias(header));
        let own =
            own.map(|&(name, text)| (name, text)).chain([(SOURCE_NAME, unit.source.as_str())]);
        let users = unit.context.texts().iter();
        let users = users.map(|text| (&*text.name, &*text.original, text.path.as_deref()));
        let file = |(name, text, path): (&str, &str, Option<&Path>)| {
            let copy = || plain(&store::cache().ok()?.keep_copy(name, text).ok()?);
            let real = path.and_then(|path| plain(&std::path::absolute(path).ok()?));
            Some((name.into(), real.or_else(copy)?))
        };
        let files = own.map(|(name, text)| (name, text, None)).chain(users).map(file);
        Self(files.collect::<Option<_>>().unwrap_or_else(|| {
            if !HAS_WARNED.swap(true, Relaxed) {
                xp_device::message::warn(format_args!(
                    "a profiler may not find the sources: the line table needs a cache that can be \
                     written, at a path in ASCII"
                ));
            }
            BTreeMap::new()
        }))
    }

    /// The compiler's identity, with a digest of the paths. A binary that has other paths in it is
    /// then replaced as another compiler's would be, and no path becomes part of a key.
    pub(super) fn mark<'a>(&self, identity: &'a str) -> Cow<'a, str> {
        if self.0.is_empty() {
            return identity.into();
        }
        format!("{identity}, paths {}", &Key::of(self.0.values()).to_string()[..16]).into()
    }

    pub(super) fn path_of<'a>(&'a self, name: &'a str) -> &'a str {
        self.0.get(name).map_or(name, String::as_str)
    }

    /// The text of a header, under its path.
    pub(super) fn header<'a>(&self, name: &str, text: &'a str) -> Cow<'a, str> {
        self.0.get(name).map_or(text.into(), |path| format!("#line 1 \"{path}\"\n{text}").into())
    }

    /// A unit's source, with paths in its `#line` directives.
    pub(super) fn source<'a>(&self, source: &'a str) -> Cow<'a, str> {
        let redirect = |line: &str| {
            let (number, name) = line.strip_prefix("#line ")?.split_once(" \"")?;
            Some(format!("#line {number} \"{}\"\n", self.0.get(name.strip_suffix("\"\n")?)?))
        };
        if self.0.is_empty() {
            return source.into();
        }
        source.split_inclusive('\n').map(|line| redirect(line).unwrap_or(line.into())).collect()
    }

    /// A log with names in place of the paths, as reports expect.
    pub(super) fn restore_names(&self, log: String) -> String {
        let mut files: Vec<_> = self.0.iter().collect();
        // One path may be the start of another.
        files.sort_by_key(|(_, path)| std::cmp::Reverse(path.len()));
        files.into_iter().fold(log, |log, (name, path)| log.replace(path, name))
    }
}
