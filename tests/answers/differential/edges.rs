//! The values that the functions are given.

use xp::{Complex, Element, bf16, f8e4m3, f8e5m2, f16};

pub trait Edges: Element {
    fn edges() -> Vec<Self>;
}

impl Edges for bool {
    fn edges() -> Vec<Self> {
        vec![false, true]
    }
}

macro_rules! integers {
    ($($ty:ty),*) => {$(
        /// With shifts up to and beyond every width.
        impl Edges for $ty {
            fn edges() -> Vec<Self> {
                let small = [0, 1, 2, 3, 7, 8, 9, 10, 16, 31, 32, 33, 63, 64, 65, 100, -1, -2, -7, -64];
                let wide = [46_341, (1 << 24) + 1, (1 << 53) + 1, 0x1234_5678_9abc_def0, (1 << 60) + (1 << 36) + 1];
                let limits = [Self::MIN, Self::MIN + 1, Self::MAX / 2 + 1, Self::MAX - 1, Self::MAX];
                small.into_iter().chain(wide).map(|n: i64| n as Self).chain(limits).collect()
            }
        }
    )*};
}

integers!(i8, i16, i32, i64, u8, u16, u32, u64);

macro_rules! floats {
    ($($ty:ty),*) => {$(
        /// With ties, subnormals, and the limits of the integers.
        impl Edges for $ty {
            fn edges() -> Vec<Self> {
                let plain = [0.0, 0.1, 0.49999997, 0.5, 1.0, 1.5, 2.5, 3.0, 7.3, 127.9, 255.5, 256.0, 32768.0];
                let limits = [31, 32, 63, 64].map(|bits| 2f64.powi(bits));
                let own = [Self::from_bits(1), Self::MIN_POSITIVE, Self::EPSILON, Self::MAX, Self::INFINITY];
                let positive = plain.into_iter().chain(limits).map(Self::of).chain(own);
                positive.flat_map(|x| [x, -x]).chain([Self::NAN]).collect()
            }
        }
    )*};
}

floats!(f16, bf16, f32, f64);

macro_rules! every_byte {
    ($($ty:ty),*) => {$(
        impl Edges for $ty {
            fn edges() -> Vec<Self> {
                (0..=255).map(Self::from_bits).collect()
            }
        }
    )*};
}

every_byte!(f8e4m3, f8e5m2);

impl<T: Element> Edges for Complex<T>
where
    Self: Element,
{
    fn edges() -> Vec<Self> {
        let parts = [0.0, -0.0, 0.3, -1.7, 2.0, f64::INFINITY, f64::NAN].map(T::of);
        parts.iter().flat_map(|&re| parts.map(|im| Self::new(re, im))).collect()
    }
}
