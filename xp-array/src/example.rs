//! The examples in the documentation of this crate's functions.

/// A code block with these lines, in which the names that `xp` exports are in scope and `?` can be used. One that needs a GPU
/// begins with `no_run:`.
macro_rules! example {
    (no_run: $($line:expr),*) => {
        example!(@ "no_run", $($line),*)
    };
    (@ $mark:expr, $($line:expr),*) => {
        concat!(
            "\n```",
            $mark,
            "\n# use xp_array::*; use xp_jit::{Complex32, Complex64, DType, Device, KeepDims, bf16, f16};\n",
            $($line, "\n",)*
            "# Ok::<(), xp_jit::Error>(())\n```\n"
        )
    };
    ($($line:expr),* $(,)?) => {
        example!(@ "", $($line),*)
    };
}
