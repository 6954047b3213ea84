//! Parts and powers of the matrices in an array's last two axes.

use xp_jit::{Axis, DType, Element, Result, bail, coordinate};
use xp_jit_macros::fuse;

use crate::axes::List;
use crate::linalg::inverse;
use crate::{Array, ArrayBase};

/// Keeps the diagonals from `lowest` to `highest`.
#[fuse(crate = crate)]
fn band<T: Element>(x: T, lowest: isize, highest: isize) -> T {
    let diagonal = coordinate(x, Axis(-1)) as isize - coordinate(x, Axis(-2)) as isize;
    if lowest <= diagonal && diagonal <= highest { x } else { T::of(0.0) }
}

/// Diagonals are numbered as for [`diagonal`](Self::diagonal).
///
/// # Errors
///
/// Each but `diag` fails if there are fewer than two axes.
impl<T: Element, O> ArrayBase<T, O> {
    /// A copy with zeros above this diagonal.
    #[doc = example!("assert_eq!(array![[1, 2], [3, 4]]?.tril(0)?.to_vec()?, [1, 0, 3, 4]);")]
    pub fn tril(&self, diagonal: isize) -> Result<Array<T>> {
        self.matrix_shape("tril").and_then(|_| band(self, isize::MIN, diagonal))
    }

    /// A copy with zeros below this diagonal.
    #[doc = example!("assert_eq!(array![[1, 2], [3, 4]]?.triu(1)?.to_vec()?, [0, 2, 0, 0]);")]
    pub fn triu(&self, diagonal: isize) -> Result<Array<T>> {
        self.matrix_shape("triu").and_then(|_| band(self, diagonal, isize::MAX))
    }

    /// The sum of a diagonal.
    #[doc = example!("assert_eq!(array![[1i32, 2], [3, 4]]?.trace(0)?.item()?, 5);")]
    pub fn trace(&self, diagonal: isize) -> Result<Array<T::Sum>> {
        self.matrix_shape("trace")?;
        self.view().diagonal(diagonal)?.sum(-1)
    }

    /// Square matrices that have the last axis on a diagonal, and zeros elsewhere.
    #[doc = example!("assert_eq!(array![1, 2]?.diag(0)?.to_vec()?, [1, 0, 0, 2]);")]
    #[doc(alias = "diag_embed")]
    pub fn diag(&self, diagonal: isize) -> Result<Array<T>> {
        let mut shape = List::from(self.shape());
        let Some(len) = shape.pop() else {
            bail!(Shape, "`diag` needs an axis, and shape [] has none")
        };
        shape.extend([len.saturating_add(diagonal.unsigned_abs()); 2]);
        let mut matrices = self.zeros_beside(&shape)?;
        matrices.view_mut().diagonal(diagonal)?.assign(self)?;
        Ok(matrices)
    }

    /// Each square matrix multiplied by itself, so that it is a factor `exponent` times. For a negative exponent, the factor is
    /// the [inverse](Self::inv), which needs `f32`, `f64` or complex numbers.
    #[doc = example!("assert_eq!(array![[1i32, 1], [1, 0]]?.matrix_power(10)?.to_vec()?, [89, 55, 55, 34]);")]
    #[track_caller]
    pub fn matrix_power(&self, exponent: i64) -> Result<Array<T>> {
        let [rows, columns] = self.matrix_shape("matrix_power")?;
        if rows != columns {
            bail!(Shape, "`matrix_power` needs square matrices, not shape {:?}", self.shape());
        }
        let factor = match T::DTYPE {
            _ if exponent >= 0 => self.to_owned()?,
            DType::F32 | DType::F64 | DType::C64 | DType::C128 => {
                inverse("matrix_power", self.view().into_dyn())?.into_typed()?
            }
            dtype => bail!(
                DType,
                "`matrix_power` has no negative powers of {dtype}; cast the array to float32 or float64"
            ),
        };
        let exponent = exponent.unsigned_abs();
        let Some(top_bit) = exponent.checked_ilog2() else {
            let mut identities = self.zeros_like()?;
            return identities.view_mut().diagonal(0)?.fill(T::of(1.0)).map(|()| identities);
        };
        (0..top_bit).rev().try_fold(factor.to_owned()?, |power, bit| {
            let square = power.matmul(&power)?;
            if exponent >> bit & 1 == 1 { square.matmul(&factor) } else { Ok(square) }
        })
    }
}
