//! Floats and complex numbers, through generic functions where Rust has those.

use xp::{Complex, Element, Float, bf16, device, f16};

#[device]
fn exact<T: Float>(a: T, b: T) -> [T; 28] {
    let mut c = a;
    c *= b;
    c += T::of(0.1);
    // Rust does not say which of two zeros is the lesser.
    let (low, high) = if a == b { (a, a) } else { (a.min(b), a.max(b)) };
    let sign = if b.is_nan() { T::MAX } else { b };
    let order =
        u8::from(a < b) + 2 * u8::from(a <= b) + 4 * u8::from(a == b) + 8 * u8::from(a != b);
    let kind = u8::from(a.is_nan()) + 2 * u8::from(a.is_finite()) + 4 * u8::from(a.is_infinite());
    let kind = kind + 8 * u8::from(a.is_normal()) + 16 * u8::from(sign.is_sign_negative());
    [
        a + b,
        a - b,
        a * b,
        a / b,
        a % b,
        -a,
        c,
        a * b - a,
        a.mul_add(b, -a),
        a.sqrt(),
        a.recip(),
        a.abs(),
        a.floor(),
        a.ceil(),
        a.round(),
        a.round_ties_even(),
        a.trunc(),
        a.fract(),
        a.signum(),
        a.copysign(sign),
        low,
        high,
        a.clamp(T::of(-1.0), T::of(2.0)),
        a.rem_euclid(b),
        a.div_euclid(b),
        a.to_radians(),
        order.cast(),
        kind.cast(),
    ]
}

#[device]
fn inexact<T: Float>(a: T, b: T) -> [T; 28] {
    let (sine, cosine) = a.sin_cos();
    // Rust's own formulas for the inverse hyperbolic functions overflow early. And one step above
    // the greatest float is infinity, so `hypot` is kept below that.
    let tame = a.clamp(T::of(-1e4), T::of(1e4));
    [
        a.exp(),
        a.exp2(),
        a.exp_m1(),
        a.ln(),
        a.ln_1p(),
        a.log2(),
        a.log10(),
        a.log(b),
        a.cbrt(),
        (a * T::of(0.5)).hypot(b * T::of(0.5)),
        a.powf(b),
        a.powi(3),
        a.powi(-2),
        sine,
        cosine,
        a.tan(),
        a.asin(),
        a.acos(),
        a.atan(),
        a.atan2(b),
        a.sinh(),
        a.cosh(),
        a.tanh(),
        tame.asinh(),
        tame.max(T::of(0.0)).acosh(),
        a.atanh(),
        a.erf() + a.erfc() * T::of(2.0),
        a.to_degrees(),
    ]
}

#[device]
fn integers<T: Element>(a: T) -> [u64; 9] {
    [
        a.cast::<i8>() as u64,
        a.cast::<u8>() as u64,
        a.cast::<i16>() as u64,
        a.cast::<u16>() as u64,
        a.cast::<i32>() as u64,
        a.cast::<u32>() as u64,
        a.cast::<i64>() as u64,
        a.cast(),
        a.cast::<bool>() as u64,
    ]
}

#[device]
fn floats<T: Element>(a: T) -> [f64; 5] {
    let z: Complex<f32> = a.cast();
    [a.cast::<f16>().cast(), a.cast::<bf16>().cast(), z.re.into(), z.im.into(), a.cast()]
}

macro_rules! of_reals {
    ($($name:ident: $T:ty, $tolerance:literal;)*) => {$(
        mod $name {
            use super::*;

            functions! {
                fn exactly(a: $T, b: $T) -> [$T; 28] { exact(a, b) }
                fn nearly(a: $T, b: $T) -> [$T; 28] ~ $tolerance => { inexact(a, b) }
                fn to_integers(a: $T, _b: bool) -> [u64; 9] { integers(a) }
                fn to_floats(a: $T, _b: bool) -> [f64; 5] { floats(a) }
            }
        }
    )*};
}

of_reals! {
    float16: f16, 1e-3;
    bfloat16: bf16, 8e-3;
    float32: f32, 1e-6;
    float64: f64, 2e-15;
}

macro_rules! of_complexes {
    ($($name:ident: $T:ident, $tolerance:literal;)*) => {$(
        mod $name {
            use super::*;
            type Z = Complex<$T>;

            functions! {
                fn exactly(a: Z, b: Z) -> [Z; 20] {
                    let mut c = a;
                    c *= b;
                    c -= b.re;
                    c.im += 1.0;
                    let kind = u8::from(a.is_nan()) + 2 * u8::from(a.is_infinite()) + 4 * u8::from(a.is_finite());
                    // num-complex gives NaNs for any other divisor.
                    let divisor = if b.is_finite() && b != Z::ZERO { b } else { Z::new(0.5, -0.25) };
                    [
                        a + b, a - b, a * b, a / divisor, -a, c, a + b.re, a * b.re, a / b.re, b.re - a, b.re * a,
                        a.conj(), divisor.inv(), a.scale(b.re).unscale(b.im), a.powu(5), a * Z::i() + Z::ONE,
                        Complex::new(a.norm_sqr(), (a == b).cast()), Complex { re: a.im, ..b }, b.im.into(), kind.cast(),
                    ]
                }

                fn nearly(a: Z, b: Z) -> [Z; 25] ~ $tolerance => {
                    let special = a.exp();
                    // Elsewhere the results at infinities and on cuts are accidents of the formulas.
                    let usable = a.is_finite() && a.re != 0.0 && a.im != 0.0;
                    let z = if usable { a } else { Z::new(0.5, -0.25) };
                    let w = if b.is_finite() { b } else { z };
                    let (radius, angle) = z.to_polar();
                    [
                        special, if a.is_finite() { a.sqrt() } else { z }, z.ln(), z.log10(), z.log2(), z.exp2(), z.cbrt(),
                        z.powf(w.re), z.powc(w), z.powi(-3), w.re / z, z.sin(), z.cos(), z.tan(), z.sinh(), z.cosh(), z.tanh(), z.asin(),
                        z.acos(), z.atan(), z.asinh(), z.acosh(), z.atanh(),
                        Complex::from_polar(radius, angle) * Z::cis(w.re), Z::new(z.norm() + z.l1_norm(), z.arg()),
                    ]
                }

                fn to_floats(a: Z, _b: bool) -> [f64; 5] { floats(a) }
            }
        }
    )*};
}

of_complexes! {
    complex64: f32, 2e-6;
    complex128: f64, 4e-15;
}

#[allow(
    clippy::unnecessary_cast,
    clippy::excessive_precision,
    reason = "the literals are the point"
)]
mod concrete {
    use super::*;

    functions! {
        fn single_as(a: f32, b: f64) -> [u64; 12] {
            [
                a as i8 as u64, a as u8 as u64, a as i32 as u64, a as u32 as u64, a as i64 as u64, a as u64,
                b as i16 as u64, b as u16 as u64, b as i32 as u64, b as u32 as u64, b as isize as u64, b as usize as u64,
            ]
        }

        fn bit_patterns(a: u32, b: u64) -> [u64; 5] {
            let (x, y) = (f32::from_bits(a), f64::from_bits(b));
            let half = f16::from_bits(a as u16);
            let subnormal = x.is_subnormal() as u64 + 2 * y.is_subnormal() as u64;
            [x.to_bits().into(), y.to_bits(), half.to_bits().into(), subnormal, (-x).is_sign_positive() as u64]
        }

        fn halves(a: f32, b: f16) -> [f32; 8] {
            let (half, brain) = (f16::from_f32(a), bf16::from_f32(a));
            [
                half.to_f32(), brain.to_f32(), f32::from(b), b.to_f64() as f32, f16::from_f64(a.into()).to_f32(),
                (half * b + f16::ONE).into(), half.max(f16::PI).min(f16::MAX).to_f32(), b.signum().to_f32(),
            ]
        }

        // With a fused multiply-add the first would be the product's rounding error.
        fn nothing_is_contracted(a: f32, b: f64) -> [f64; 3] {
            let product = a * 0.1;
            [f64::from(a * 0.1 - product), b * 0.3 + b, f64::from(a * a + 1.0 / a)]
        }

        fn literals(_a: bool, _b: bool) -> [f64; 12] {
            let (single, double) = (0.1, 0.1);
            let narrow: f32 = single;
            [
                narrow.into(), double, 1e-45f32.into(), 5e-324, -0.0, 16_777_217 as f32 as f64,
                1.000_000_059_604_644_775_390_626 as f32 as f64, f32::MAX.into(), f64::NEG_INFINITY,
                1.0f64.copysign(-f64::NAN), std::f64::consts::PI, 1.0f32.copysign(f32::NAN).into(),
            ]
        }
    }
}

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let reals = [float16::trials, bfloat16::trials, float32::trials, float64::trials];
    let others = [complex64::trials, complex128::trials, concrete::trials];
    reals.iter().chain(&others).flat_map(|trials| trials()).collect()
}
