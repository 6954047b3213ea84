//! Stands for libraries.rs without the feature `cpu-math`.

use crate::math::{FourierStep, Matrices, Multiplication, Number, Task};
use crate::{Error, Result, error};

pub(super) const IS_BUILT: bool = false;

fn absent(what: &str) -> Error {
    error!(Unsupported, "on the CPU, {what} needs the feature `cpu-math` of xp-kernels")
}

pub(super) unsafe fn multiply(_: Multiplication, _: [Matrices; 3]) -> Result<()> {
    Err(absent("a fast matrix product"))
}

pub(super) unsafe fn factor(_: Task, _: Number, _: &[Matrices]) -> Result<Vec<i32>> {
    Err(absent("solving a system or factoring a matrix"))
}

pub(super) enum FourierPlan {}

impl FourierPlan {
    pub(super) fn of(_: &FourierStep) -> Result<Self> {
        Err(absent("a Fourier transform"))
    }

    pub(super) unsafe fn run(&self, _: [usize; 2]) -> Result<()> {
        match *self {}
    }
}
