//! Stands for libraries.rs without the feature `cpu-math`.

use crate::math::{FourierStep, Matrices, Number};
use crate::{Error, Result, error};

pub(super) const IS_BUILT: bool = false;

fn absent(what: &str) -> Error {
    error!(Unsupported, "on the CPU, {what} needs the feature `cpu-math` of xp-kernels")
}

pub(super) unsafe fn multiply(_: Number, _: [Matrices; 3]) -> Result<()> {
    Err(absent("a fast matrix product"))
}

pub(super) unsafe fn solve(_: Number, _: [Matrices; 2]) -> Result<()> {
    Err(absent("`solve`"))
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
