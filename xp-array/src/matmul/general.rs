//! The product with all its options.

use xp_jit::math::Finish;
use xp_jit::{DType, Element, Result, bail};

use super::{PLAINLY, Product};
use crate::builtin::{is_whole, part_count};
use crate::ownership::Mutable;
use crate::{Array, ArrayBase, ArrayView, Dyn};

/// A [`matmul`](ArrayBase::matmul) that gives a wider dtype, is scaled, adds to its output, or may use TF32.
///
/// The result has any dtype that holds all values of both operands, such as `f32` for `bf16`, or `i32` for `i8`. The operands
/// may differ in dtype.
#[doc = example!(
    "let a = array![[100i8, 100], [1, 2]]?;",
    "assert_eq!(Matmul::new(&a, &a.t()).call::<i32>()?.to_vec()?, [20_000, 300, 300, 5]);",
    "",
    "let (mut c, b) = (Array::<f32>::ones([2, 2])?, Array::<bf16>::eye(2)?);",
    "Matmul::new(&b, &b).scale(-0.5).add_into(&mut c)?;",
    "assert_eq!(c.to_vec()?, [0.5, 1.0, 1.0, 0.5]);"
)]
/// # Errors
///
/// Each call fails as `matmul` does, or if the result's dtype does not hold an operand's, or is an integer and has a scale.
#[derive(Clone, Debug)]
#[must_use]
#[doc(alias = "addmm", alias = "scaled_mm")]
pub struct Matmul<'a> {
    operands: [ArrayView<'a, Dyn>; 2],
    finish: Finish,
}

impl<'a> Matmul<'a> {
    /// The product of `a` and `b`.
    pub fn new<A: Element, B: Element, O, P>(
        a: &'a ArrayBase<A, O>,
        b: &'a ArrayBase<B, P>,
    ) -> Self {
        Self { operands: [a.view().into_dyn(), b.view().into_dyn()], finish: PLAINLY }
    }

    /// Multiplies the sums by a factor, before they are rounded to the result's dtype.
    pub fn scale(mut self, factor: f64) -> Self {
        self.finish.scale = factor;
        self
    }

    /// Lets a GPU round `f32` and `Complex32` operands to TF32, which has 11 significant bits, and use its tensor cores.
    pub fn allow_tf32(mut self) -> Self {
        self.finish.allows_tf32 = true;
        self
    }

    /// The product, as a new array of `Z`.
    pub fn call<Z: Element>(&self) -> Result<Array<Z>> {
        let product = self.product(Z::DTYPE)?;
        let mut result = Array::unfilled(product.a.device(), Z::DTYPE, &product.shape)?;
        product.write(result.view_mut().into_dyn(), self.finish).map(|()| result)
    }

    /// Overwrites `out`, which has the result's shape, with the product.
    pub fn call_into<Z: Element>(&self, out: &mut ArrayBase<Z, impl Mutable>) -> Result<()> {
        self.write("call_into", out, false)
    }

    /// Adds the product to `out`, which has the result's shape.
    pub fn add_into<Z: Element>(&self, out: &mut ArrayBase<Z, impl Mutable>) -> Result<()> {
        self.write("add_into", out, true)
    }

    fn write<Z: Element>(
        &self,
        operation: &str,
        out: &mut ArrayBase<Z, impl Mutable>,
        adds: bool,
    ) -> Result<()> {
        let product = self.product(Z::DTYPE)?;
        out.expect_result(operation, &product.shape, product.a.device())?;
        product.write(out.view_mut().into_dyn(), Finish { adds, ..self.finish })
    }

    fn product(&self, result: DType) -> Result<Product<'a>> {
        let [a, b] = self.operands.clone();
        if let Some(operand) =
            [a.dtype(), b.dtype()].into_iter().find(|&operand| !holds(result, operand))
        {
            bail!(
                DType,
                "`Matmul`: a result of {result} does not hold all values of {operand}; ask for a wider one, or cast the operand"
            );
        } else if is_whole(result) && self.finish.scale != 1.0 {
            bail!(DType, "`Matmul`: a result of {result} cannot have a scale; ask for floats");
        }
        Product::of(a, b)
    }
}

/// Whether each value of `narrow` is one of `wide` too.
fn holds(wide: DType, narrow: DType) -> bool {
    // The significant bits, the exponent that no value reaches, and whether there are negative, fractional and complex values.
    let measure = |dtype: DType| {
        let (bits, is_signed) = (
            8 * dtype.size(),
            !matches!(dtype, DType::Bool | DType::U8 | DType::U16 | DType::U32 | DType::U64),
        );
        let [digits, range] = match dtype {
            DType::Bool => [1, 1],
            DType::F8E4M3 => [4, 9],
            DType::F8E5M2 => [3, 16],
            DType::F16 => [11, 16],
            DType::BF16 => [8, 128],
            DType::F32 | DType::C64 => [24, 128],
            DType::F64 | DType::C128 => [53, 1024],
            _ => [bits - usize::from(is_signed); 2],
        };
        [digits, range, is_signed.into(), (!is_whole(dtype)).into(), part_count(dtype)]
    };
    measure(wide).into_iter().zip(measure(narrow)).all(|(wide, narrow)| wide >= narrow)
}
