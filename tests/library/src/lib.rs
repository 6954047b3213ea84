//! Device code in another crate, which knows xp by another name.
#![forbid(unsafe_code)]

use kernels::{Axis, Float, Storable, device, fuse, gpu, kernel, reduce};

/// An element with a private field.
#[derive(Clone, Copy, Debug, PartialEq, Storable)]
#[xp(crate = kernels)]
#[repr(C)]
pub struct Tally(u32);

#[device(crate = kernels)]
impl Tally {
    /// Nothing yet.
    pub const ZERO: Self = Self(0);

    /// Counts one more.
    pub fn add(&mut self, weight: u32) {
        self.0 += WEIGHTS[weight as usize];
    }

    /// The sum of the weights.
    pub fn total(self) -> u32 {
        self.0
    }
}

const WEIGHTS: [u32; 3] = [1, 10, 100];

#[device(crate = kernels)]
fn square<T: Float>(x: T) -> T {
    x * x
}

/// The length of a vector.
#[device(crate = kernels)]
pub fn length<T: Float>(x: T, y: T) -> T {
    (square(x) + square(y)).sqrt()
}

/// Doubles each element.
#[kernel(crate = kernels)]
pub fn double<T: Float>(x: &mut [T]) {
    for i in gpu::grid_stride(x.len()) {
        x[i] *= T::of(2.0);
    }
}

/// Each element's share of the sum.
#[fuse(crate = kernels)]
pub fn share<T: Float>(x: T) -> T {
    x / reduce::sum(x, Axis(..))
}

/// A trait that another crate implements.
#[device(crate = kernels)]
pub trait Scale {
    /// What values are multiplied by.
    fn factor(&self) -> f32;

    /// The value times the factor.
    fn apply(&self, value: f32) -> f32 {
        self.factor() * value
    }
}
