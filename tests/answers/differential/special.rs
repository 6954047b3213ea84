//! The functions that only `Float` has, the 8-bit floats, generators, and arrays that are iterated by value.

use xp::gpu::random::Generator;
use xp::{Element, Float, bf16, device, f8e4m3, f8e5m2};

#[device]
fn special<T: Float>(a: T) -> [T; 4] {
    [a.rsqrt(), Float::sigmoid(a), Float::ln_gamma(a), a.erf_inv()]
}

fused_too! {
    fn special_f32(a: f32, _b: bool) -> [f32; 4] ~ 1e-6 => { special(a) }
    fn special_f64(a: f64, _b: bool) -> [f64; 4] ~ 2e-15 => { special(a) }
    fn special_bf16(a: bf16, _b: bool) -> [bf16; 4] ~ 8e-3 => { special(a) }

    fn widened_bytes(a: f8e4m3, b: f8e5m2) -> [f32; 5] {
        let order = u8::from(a < b.cast()) + 2 * u8::from(b == a.cast()) + 4 * u8::from(a >= f8e4m3::MIN);
        let next = f8e5m2::from_bits(b.to_bits().wrapping_add(1));
        [a.to_f32(), f32::from(b), order.into(), next.to_f32(), a.cast::<i8>().into()]
    }

    // The sums of two neighbours' halves are all the ties.
    fn narrowed_to_e4m3(a: f8e4m3, b: f8e4m3) -> [f8e4m3; 3] {
        let (a, b) = (a.to_f32(), b.to_f32());
        [f8e4m3::from_f32((a + b) / 2.0), (a * b).cast(), (f64::from(a + b) / 2.0 + 1e-12).cast()]
    }

    fn narrowed_to_e5m2(a: f8e5m2, b: f8e5m2) -> [f8e5m2; 3] {
        let (a, b) = (a.to_f32(), b.to_f32());
        [f8e5m2::from_f32((a + b) / 2.0), (a * b).cast(), (a + b).cast::<i32>().cast()]
    }

    fn whole_draws(a: u64, b: u64) -> [u64; 5] {
        let mut generator = Generator::new(a, b);
        let first = generator.bits();
        [first.into(), generator.below(b.max(1)), generator.bernoulli(0.5).into(), generator.uniform().to_bits().into(), generator.uniform_f64().to_bits()]
    }

    fn real_draws(a: u8, b: u8) -> [f64; 4] ~ 2e-6 => {
        let mut generator = Generator::new(a.into(), b.into());
        [generator.normal().into(), generator.exponential().into(), generator.gamma(0.3 + f64::from(b)), generator.poisson(a.into()) as f64]
    }

    fn arrays_by_value(a: i32, b: i32) -> [i32; 2] {
        let pairs = [[a, b], [b, 3], [4, a]].into_iter().zip([1, 2, 3]).skip(a as usize % 3).rev();
        [pairs.fold(0, |total, ([x, y], z)| total * 7 + x * z - y), [a, b, 5].into_iter().nth(b as usize % 4).unwrap_or(-1)]
    }
}
