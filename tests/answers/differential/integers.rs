//! Operators, methods and casts, for each integer type.

#![allow(clippy::unnecessary_cast, reason = "one text serves all widths")]

macro_rules! of_all {
    ($($name:ident: $T:ident, $kind:ident;)*) => {
        $(mod $name {
            use xp::{Element, f16};
            type T = $T;

            functions! {
                fn operators(a: T, b: T) -> [T; 16] {
                    let divisor = if a.checked_div(b).is_some() { b } else { 3 };
                    let (mut c, mut d) = (a, a);
                    c += b;
                    c *= 3;
                    c ^= 5;
                    c >>= b;
                    d -= &b;
                    d <<= b as u8;
                    d /= 7;
                    d %= 11;
                    let order = T::from(a < b) | T::from(a <= b) << 1 | T::from(a == b) << 2;
                    let more = (a > b) as T + 2 * (a >= b) as T + 4 * (a != b) as T;
                    [a + b, a - b, a * b, a / divisor, a % divisor, a & b, a | b, a ^ b, !a, a << b, a >> b, c, d, order, more, (a + 1 > a) as T]
                }

                fn arithmetic(a: T, b: T) -> [T; 25] {
                    let (sum, difference, product) = (a.overflowing_add(b), a.overflowing_sub(b), a.overflowing_mul(b));
                    let flags = T::from(sum.1) + 2 * T::from(difference.1) + 4 * T::from(product.1);
                    let nonzero = if b == 0 { 5 } else { b };
                    let divisor = if a.checked_rem(b).is_none() { 3 } else { b };
                    [
                        sum.0, difference.0, product.0, flags,
                        a.saturating_add(b), a.saturating_sub(b), a.saturating_mul(b),
                        a.checked_add(b).unwrap_or(42), a.checked_sub(b).unwrap_or(42),
                        a.checked_mul(b).unwrap_or(42), a.checked_neg().unwrap_or(42),
                        a.wrapping_div(nonzero), a.wrapping_rem(nonzero), a.wrapping_neg(),
                        a.wrapping_add(b).wrapping_mul(b).wrapping_sub(a), a.wrapping_pow(b as u32),
                        a.wrapping_shl(b as u32), a.wrapping_shr(b as u32),
                        a.div_euclid(divisor), a.rem_euclid(divisor), a.abs_diff(b) as T,
                        a.min(b), T::max(a, b), a.clamp(b.min(9), b.max(9)), a.max(0).isqrt(),
                    ]
                }

                fn bits(a: T, b: T) -> [u64; 12] {
                    [
                        a.count_ones().into(), a.count_zeros().into(), a.leading_zeros().into(),
                        a.trailing_zeros().into(), a.leading_ones().into(), a.trailing_ones().into(),
                        a.rotate_left(b as u32) as u64, a.rotate_right(b as u32) as u64,
                        a.swap_bytes() as u64, a.reverse_bits() as u64,
                        a.max(1).ilog2().into(), a.max(1).ilog10().into(),
                    ]
                }

                fn casts(a: T, b: bool) -> [u64; 13] {
                    [
                        a as i8 as u64, a as u8 as u64, a as i16 as u64, a as u16 as u64, a as i32 as u64,
                        a as u32 as u64, a as isize as u64, (a as f32).to_bits().into(), (a as f64).to_bits(),
                        a.cast::<f16>().to_bits().into(), a.cast::<bool>() as u64, b as T as u64, T::of(300.7) as u64,
                    ]
                }
            }

            pub mod own {
                use super::T;
                $kind!();
            }
        })*

        pub fn trials() -> Vec<libtest_mimic::Trial> {
            [$($name::trials(), $name::own::trials()),*].into_iter().flatten().collect()
        }
    };
}

macro_rules! signed {
    () => {
        functions! {
            fn widened_negations(a: T, b: T) -> [i64; 7] {
                [-a as i64, (0 as T).wrapping_sub(a) as i64, a.wrapping_mul(-1) as i64, (!a + 1) as i64, a.wrapping_abs() as i64, -(b as i64) as T as i64, (-a > 0) as i64]
            }

            fn signs(a: T, b: T) -> [T; 8] {
                let tests = T::from(a.is_negative()) + 2 * T::from(a.is_positive());
                [-a, -&b, a.wrapping_abs(), a.max(-T::MAX).abs(), a.unsigned_abs() as T, a.signum(), tests, (a.cast_unsigned() >> 1) as T]
            }
        }
    };
}

macro_rules! unsigned {
    () => {
        functions! {
            fn multiples(a: T, b: T) -> [T; 7] {
                [
                    a.div_ceil(b.max(1)), (a / 2).next_multiple_of(b / 2 + 1), (a / 2).next_power_of_two(),
                    a.is_power_of_two().into(), a.is_multiple_of(b).into(), a.wrapping_add_signed(b.cast_signed()),
                    (a % 4).pow(3),
                ]
            }
        }
    };
}

of_all! {
    int8: i8, signed;
    int16: i16, signed;
    int32: i32, signed;
    int64: i64, signed;
    uint8: u8, unsigned;
    uint16: u16, unsigned;
    uint32: u32, unsigned;
    uint64: u64, unsigned;
}
