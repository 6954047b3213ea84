//! A sequence of random numbers that a thread carries along.

use xp_jit_macros::{Storable, device};

use super::{from_bits, philox};
use crate::Float;

/// The last word of Philox's counter has this bit for a generator, and for none of the functions without a state.
const OF_GENERATOR: u32 = 1 << 31;

/// Up to this many trials or expected events are drawn one by one.
const FEW: u64 = 16;

/// Random numbers one after another, for code that cannot tell how many it will need. The same seed and stream give the same
/// numbers on every device and on the host, up to the rounding of functions such as `ln`.
///
/// A generator can be kept in an array from one launch to the next.
///
/// ```
/// # use xp_jit::gpu::random::Generator;
/// let mut generator = Generator::new(7, 0);
/// let throws: Vec<_> = (0..100).map(|_| 1 + generator.below(6)).collect();
/// assert!((1..=6).all(|face| throws.contains(&face)));
/// ```
#[derive(Clone, Copy, Debug, Storable)]
#[xp(crate = crate)]
#[repr(C)]
pub struct Generator {
    seed: u64,
    stream: u64,
    /// How many words it has given.
    drawn: u64,
    /// The words that are left from Philox's latest four, with the next one first.
    spare: [u32; 4],
}

#[device(crate = crate)]
impl Generator {
    /// The generator for one stream of a seed. Give each thread a stream of its own, such as its index.
    pub fn new(seed: u64, stream: u64) -> Self {
        Self { seed, stream, drawn: 0, spare: [0; 4] }
    }

    /// 32 random bits.
    pub fn bits(&mut self) -> u32 {
        if self.drawn.is_multiple_of(4) {
            let (key, round) = ([self.seed as u32, (self.seed >> 32) as u32], self.drawn / 4);
            let last = OF_GENERATOR | (round >> 32) as u32;
            self.spare =
                philox(key, [self.stream as u32, (self.stream >> 32) as u32, round as u32, last]);
        }
        let [next, a, b, c] = self.spare;
        self.spare = [a, b, c, 0];
        self.drawn = self.drawn.wrapping_add(1);
        next
    }

    /// An integer below `end`, each with the same chance. It panics if `end` is 0.
    #[track_caller]
    pub fn below(&mut self, end: u64) -> u64 {
        assert!(end > 0, "no number is below 0");
        let mask = u64::MAX >> ((end - 1) | 1).leading_zeros();
        loop {
            let high = if mask >> 32 == 0 { 0 } else { u64::from(self.bits()) << 32 };
            let found = (high | u64::from(self.bits())) & mask;
            if found < end {
                return found;
            }
        }
    }

    /// Uniform in [0, 1).
    pub fn uniform(&mut self) -> f32 {
        from_bits::fraction(self.bits())
    }

    /// As [`uniform`](Self::uniform), with 53 bits.
    pub fn uniform_f64(&mut self) -> f64 {
        from_bits::long_fraction(self.bits(), self.bits())
    }

    /// Normal, with the mean 0 and the variance 1.
    pub fn normal(&mut self) -> f32 {
        from_bits::box_muller(self.uniform(), self.uniform())[0]
    }

    /// As [`normal`](Self::normal), with 53 bits.
    pub fn normal_f64(&mut self) -> f64 {
        from_bits::box_muller(self.uniform_f64(), self.uniform_f64())[0]
    }

    /// Exponential, with the mean 1.
    pub fn exponential(&mut self) -> f32 {
        (-self.uniform()).ln_1p().abs()
    }

    /// `true` with this chance. It panics unless the chance is from 0 to 1.
    #[track_caller]
    pub fn bernoulli(&mut self, chance: f64) -> bool {
        expect_chance(chance);
        self.uniform_f64() < chance
    }

    /// From the gamma distribution with this shape and the scale 1. It panics unless the shape is positive and finite.
    #[track_caller]
    pub fn gamma(&mut self, shape: f64) -> f64 {
        self.ln_of_gamma(checked_shape(shape)).exp()
    }

    /// From the beta distribution. It panics unless both shapes are positive and finite.
    #[track_caller]
    pub fn beta(&mut self, a: f64, b: f64) -> f64 {
        // With small shapes, both gamma variates themselves would often be 0.
        Float::sigmoid(self.ln_of_gamma(checked_shape(a)) - self.ln_of_gamma(checked_shape(b)))
    }

    /// How many of so many trials succeed, each with this chance. It panics unless the chance is from 0 to 1.
    #[track_caller]
    pub fn binomial(&mut self, trials: u64, chance: f64) -> u64 {
        expect_chance(chance);
        self.successes(trials, chance)
    }

    /// From the Poisson distribution. It panics unless the mean is from 0 to 1e18.
    #[track_caller]
    pub fn poisson(&mut self, mean: f64) -> u64 {
        assert!((0.0..=1e18).contains(&mean), "a Poisson distribution cannot have the mean {mean}");
        self.events(mean)
    }

    /// By Marsaglia and Tsang's method. A shape below 1 is raised by 1, and the result made smaller for it.
    fn ln_of_gamma(&mut self, shape: f64) -> f64 {
        let is_small = shape < 1.0;
        let correction =
            if is_small { ((-self.uniform_f64()).ln_1p() / shape).max(f64::MIN) } else { 0.0 };
        let mode = if is_small { shape + 2.0 / 3.0 } else { shape - 1.0 / 3.0 };
        loop {
            let (x, threshold) = (self.normal_f64(), (-self.uniform_f64()).ln_1p());
            let step = x / (3.0 * mode.sqrt());
            let (ln_of_cube, cube_less_one) =
                (3.0 * step.ln_1p(), step * (3.0 + step * (3.0 + step)));
            if step > -1.0 && threshold < 0.5 * x * x + mode * (ln_of_cube - cube_less_one) {
                return mode.ln() + ln_of_cube + correction;
            }
        }
    }

    /// Each trial is a uniform number that succeeds below the chance. The middle one of those has a beta distribution, and
    /// settles half of the others.
    fn successes(&mut self, mut trials: u64, mut chance: f64) -> u64 {
        let mut count = 0;
        while trials > FEW && 0.0 < chance && chance < 1.0 {
            let rank = trials.div_ceil(2);
            let middle = Float::sigmoid(
                self.ln_of_gamma(rank as f64) - self.ln_of_gamma((trials - rank + 1) as f64),
            );
            if middle < chance {
                count += rank;
                trials -= rank;
                chance = (chance - middle) / (1.0 - middle);
            } else {
                trials = rank - 1;
                chance /= middle;
            }
        }
        if trials > FEW {
            return if chance >= 1.0 { count + trials } else { count };
        }
        count + (0..trials).filter(|_| self.uniform_f64() < chance).count() as u64
    }

    /// Counts the events of a Poisson process up to a time. The time of a late one has a gamma distribution.
    fn events(&mut self, mut time: f64) -> u64 {
        let mut count = 0;
        while time > FEW as f64 {
            let rank = (time * 0.875) as u64;
            let arrival = self.ln_of_gamma(rank as f64).exp();
            if arrival >= time {
                return count + self.successes(rank - 1, time / arrival);
            }
            count += rank;
            time -= arrival;
        }
        let (least, mut product) = ((-time).exp(), self.uniform_f64());
        while product > least {
            count += 1;
            product *= self.uniform_f64();
        }
        count
    }
}

#[device(crate = crate)]
#[track_caller]
fn expect_chance(chance: f64) {
    assert!((0.0..=1.0).contains(&chance), "a chance is from 0 to 1, and cannot be {chance}");
}

/// The shape, by way of its bits. That has a gradient for the shape refused, which would ignore the draws that are rejected.
#[device(crate = crate)]
#[track_caller]
fn checked_shape(shape: f64) -> f64 {
    assert!(
        shape > 0.0 && shape.is_finite(),
        "a distribution's shape is positive and finite, and cannot be {shape}"
    );
    f64::from_bits(shape.to_bits())
}
