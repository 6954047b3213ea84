//! Fourier transforms along one axis, on rustfft and realfft.

use std::ptr::with_exposed_provenance_mut;

use num_complex::Complex;
use realfft::RealFftPlanner;
use rustfft::{FftDirection, FftNum, FftPlanner};

use crate::memory::{NoRoom, expect_room, reserve};
use crate::threads;

/// What a transform takes and gives. None is scaled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From complex numbers to their spectrum.
    Forward,
    /// And back.
    Inverse,
    /// From `n` real numbers to the first `n / 2 + 1` terms of their spectrum.
    FromReal,
    /// And back.
    ToReal,
}

/// Two contiguous arrays of the shapes `[outer, _, inner]`, to be transformed along the middle axis.
#[derive(Clone, Copy, Debug)]
pub struct Lanes {
    /// The address of the input.
    pub from: usize,
    /// That of the output.
    pub to: usize,
    /// Not 0.
    pub outer: usize,
    /// Not 0.
    pub inner: usize,
}

/// A planned transform of one length.
pub struct Transform(Box<dyn Fn(Lanes) -> Result<(), NoRoom> + Send + Sync>);

impl Transform {
    /// `length` is that of the longer side, and not 0.
    pub fn new(direction: Direction, length: usize, double: bool) -> Result<Self, NoRoom> {
        expect_room(length.saturating_mul(planning_factor(length) * if double { 16 } else { 8 }))?;
        Ok(if double {
            Self::of::<f64>(direction, length)
        } else {
            Self::of::<f32>(direction, length)
        })
    }

    fn of<T: FftNum + Default>(direction: Direction, length: usize) -> Self {
        let half = length / 2 + 1;
        let complex = |direction| {
            let plan = FftPlanner::<T>::new().plan_fft(length, direction);
            Self::with(
                [length, length, plan.get_outofplace_scratch_len()],
                move |from, to, scratch| {
                    plan.process_outofplace_with_scratch(from, to, scratch);
                },
            )
        };
        match direction {
            Direction::Forward => complex(FftDirection::Forward),
            Direction::Inverse => complex(FftDirection::Inverse),
            Direction::FromReal => {
                let plan = RealFftPlanner::<T>::new().plan_fft_forward(length);
                Self::with([length, half, plan.get_scratch_len()], move |from, to, scratch| {
                    plan.process_with_scratch(from, to, scratch)
                        .expect("the lengths are the plan's");
                })
            }
            Direction::ToReal => {
                let plan = RealFftPlanner::<T>::new().plan_fft_inverse(length);
                let sizes = [half, length, plan.get_scratch_len()];
                Self::with(sizes, move |from: &mut [Complex<T>], to, scratch| {
                    // Rounding along other axes leaves these parts, which realfft would refuse.
                    from[0].im = T::zero();
                    if length.is_multiple_of(2) {
                        from[half - 1].im = T::zero();
                    }
                    plan.process_with_scratch(from, to, scratch)
                        .expect("the lengths are the plan's");
                })
            }
        }
    }

    /// `lane` takes slices of these lengths, and may ruin its input.
    fn with<I: Copy + Default + Send, O: Copy + Default + Send, S: Copy + Default + Send>(
        [taken, given, scratch]: [usize; 3],
        lane: impl Fn(&mut [I], &mut [O], &mut [S]) + Send + Sync + 'static,
    ) -> Self {
        Self(Box::new(move |lanes| {
            let count = lanes.outer * lanes.inner;
            // A task takes enough lanes to be worth it, and to use whole cache lines.
            let group = (4096 / taken).max(lanes.inner.min(16)).min(count);
            let (tasks, lengths) = (count.div_ceil(group), [group * taken, group * given, scratch]);
            let buffers = || Ok((reserve(lengths[0])?, reserve(lengths[1])?, reserve(lengths[2])?));
            threads::run((count * taken).saturating_mul(32), |shared| {
                // All memory is taken before anything is written. If it is short, fewer threads work.
                let mut states = vec![buffers()?];
                states.extend((1..threads::workers(tasks, shared)).map_while(|_| buffers().ok()));
                threads::for_each(tasks, &mut states, |(from, to, scratch), task| {
                    from.resize(lengths[0], I::default());
                    to.resize(lengths[1], O::default());
                    scratch.resize(lengths[2], S::default());
                    let own = task * group..count.min((task + 1) * group);
                    // SAFETY: `run`'s caller vouches for the elements, and a lane has one task.
                    lanes.visit(lanes.from, own.clone(), taken, |at, element: *mut I| unsafe {
                        from[at] = *element;
                    });
                    let pairs = from.chunks_mut(taken).zip(to.chunks_mut(given));
                    pairs.take(own.len()).for_each(|(from, to)| lane(from, to, scratch));
                    // SAFETY: as above.
                    lanes.visit(lanes.to, own, given, |at, element: *mut O| unsafe {
                        *element = to[at]
                    });
                });
                Ok(())
            })
        }))
    }

    /// Transforms each lane. If it fails, it has written nothing.
    ///
    /// # Safety
    ///
    /// Both arrays are valid for the plan's types and lengths. Nobody else writes the input or uses the
    /// output. They do not overlap, unless both are complex and are the same.
    pub unsafe fn run(&self, lanes: Lanes) -> Result<(), NoRoom> {
        (self.0)(lanes)
    }
}

/// At most how many complex numbers rustfft holds for each point while it plans. For a prime factor above
/// 11 it may take Bluestein's algorithm, which plans and runs a transform up to four times as long.
fn planning_factor(length: usize) -> usize {
    let without = |mut rest: usize, factor: usize| {
        while rest.is_multiple_of(factor) {
            rest /= factor;
        }
        rest
    };
    if (2..=11).fold(length, without) == 1 { 2 } else { 14 }
}

impl Lanes {
    /// Calls `with` for each element of some lanes, in the order of memory as far as it can, with the place
    /// that it would have if they lay end to end.
    fn visit<T>(
        &self,
        address: usize,
        lanes: std::ops::Range<usize>,
        length: usize,
        mut with: impl FnMut(usize, *mut T),
    ) {
        let start = |lane: usize| {
            let offset = lane / self.inner * length * self.inner + lane % self.inner;
            with_exposed_provenance_mut::<T>(address).wrapping_add(offset)
        };
        if self.inner == 1 {
            let first = start(lanes.start);
            return (0..lanes.len() * length).for_each(|at| with(at, first.wrapping_add(at)));
        }
        let starts: Vec<_> = lanes.map(start).collect();
        for at in 0..length {
            for (lane, start) in starts.iter().enumerate() {
                with(lane * length + at, start.wrapping_add(at * self.inner));
            }
        }
    }
}
