//! Running sums and products.

use std::sync::LazyLock;

use xp_jit::{Axes, Element, Result, ScanKernel, Storable};

use crate::axes::one_or_flat;
use crate::builtin::{PRODUCT, WELL_FORMED, accumulator, is_whole, preamble};
use crate::{Array, ArrayBase};

pub(crate) static CUMSUM: LazyLock<ScanKernel> = LazyLock::new(|| kernel("cumsum", "a + b"));
static CUMPROD: LazyLock<ScanKernel> = LazyLock::new(|| kernel("cumprod", "a * b"));

/// For floats and complex numbers, where the product of a part of a row may be out of range.
static SCALED_CUMPROD: LazyLock<ScanKernel> = LazyLock::new(|| {
    let (map, post) = ("op::factor(S(x))", "z = Z(op::product<S>(a))");
    let kernel = ScanKernel::new("T x, S zero", "Z z", map, "a * b", post, "cumprod");
    kernel.expect(WELL_FORMED).reduce_type("op::Product<S>").preamble(&preamble(PRODUCT))
});

fn kernel(name: &str, reduce: &str) -> ScanKernel {
    let kernel = ScanKernel::new("T x, S zero", "Z z", "x", reduce, "z = Z(a)", name);
    kernel.expect(WELL_FORMED).reduce_type("S")
}

/// Each takes one axis, or `..` for the flattened array. Integers are widened to 64 bits, and then
/// wrap; 16-bit floats accumulate in `f32`.
impl<T: Element, O> ArrayBase<T, O> {
    /// The sum of the elements up to each.
    #[doc = example!("assert_eq!(array![1i32, 2, 3]?.cumsum(0)?.to_vec()?, [1, 3, 6]);")]
    pub fn cumsum(&self, axis: impl Axes) -> Result<Array<T::Sum>> {
        self.scanned(&CUMSUM, one_or_flat("cumsum", &axis, self.shape())?)
    }

    /// The product of the elements up to each. A product of floats that fits its type is right, even
    /// if earlier ones do not fit.
    #[doc = example!("assert_eq!(array![2i32, 3, 4]?.cumprod(0)?.to_vec()?, [2, 6, 24]);")]
    pub fn cumprod(&self, axis: impl Axes) -> Result<Array<T::Sum>> {
        let kernel = if is_whole(T::DTYPE) { &CUMPROD } else { &SCALED_CUMPROD };
        self.scanned(kernel, one_or_flat("cumprod", &axis, self.shape())?)
    }

    fn scanned(&self, kernel: &ScanKernel, axis: Option<usize>) -> Result<Array<T::Sum>> {
        let inputs = [self.into(), accumulator(T::Sum::DTYPE)];
        match axis {
            Some(axis) => kernel.axis(axis).call(inputs),
            None => kernel.call::<Array<_>>(inputs)?.reshape(self.len()),
        }
    }
}
