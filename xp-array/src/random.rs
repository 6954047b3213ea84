//! Arrays of random numbers. Element `k` of all that a generator draws is a function of its seed and
//! `k`, so no schedule or device can change it.

use std::ops::{Bound, RangeBounds};

use xp_jit::gpu::random;
use xp_jit::{Axis, DType, Device, Element, Float, Result, bail, coordinate};
use xp_jit_macros::{device, fuse};

use crate::{Array, Integer, IntoShape};

/// A generator of random arrays, on the [current](Device::current) device. The same seed and the same
/// calls give the same numbers on every device, normal ones up to rounding.
///
/// It is Philox, as in [`gpu::random`](random), with a counter that each element advances. It is not
/// for secrets. A clone repeats its numbers, and so does each replay of a graph.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rng {
    seed: u64,
    drawn: u64,
}

impl Rng {
    /// A generator that has drawn nothing yet.
    pub fn new(seed: u64) -> Self {
        Self { seed, drawn: 0 }
    }

    /// Floats from `low` up to `high`, but never that.
    ///
    /// # Errors
    ///
    /// Unless `low` is less than `high`, by a finite amount.
    pub fn uniform<T: Float>(
        &mut self,
        low: T,
        high: T,
        shape: impl IntoShape,
    ) -> Result<Array<T>> {
        let width = high.cast::<f64>() - low.cast::<f64>();
        let is_long = T::DTYPE == DType::F64;
        if !(width > 0.0 && width <= if is_long { f64::MAX } else { f32::MAX.into() }) {
            bail!(Argument, "`uniform` cannot draw from {low:?} up to {high:?}");
        }
        self.draw(shape.extents(), |array, place| match is_long {
            true => uniform::<T, f64>(array, place, low, high),
            false => uniform::<T, f32>(array, place, low, high),
        })
    }

    /// Floats with a normal distribution.
    ///
    /// # Errors
    ///
    /// If `std`, the standard deviation, is negative or NaN.
    pub fn normal<T: Float>(&mut self, mean: T, std: T, shape: impl IntoShape) -> Result<Array<T>> {
        if std < T::of(0.0) || std.is_nan() {
            bail!(Argument, "`normal` cannot draw with the standard deviation {std:?}");
        }
        self.draw(shape.extents(), |array, place| match T::DTYPE {
            DType::F64 => normal::<T, f64>(array, place, mean, std),
            _ => normal::<T, f32>(array, place, mean, std),
        })
    }

    /// Integers in a range such as `0..6`, `1..=6` or `..`, each exactly as likely as any other.
    ///
    /// # Errors
    ///
    /// If the range is empty.
    pub fn integers<T: Integer>(
        &mut self,
        range: impl RangeBounds<T>,
        shape: impl IntoShape,
    ) -> Result<Array<T>> {
        let inclusive = |bound: Bound<&T>, inwards: i128, limit: T| match bound.cloned() {
            Bound::Included(n) => n.into(),
            Bound::Excluded(n) => Into::<i128>::into(n) + inwards,
            Bound::Unbounded => limit.into(),
        };
        let low = inclusive(range.start_bound(), 1, T::MIN);
        let end = inclusive(range.end_bound(), -1, T::MAX) + 1;
        if low >= end {
            bail!(Argument, "`integers` cannot draw from {low}..{end}, which is empty");
        }
        let (count, surplus) = ((end - low) as u64, ((1 << 64) % (end - low)) as u64);
        self.draw(shape.extents(), |array, place| {
            integers(array, place, low as u64, count, surplus)
        })
    }

    /// `fill` gets the seed and the first element's counter.
    fn draw<T: Element>(
        &mut self,
        shape: &[usize],
        fill: impl FnOnce(&mut Array<T>, (u64, u64)) -> Result<()>,
    ) -> Result<Array<T>> {
        let mut array = Array::unfilled(Device::current()?, T::DTYPE, shape)?;
        fill(&mut array, (self.seed, self.drawn))?;
        self.drawn = self.drawn.wrapping_add(array.len() as u64);
        Ok(array)
    }
}

#[device(crate = crate)]
fn is_f64<W: Float>() -> bool {
    W::EPSILON < W::of(1e-10)
}

/// `W` is the type to compute in.
#[fuse(crate = crate)]
fn uniform<T: Float, W: Float>(x: &mut T, place: (u64, u64), low: T, high: T) {
    let counter = place.1 + coordinate(*x, Axis(..)) as u64;
    let share: W = match is_f64::<W>() {
        true => random::uniform_f64(place.0, counter).cast(),
        false => random::uniform(place.0, counter).cast(),
    };
    let value: T = (low.cast::<W>() + share * (high.cast::<W>() - low.cast::<W>())).cast();
    // What rounds up to `high` makes up for what lies below `low` and would have rounded to that.
    *x = if value < high { value } else { low };
}

#[fuse(crate = crate)]
fn normal<T: Float, W: Float>(x: &mut T, place: (u64, u64), mean: T, std: T) {
    let counter = place.1 + coordinate(*x, Axis(..)) as u64;
    let unit: W = match is_f64::<W>() {
        true => random::normal_f64(place.0, counter).cast(),
        false => random::normal(place.0, counter).cast(),
    };
    *x = (mean.cast::<W>() + unit * std.cast::<W>()).cast();
}

/// A `count` of 0 stands for 2^64. `surplus` is 2^64 modulo it.
#[fuse(crate = crate)]
fn integers<T: Element>(x: &mut T, place: (u64, u64), low: u64, count: u64, surplus: u64) {
    let counter = place.1 + coordinate(*x, Axis(..)) as u64;
    *x = (low + below(place.0, counter, count, surplus)).cast();
}

/// Lemire's method: the upper half of 64 random bits times `count`. Some results would be reached
/// once more than others, and drawing again for a lower half under `surplus` takes just that away.
#[device(crate = crate)]
fn below(seed: u64, counter: u64, count: u64, surplus: u64) -> u64 {
    let mut attempt = 0;
    loop {
        let key = [seed as u32, (seed >> 32) as u32];
        let [high, low, ..] =
            random::philox(key, [counter as u32, (counter >> 32) as u32, attempt, 0]);
        let (high, low) = (u64::from(high), u64::from(low));
        let bits = high << 32 | low;
        if count == 0 {
            return bits;
        } else if bits.wrapping_mul(count) >= surplus {
            let (upper, lower) = (count >> 32, count & 0xffff_ffff);
            let first = high * lower + ((low * lower) >> 32);
            let second = low * upper + (first & 0xffff_ffff);
            return high * upper + (first >> 32) + (second >> 32);
        }
        attempt += 1;
    }
}
