//! The user's part of a compilation: fragments or a file, options, and every header they include.

use std::path::{Path, PathBuf};

use xp_cache::Key;

use super::cccl;
use super::includes::{Followed, IncludeScan};
use super::options::Options;
use crate::Result;

/// A piece of the user's code.
#[derive(Debug)]
pub(crate) struct Text {
    /// The file name that compilers see.
    pub name: String,
    /// What messages call it.
    pub label: String,
    /// The file that it was read from.
    pub(super) path: Option<PathBuf>,
    /// As the user wrote it.
    pub original: String,
    /// With its includes redirected; each line stays where it was.
    pub code: String,
    /// The positions of the texts that it includes.
    pub(super) includes: Vec<usize>,
}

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
    /// The name of the fragment that holds the options' macros and pre-includes.
    pub(crate) const OPTIONS: &str = "options";

    /// `fragments` are names and code.
    pub(crate) fn of_fragments(fragments: &[(&str, &str)], options: &[String]) -> Result<Self> {
        Self::gather(options, &[], |scan| {
            fragments
                .iter()
                .try_for_each(|&(name, code)| scan.add(name.into(), name.into(), code, None))
        })
    }

    /// A whole source, from the file at `path` if there is one. `given` are the names and texts of
    /// headers in memory.
    pub(crate) fn of_source(
        code: &str,
        path: Option<&Path>,
        given: &[(String, String)],
        options: &[String],
    ) -> Result<Self> {
        Self::gather(options, given, |scan| match path {
            Some(path) => scan.add_file(path, code),
            None => scan.add("source".into(), "source".into(), code, None),
        })
    }

    fn gather(
        options: &[String],
        given: &[(String, String)],
        add_fragments: impl FnOnce(&mut IncludeScan) -> Result<()>,
    ) -> Result<Self> {
        let mut options = Options::parse(options)?;
        let mut scan = IncludeScan::new(&options, given);
        scan.add(Self::OPTIONS.into(), Self::OPTIONS.into(), &options.as_code(), None)?;
        add_fragments(&mut scan)?;
        let fragment_count = scan.len();
        let Followed { texts, complete, first_dirs } = scan.follow()?;
        options.include_dirs.splice(..0, first_dirs);
        options.early_macros.extend(cccl::macros(&texts));
        let Options { early_macros, standard, arch, relocatable, others, .. } = &options;
        let settings = format!("{early_macros:?} {standard} {arch:?} {relocatable} {others:?}");
        let headers = texts[fragment_count..].iter().flat_map(|text| [&text.name, &text.code]);
        let digest = Key::of(headers.chain([&settings]));
        Ok(Self { options, texts, fragment_count, complete, digest })
    }

    /// The fragment of this name, unless it is blank.
    pub(crate) fn fragment(&self, name: &str) -> Option<&Text> {
        self.fragments().iter().find(|text| text.name == name && !text.code.trim().is_empty())
    }

    pub(crate) fn fragments(&self) -> &[Text] {
        &self.texts[..self.fragment_count]
    }

    pub(super) fn headers(&self) -> &[Text] {
        &self.texts[self.fragment_count..]
    }

    pub(crate) fn texts(&self) -> &[Text] {
        &self.texts
    }

    /// All of the user's code, with a `;` between the pieces so that no two run together.
    pub(crate) fn all_code(&self) -> String {
        let texts = self.texts.iter().map(|text| &text.code).chain(&self.options.early_macros);
        texts.map(|text| format!("{text}\n\n;\n")).collect()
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

    /// Covers the options and the headers; the fragments are in the source.
    pub(super) fn digest(&self) -> &Key {
        &self.digest
    }

    /// The labels of some headers that include each other in a ring, the first of them twice.
    /// Headers with `#pragma once` or an `#ifndef` cannot keep a ring going.
    pub(super) fn cycle(&self) -> Option<Vec<&str>> {
        let guarded =
            |text: &Text| ["#pragma once", "#ifndef"].iter().any(|guard| text.code.contains(guard));
        let mut is_done: Vec<_> = self.texts.iter().map(guarded).collect();
        let mut is_begun = vec![false; self.texts.len()];
        for first in 0..self.texts.len() {
            // The texts that are begun and not done, each with the includes that it has yet to follow.
            let mut path = vec![(first, self.texts[first].includes.iter())];
            is_begun[first] = true;
            while let Some((at, includes)) = path.last_mut().filter(|_| !is_done[first]) {
                match includes.find(|&&to| !is_done[to]) {
                    Some(&to) if is_begun[to] => {
                        let ring = path.iter().map(|step| step.0).skip_while(|&at| at != to);
                        return Some(ring.chain([to]).map(|at| &*self.texts[at].label).collect());
                    }
                    Some(&to) => {
                        is_begun[to] = true;
                        path.push((to, self.texts[to].includes.iter()));
                    }
                    None => {
                        is_done[*at] = true;
                        path.pop();
                    }
                }
            }
        }
        None
    }
}
