//! Finds out what the name in an `#include` stands for.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use crate::compile::headers;
use crate::compile::options::Options;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Header {
    File(PathBuf),
    /// A position among those in memory.
    Given(usize),
    /// One of xp's, which has to be shielded from the options' macros.
    Shipped(String),
}

pub(super) struct Search<'a> {
    options: &'a Options,
    given: HashMap<&'a str, usize>,
    /// What each name has led to, where it was not beside the file that has it.
    known: HashMap<String, Option<Header>>,
    left_to_compiler: usize,
}

impl<'a> Search<'a> {
    pub(super) fn new(options: &'a Options, given: &'a [(String, String)]) -> Self {
        let given = given.iter().enumerate().map(|(at, header)| (header.0.as_str(), at)).collect();
        Self { options, given, known: HashMap::new(), left_to_compiler: 0 }
    }

    /// `spelling` has its delimiters, and stands in a file in `dir`. `None` leaves the name to the
    /// compiler: it is xp's, the toolkit's, or an error, unless the line is in a branch that is not taken.
    pub(super) fn locate(&mut self, spelling: &str, dir: Option<&Path>) -> Option<Header> {
        let name = &spelling[1..spelling.len() - 1];
        let beside = dir.filter(|_| spelling.starts_with('"'));
        let given = self.given.get(name).copied().map(Header::Given);
        given.or_else(|| file_in(beside?, name)).or_else(|| {
            if !self.known.contains_key(name) {
                let found = self.further_afield(name);
                self.left_to_compiler += usize::from(found.is_none());
                self.known.insert(name.into(), found);
            }
            self.known[name].clone()
        })
    }

    /// How many different names have been.
    pub(super) fn left_to_compiler(&self) -> usize {
        self.left_to_compiler
    }

    /// The names that have led into an `-I` directory and stay within it, with their files.
    pub(super) fn found_in_dirs(&self) -> Vec<(String, Header)> {
        let is_within =
            |name| Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
        let found = self.known.iter().filter(|(name, _)| is_within(*name));
        let files = found.filter_map(|(name, header)| match header {
            Some(file @ Header::File(_)) => Some((name.clone(), file.clone())),
            _ => None,
        });
        files.collect()
    }

    fn further_afield(&self, name: &str) -> Option<Header> {
        if headers::is_shipped(name) {
            return (!self.options.macros.is_empty()).then(|| Header::Shipped(name.into()));
        }
        let dirs = self.options.include_dirs.iter().map(PathBuf::as_path);
        dirs.chain(name.starts_with('/').then_some(Path::new("/")))
            .find_map(|dir| file_in(dir, name))
    }
}

/// A pipe or a device counts, and is refused when it is read. A compiler would try to read it.
fn file_in(dir: &Path, name: &str) -> Option<Header> {
    let path = dir.join(name);
    path.metadata().is_ok_and(|metadata| !metadata.is_dir()).then_some(Header::File(path))
}
