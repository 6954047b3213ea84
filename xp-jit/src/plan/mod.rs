//! Layouts to a schedule and its grid. Nothing here touches a device or any text.

mod divisor;
pub(crate) mod launch;
pub(crate) mod map;
mod nest;
pub(crate) mod reduce;
pub(crate) mod scan;
mod walk;

pub(crate) use divisor::divisor;
pub use launch::{Extent, Launch};
pub(crate) use nest::{Nest, Operand, Role};
pub(crate) use walk::{Observes, Walk};

/// Property tests give the same verdict on every run.
#[cfg(test)]
pub(crate) fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases: 2000,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
