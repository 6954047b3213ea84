//! The two floats of 8 bits. They round as NumPy's `ml_dtypes`, PyTorch and JAX do.

use std::cmp::Ordering;
use std::fmt;

/// How a format divides its seven bits of magnitude. include/xp/byte_formats.cuh has the same for devices.
struct Format {
    fraction_bits: i32,
    /// The exponent of the least normal number.
    least_exponent: i32,
    /// The bits of the largest finite number. The next bits are what an overflow gives.
    largest: u8,
}

const NAN: u8 = 0x7f;

impl Format {
    fn narrow(&self, value: f32) -> u8 {
        let sign = u8::from(value.is_sign_negative()) << 7;
        if value.is_nan() {
            return NAN;
        }
        let size = value.abs().min(1e6);
        let exponent = libm::ilogbf(size).max(self.least_exponent);
        // The leading one of a normal number adds the 1 that its exponent's field lacks so far.
        let steps = libm::scalbnf(size, self.fraction_bits - exponent).round_ties_even() as i32;
        let bits = ((exponent - self.least_exponent) << self.fraction_bits) + steps;
        sign | bits.min(i32::from(self.largest) + 1) as u8
    }

    fn widen(&self, bits: u8) -> f32 {
        let magnitude = bits & NAN;
        let size = if magnitude <= self.largest {
            let above_least = (i32::from(magnitude) >> self.fraction_bits).max(1) - 1;
            let steps = i32::from(magnitude) - (above_least << self.fraction_bits);
            libm::scalbnf(steps as f32, above_least + self.least_exponent - self.fraction_bits)
        } else if magnitude == self.largest + 1 && magnitude != NAN {
            f32::INFINITY
        } else {
            f32::NAN
        };
        if bits == magnitude { size } else { -size }
    }
}

macro_rules! formats {
    ($($(#[$doc:meta])* $name:ident: $fraction_bits:literal, $least_exponent:literal, $largest:literal;)*) => {$(
        $(#[$doc])*
        ///
        /// The type is for storage and for tensor cores. It has comparisons but no arithmetic: convert it with `to_f32`
        /// or `cast`, or pass its arrays to the `widened` form of a fused function.
        #[derive(Clone, Copy, Default)]
        #[repr(transparent)]
        #[allow(non_camel_case_types, reason = "it is a number, as `f16` is")]
        pub struct $name(u8);

        impl $name {
            const FORMAT: Format = Format { fraction_bits: $fraction_bits, least_exponent: $least_exponent, largest: $largest };

            /// The largest finite value.
            pub const MAX: Self = Self($largest);
            /// The negative of [`MAX`](Self::MAX).
            pub const MIN: Self = Self($largest | 0x80);
            /// Not a number.
            pub const NAN: Self = Self(NAN);

            /// The number that has these bits.
            pub const fn from_bits(bits: u8) -> Self {
                Self(bits)
            }

            /// The number's bits.
            pub const fn to_bits(self) -> u8 {
                self.0
            }

            /// The nearest number, and of two the even one.
            pub fn from_f32(value: f32) -> Self {
                Self(Self::FORMAT.narrow(value))
            }

            /// The same number, exactly.
            pub fn to_f32(self) -> f32 {
                Self::FORMAT.widen(self.0)
            }
        }

        // SAFETY: it is one byte, and each byte is a value.
        unsafe impl bytemuck::Zeroable for $name {}
        // SAFETY: as above.
        unsafe impl bytemuck::Pod for $name {}

        impl From<$name> for f32 {
            fn from(value: $name) -> Self {
                value.to_f32()
            }
        }

        impl From<$name> for f64 {
            fn from(value: $name) -> Self {
                value.to_f32().into()
            }
        }

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                self.to_f32() == other.to_f32()
            }
        }

        impl PartialOrd for $name {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                self.to_f32().partial_cmp(&other.to_f32())
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Debug::fmt(&self.to_f32(), f)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(&self.to_f32(), f)
            }
        }
    )*};
}

formats! {
    /// A float with 4 bits of exponent and 3 of fraction: PyTorch's `float8_e4m3fn`. Its largest value is 448. It has no
    /// infinity, so what overflows becomes NaN.
    ///
    /// ```
    /// # use xp_jit::f8e4m3;
    /// assert_eq!(f8e4m3::from_f32(3.3).to_f32(), 3.25);
    /// assert!(f8e4m3::from_f32(500.0).to_f32().is_nan());
    /// ```
    f8e4m3: 3, -6, 0x7e;

    /// A float with 5 bits of exponent and 2 of fraction: PyTorch's `float8_e5m2`. Its largest value is 57,344, and what
    /// overflows becomes infinite.
    f8e5m2: 2, -14, 0x7b;
}
