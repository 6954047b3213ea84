//! Refuses a kernel whose variables would not fit on a fiber's stack, going by what `-fstack-usage` reports.

use std::fs;
use std::path::Path;

use crate::compile::{Exports, Unit};
use crate::{Result, limits};

/// `dir` is where the compiler has just built `unit`.
pub(super) fn check(dir: &Path, unit: &Unit) -> Result<()> {
    let paths = fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path());
    let reports = paths.filter(|path| path.extension().is_some_and(|extension| extension == "su"));
    let text: String = reports.filter_map(|path| fs::read_to_string(path).ok()).collect();
    // A line has a function, the size of its frame, and a remark.
    let frames = text.lines().filter_map(|line| line.rsplit('\t').nth(1)?.parse::<usize>().ok());
    let bytes = match unit.exports {
        // Without recursion, no chain of calls needs more than all frames together.
        Exports::Kernel(_) => frames.sum(),
        // A module may hold many kernels, which never call each other.
        Exports::Named(_) => frames.max().unwrap_or(0),
    };
    limits::STACK.check("a thread", bytes)
}
