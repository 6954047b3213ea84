//! What can be done about an `#include` whose name comes from a macro, which only the compiler can follow.

use std::collections::HashSet;
use std::path::PathBuf;

use super::search::Header;
use super::{IncludeScan, header_name};
use crate::compile::file::UserFile;
use crate::compile::{Text, lex};
use crate::{Result, limits};

impl IncludeScan<'_> {
    /// A file that the compiler finds by itself may include one that has been copied. Its name has to lead
    /// to the copy, or `#pragma once` would let both in.
    pub(super) fn add_aliases(&mut self) -> Result<()> {
        for (name, header) in self.search.found_in_dirs() {
            let position = self.read(header)?;
            let (alias, code) =
                (self.texts.len(), format!("#include <{}>\n", self.texts[position].name));
            // These names are xp's own, among the files that a compiler is given.
            if !["user/", "xp-generated/", "main.cpp"].iter().any(|own| name.starts_with(own)) {
                self.add(name.clone(), name, &code, None)?;
                self.texts[alias].code = code;
            }
        }
        Ok(())
    }

    /// The compiler itself reads a file that a macro names. Where a `#define` spells the name out, that
    /// file at least is known to be fit for it. Returns the directories in which such a file lies beside the
    /// one that includes it, since the compiler has only a copy of that one.
    pub(super) fn check_computed(&mut self) -> Result<Vec<PathBuf>> {
        let (mut checked, mut dirs) = (HashSet::new(), Vec::new());
        for Text { original, .. } in &self.texts {
            for three in lex::tokens(original).windows(3).filter(|three| three[0].text == "define")
            {
                if let Some(&index) = self.computed.get(three[1].text)
                    && let Some(spelling) = header_name(original, &three[2])
                    && checked.insert((spelling, index))
                {
                    let dir = self.dir_of(index);
                    let header = self.search.locate(spelling, dir.as_deref());
                    self.check_count(spelling)?;
                    if let Some(Header::File(path)) = header {
                        UserFile::open(&path)?.check(limits::TEXT)?;
                        let is_beside =
                            |dir: &PathBuf| dir.join(spelling.trim_matches('"')) == path;
                        dirs.extend(dir.filter(|dir| is_beside(dir) && !dirs.contains(dir)));
                    }
                }
            }
        }
        Ok(dirs)
    }
}
