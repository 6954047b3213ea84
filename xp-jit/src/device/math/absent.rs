//! Stands for host.rs without the feature `cpu-math`.

use super::{Matrices, Step};
use crate::{DType, Error, Result, error};

pub(super) const IS_BUILT: bool = false;

fn absent(what: &str) -> Error {
    error!(Unsupported, "on the CPU, {what} needs the feature `cpu-math` of xp-kernels")
}

pub(super) unsafe fn multiply(_: DType, _: [Matrices; 3]) -> Result<()> {
    Err(absent("a fast matrix product"))
}

pub(super) unsafe fn solve(_: DType, _: [Matrices; 2]) -> Result<()> {
    Err(absent("`solve`"))
}

pub(super) enum Plan {}

impl Plan {
    pub(super) fn of(_: &Step) -> Result<Self> {
        Err(absent("a Fourier transform"))
    }

    pub(super) unsafe fn run(&self, _: [usize; 2]) -> Result<()> {
        match *self {}
    }
}
