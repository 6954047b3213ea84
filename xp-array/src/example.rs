//! The examples in the documentation of this crate's functions.

/// A code block with these lines, in which the names that `xp` exports are in scope and `?` can be used.
macro_rules! example {
    ($($line:expr),* $(,)?) => {
        concat!(
            "\n```\n# use xp_array::*; use xp_jit::{Complex32, Complex64, KeepDims, bf16, f16};\n",
            $($line, "\n",)*
            "# Ok::<(), xp_jit::Error>(())\n```\n"
        )
    };
}
