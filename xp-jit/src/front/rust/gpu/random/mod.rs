//! Random numbers that are a function of a seed and a counter, such as an element's index. They need
//! no state, and are the same on every device and on the host, normal ones up to rounding.
//!
//! [`bits`], [`uniform`], [`normal`] and their `_f64` forms are independent of each other, also for one
//! seed and counter. A second number of the same kind needs another counter, or else a [`Generator`].
//!
//! Neighbouring counters take their numbers from the same 128 bits. So in a fused function whose counter is a
//! [`coordinate`](crate::coordinate), a GPU's thread computes those bits once for up to four elements.

mod generator;

pub use generator::Generator;
use xp_jit_macros::device;

// The last word of Philox's counter names the distribution. That of `bits` is 0.
const UNIFORM: u32 = 1;
const UNIFORM_F64: u32 = 2;
const NORMAL: u32 = 3;
const NORMAL_F64: u32 = 4;

/// Philox4x32-10, by Salmon, Moraes, Dror and Shaw: 128 random bits.
#[device(crate = crate)]
pub fn philox(mut key: [u32; 2], mut counter: [u32; 4]) -> [u32; 4] {
    for _ in 0..10 {
        let first = 0xd251_1f53 * u64::from(counter[0]);
        let second = 0xcd9e_8d57 * u64::from(counter[2]);
        counter = [
            (second >> 32) as u32 ^ counter[1] ^ key[0],
            second as u32,
            (first >> 32) as u32 ^ counter[3] ^ key[1],
            first as u32,
        ];
        key = [key[0].wrapping_add(0x9e37_79b9), key[1].wrapping_add(0xbb67_ae85)];
    }
    counter
}

/// 128 random bits: [`philox`], with the low halves first and the counter's last two words zero.
#[device(crate = crate)]
pub fn bits(seed: u64, counter: u64) -> [u32; 4] {
    bits_for(0, seed, counter)
}

#[device(crate = crate)]
fn bits_for(distribution: u32, seed: u64, counter: u64) -> [u32; 4] {
    let key = [seed as u32, (seed >> 32) as u32];
    philox(key, [counter as u32, (counter >> 32) as u32, 0, distribution])
}

/// Uniform in [0, 1).
#[device(crate = crate)]
pub fn uniform(seed: u64, counter: u64) -> f32 {
    let [a, b, c, d] = bits_for(UNIFORM, seed, counter / 4);
    let (even, odd) = if counter & 2 == 0 { (a, b) } else { (c, d) };
    from_bits::fraction(if counter & 1 == 0 { even } else { odd })
}

/// As [`uniform`], with 53 bits.
#[device(crate = crate)]
pub fn uniform_f64(seed: u64, counter: u64) -> f64 {
    let [even, odd] = uniforms_f64(seed, counter / 2);
    if counter & 1 == 0 { even } else { odd }
}

/// Normal, with the mean 0 and the variance 1.
#[device(crate = crate)]
pub fn normal(seed: u64, counter: u64) -> f32 {
    let [a, b, c, d] = bits_for(NORMAL, seed, counter / 4);
    let (radius, angle) = if counter & 2 == 0 { (a, c) } else { (b, d) };
    let [even, odd] =
        from_bits::box_muller(from_bits::fraction(radius), from_bits::fraction(angle));
    if counter & 1 == 0 { even } else { odd }
}

/// As [`normal`], with 53 bits.
#[device(crate = crate)]
pub fn normal_f64(seed: u64, counter: u64) -> f64 {
    let [even, odd] = normals_f64(seed, counter / 2);
    if counter & 1 == 0 { even } else { odd }
}

/// [`uniform`] for the four counters from `4 * counter` on, at the cost of one.
#[device(crate = crate)]
pub fn uniforms(seed: u64, counter: u64) -> [f32; 4] {
    from_bits::uniforms(bits_for(UNIFORM, seed, counter))
}

/// [`uniform_f64`] for the two counters from `2 * counter` on.
#[device(crate = crate)]
pub fn uniforms_f64(seed: u64, counter: u64) -> [f64; 2] {
    from_bits::uniforms_f64(bits_for(UNIFORM_F64, seed, counter))
}

/// [`normal`] for the four counters from `4 * counter` on.
#[device(crate = crate)]
pub fn normals(seed: u64, counter: u64) -> [f32; 4] {
    from_bits::normals(bits_for(NORMAL, seed, counter))
}

/// [`normal_f64`] for the two counters from `2 * counter` on.
#[device(crate = crate)]
pub fn normals_f64(seed: u64, counter: u64) -> [f64; 2] {
    from_bits::normals_f64(bits_for(NORMAL_F64, seed, counter))
}

/// Turns 128 random bits into floats. xp-array's `Rng` uses these with counters of its own.
#[doc(hidden)]
pub mod from_bits {
    use std::f64::consts::TAU;

    use xp_jit_macros::device;

    use crate::Float;

    #[device(crate = crate)]
    pub fn uniforms(bits: [u32; 4]) -> [f32; 4] {
        [fraction(bits[0]), fraction(bits[1]), fraction(bits[2]), fraction(bits[3])]
    }

    #[device(crate = crate)]
    pub fn uniforms_f64(bits: [u32; 4]) -> [f64; 2] {
        [long_fraction(bits[0], bits[1]), long_fraction(bits[2], bits[3])]
    }

    #[device(crate = crate)]
    pub fn normals(bits: [u32; 4]) -> [f32; 4] {
        let [a, b, c, d] = uniforms(bits);
        let (first, second) = (box_muller(a, c), box_muller(b, d));
        [first[0], first[1], second[0], second[1]]
    }

    #[device(crate = crate)]
    pub fn normals_f64(bits: [u32; 4]) -> [f64; 2] {
        let [radius, angle] = uniforms_f64(bits);
        box_muller(radius, angle)
    }

    /// Makes two normal numbers from two uniform ones.
    #[device(crate = crate)]
    pub(super) fn box_muller<T: Float>(radius: T, angle: T) -> [T; 2] {
        let radius = (T::of(-2.0) * (T::of(1.0) - radius).ln()).sqrt();
        let (sine, cosine) = (T::of(TAU) * angle).sin_cos();
        [radius * cosine, radius * sine]
    }

    #[device(crate = crate)]
    pub(super) fn fraction(word: u32) -> f32 {
        (word >> 8) as f32 / 16_777_216.0
    }

    #[device(crate = crate)]
    pub(super) fn long_fraction(high: u32, low: u32) -> f64 {
        ((u64::from(high) << 32 | u64::from(low)) >> 11) as f64 / 9_007_199_254_740_992.0
    }
}
