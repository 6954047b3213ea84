//! Calls of faer and rustfft, through xp-math. Without the feature `cpu-math`, absent.rs takes its place.
//!
//! # Safety
//!
//! For each function, as for the one that calls it, and no other work uses the arrays meanwhile.

use std::sync::Arc;

use xp_math::{Factoring, Lanes, NoRoom, Transform};

use crate::backend::host::release_memory;
use crate::math::recent::Recent;
use crate::math::{Direction, FourierStep, Matrices, Multiplication, Number, Task};
use crate::{Result, error};

pub(super) const IS_BUILT: bool = true;

const TRANSFORM: &str = "a Fourier transform";

fn scalar(number: Number) -> xp_math::Number {
    use xp_math::Number::{Double, DoubleComplex, Single, SingleComplex};
    number.pick([Single, Double, SingleComplex, DoubleComplex])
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

pub(super) unsafe fn multiply(how: Multiplication, matrices: [Matrices; 3]) -> Result<()> {
    // SAFETY: see above.
    with_room("a matrix product", || unsafe {
        xp_math::multiply(scalar(how.result), matrices.map(stack), how.scale, how.adds)
    })
}

pub(super) unsafe fn factor(task: Task, number: Number, stacks: &[Matrices]) -> Result<Vec<i32>> {
    let stacks: Vec<_> = stacks.iter().copied().map(stack).collect();
    let job = match task {
        Task::Solve => {
            // SAFETY: see above.
            let solve = || unsafe { xp_math::solve(scalar(number), [stacks[0], stacks[1]]) };
            return with_room("`solve`", solve).map(|()| Vec::new());
        }
        Task::Lu => Factoring::Lu,
        Task::Substitute => Factoring::Substitute,
        Task::Cholesky => Factoring::Cholesky,
        Task::Qr => Factoring::Qr,
        Task::Eigenvalues => Factoring::Eigen(false),
        Task::Eigenvectors => Factoring::Eigen(true),
        Task::Svd => Factoring::Svd,
    };
    // SAFETY: see above.
    with_room("a factorisation", || unsafe {
        xp_math::factor(job, number == Number::C128, &stacks)
    })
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
