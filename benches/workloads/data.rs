//! Random inputs, and the check of a result against ndarray.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ndarray::{ArrayD, ArrayViewD, Zip};
use xp::{Array, Complex32, DType, Element, ElementwiseKernel, Result, f16};

const MIX: &str = "
    unsigned long long h = (i + (seed << 40)) * 0x9e3779b97f4a7c15ull;
    h = (h ^ h >> 31) * 0xbf58476d1ce4e5b9ull;
    const unsigned bits = (h ^ h >> 29) >> 20 & 0xffffff;
    y = below ? T(bits % below) : T(0.5f + bits * 0x1p-24f);";

/// Uniform in [0.5, 1.5); int32 below 4096, and other integers below 100.
pub fn random<T: Element>(shape: &[usize]) -> Result<Array<T>> {
    static SEED: AtomicU64 = AtomicU64::new(1);
    let below = match T::DTYPE {
        DType::I32 => 4096,
        DType::U8 => 100,
        _ => 0,
    };
    let kernel = ElementwiseKernel::new("uint64 seed, uint32 below", "T y", MIX, "random")?;
    let flat: Array<T> =
        kernel.size(shape.iter().product()).call((SEED.fetch_add(1, Relaxed), below))?;
    flat.reshape(shape)
}

pub fn on_host<T: Element>(array: &Array<T>) -> Result<ArrayD<T>> {
    Ok(ArrayD::from_shape_vec(array.shape(), array.to_vec()?).expect("the lengths agree"))
}

pub trait Checked: Element {
    fn is_near(self, expected: Self) -> bool {
        self == expected
    }
}

impl Checked for u8 {}
impl Checked for f16 {}
impl Checked for f64 {}

/// A fused multiply-add differs from Rust's arithmetic in the last bits.
impl Checked for f32 {
    fn is_near(self, expected: Self) -> bool {
        (self - expected).abs() <= 1e-6 * expected.abs()
    }
}

impl Checked for Complex32 {
    fn is_near(self, expected: Self) -> bool {
        (self - expected).norm() <= 1e-6 * expected.norm()
    }
}

/// Panics unless every element of `found` is `formula` of the broadcast `x` and `y`.
pub fn check<X: Copy, Y: Copy, Z: Checked>(
    id: &str,
    found: &Array<Z>,
    (x, y): (ArrayViewD<X>, ArrayViewD<Y>),
    formula: impl Fn(X, Y) -> Z,
) -> Result<()> {
    let found = on_host(found)?;
    let right = Zip::from(&found)
        .and_broadcast(x)
        .and_broadcast(y)
        .all(|z, &x, &y| z.is_near(formula(x, y)));
    assert!(right, "{id}: the result is wrong");
    Ok(())
}
