//! A fault of g++ 12. Where floats do not trap, it takes a float's way to an integer and back for `trunc`,
//! which makes -0 of -0.5. No flag turns off only that, and trapping keeps loops with conditions scalar. So
//! g++ is asked what it made, and only a source that shows the fault is compiled with traps.

use std::path::Path;

/// Has g++ write its optimised code to a file in the current folder.
pub(super) const SHOW: &str = "-fdump-tree-optimized=optimized.txt";

/// The flag that avoids the fault.
pub(super) const REMEDY: &str = "-ftrapping-math";

/// Whether the code that [`SHOW`] has left in `dir` has the fault. A `trunc` that the source asks for is a
/// call of that function there, unless it has been vectorised.
pub(super) fn is_shown(dir: &Path) -> bool {
    let code = std::fs::read(dir.join("optimized.txt")).unwrap_or_default();
    String::from_utf8_lossy(&code)
        .lines()
        .any(|line| line.contains(".TRUNC (") && !line.contains("vect"))
}
