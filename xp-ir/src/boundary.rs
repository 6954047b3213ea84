//! What lies beyond the ends of an axis.

/// What a filter or a neighbour sees beyond the ends of an axis. The names are SciPy's, and not those of `xp::Pad`, which
/// are NumPy's. Each shows `1 2 3` with two more on either side.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Boundary {
    /// `2 1 | 1 2 3 | 3 2`
    #[default]
    Reflect,
    /// `3 2 | 1 2 3 | 2 1`
    Mirror,
    /// `1 1 | 1 2 3 | 3 3`
    Nearest,
    /// `2 3 | 1 2 3 | 1 2`
    Wrap,
    /// `k k | 1 2 3 | k k`
    Constant(f64),
}

impl Boundary {
    /// The name of the struct that stands for a boundary in a function.
    #[doc(hidden)]
    pub const STRUCT: &str = "xp::Boundary";

    /// The number by which kernels know the variant, and the constant or else zero.
    #[doc(hidden)]
    pub fn parts(self) -> (u32, f64) {
        match self {
            Self::Reflect => (0, 0.0),
            Self::Mirror => (1, 0.0),
            Self::Nearest => (2, 0.0),
            Self::Wrap => (3, 0.0),
            Self::Constant(value) => (4, value),
        }
    }
}
