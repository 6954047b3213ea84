//! Calls of faer and rustfft, through xp-math. Without the feature `cpu-math`, absent.rs takes its place.
//!
//! # Safety
//!
//! For each function, as for the one that calls it, and no other work uses the arrays meanwhile.

use std::sync::Arc;

use xp_math::{Lanes, NoRoom, Transform};

use crate::backend::host::release_memory;
use crate::math::recent::Recent;
use crate::math::{Direction, FourierStep, Matrices, Number};
use crate::{Result, error};

pub(super) const IS_BUILT: bool = true;

const TRANSFORM: &str = "a Fourier transform";

fn scalar(number: Number) -> xp_math::Number {
    match number {
        Number::F32 => xp_math::Number::Single,
        Number::F64 => xp_math::Number::Double,
        Number::C64 => xp_math::Number::SingleComplex,
        Number::C128 => xp_math::Number::DoubleComplex,
        other => unreachable!("faer does not take {other:?}"),
    }
}

fn stack(Matrices { address, shape, strides }: Matrices) -> xp_math::Matrices {
    xp_math::Matrices { address, shape, strides }
}

/// Runs a job that writes nothing if it finds no room. It gets a second try once the pool is emptied.
fn with_room<T>(what: &str, job: impl Fn() -> Result<T, NoRoom>) -> Result<T> {
    let again = |_| {
        release_memory();
        job()
    };
    job().or_else(again).map_err(|NoRoom { bytes }| {
        error!(OutOfMemory, "the host has no room for {bytes} bytes that {what} works in")
    })
}

pub(super) unsafe fn multiply(number: Number, matrices: [Matrices; 3]) -> Result<()> {
    // SAFETY: see above.
    with_room("a matrix product", || unsafe {
        xp_math::multiply(scalar(number), matrices.map(stack))
    })
}

pub(super) unsafe fn solve(number: Number, matrices: [Matrices; 2]) -> Result<()> {
    // SAFETY: see above.
    with_room("`solve`", || unsafe { xp_math::solve(scalar(number), matrices.map(stack)) })
}

/// The plan of a step along one axis.
pub(super) struct FourierPlan {
    transform: Arc<Transform>,
    outer: usize,
    inner: usize,
}

impl FourierPlan {
    pub(super) fn of(step: &FourierStep) -> Result<Self> {
        static PLANS: Recent<(xp_math::Direction, usize, bool), Transform> = Recent::new();
        let direction = match step.direction {
            Direction::Forward => xp_math::Direction::Forward,
            Direction::Inverse => xp_math::Direction::Inverse,
            Direction::FromReal => xp_math::Direction::FromReal,
            Direction::ToReal => xp_math::Direction::ToReal,
        };
        let key = (direction, step.lengths[0], step.complex == Number::C128);
        let transform =
            PLANS.get(key, |_| with_room(TRANSFORM, || Transform::new(key.0, key.1, key.2)))?;
        Ok(Self { transform, outer: step.outer, inner: step.inner })
    }

    pub(super) unsafe fn run(&self, [from, to]: [usize; 2]) -> Result<()> {
        let lanes = Lanes { from, to, outer: self.outer, inner: self.inner };
        // SAFETY: see above.
        with_room(TRANSFORM, || unsafe { self.transform.run(lanes) })
    }
}
