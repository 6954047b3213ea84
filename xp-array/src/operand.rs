//! What operations take.

use xp_jit::{Arg, DType, Device, Element, Result, Scalar, Strided, bail, covers};

use crate::ownership::Ownership;
use crate::{ArrayBase, ArrayView, Dyn, DynArray};

/// An operand: a number, `&array`, an array or a view. A number counts as an array without axes,
/// which is on any device.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is neither a number nor an array",
    note = "pass a number, `&array`, an array or a view; copy host data with `Array::from_slice` first"
)]
pub trait ArrayLike {
    /// The type of the number, or of the elements.
    type Element;

    #[doc(hidden)]
    fn given(&self) -> Given<'_>;

    #[doc(hidden)]
    fn as_number(&self) -> Option<Self::Element> {
        None
    }
}

/// An [`ArrayLike`] without its type. It cannot be named outside, which seals that trait.
#[derive(Clone, Copy)]
pub enum Given<'a> {
    Scalar(Scalar),
    Borrowed(&'a Strided),
    /// An array that the caller has given up.
    Owned(&'a Strided),
}

impl<T: Element> ArrayLike for T {
    type Element = T;

    fn given(&self) -> Given<'_> {
        Given::Scalar((*self).into())
    }

    fn as_number(&self) -> Option<T> {
        Some(*self)
    }
}

impl<T, O: Ownership> ArrayLike for ArrayBase<T, O> {
    type Element = T;

    fn given(&self) -> Given<'_> {
        if O::OWNED { Given::Owned(&self.raw) } else { Given::Borrowed(&self.raw) }
    }
}

impl<T, O> ArrayLike for &ArrayBase<T, O> {
    type Element = T;

    fn given(&self) -> Given<'_> {
        Given::Borrowed(&self.raw)
    }
}

impl<'a> Given<'a> {
    pub(crate) fn array(self) -> Option<&'a Strided> {
        match self {
            Self::Scalar(_) => None,
            Self::Borrowed(array) | Self::Owned(array) => Some(array),
        }
    }

    pub(crate) fn arg(self) -> Arg<'a> {
        match self {
            Self::Scalar(scalar) => scalar.into(),
            Self::Borrowed(array) | Self::Owned(array) => Arg::array(array, false),
        }
    }

    pub(crate) fn dtype(self) -> DType {
        match self {
            Self::Scalar(scalar) => scalar.dtype(),
            Self::Borrowed(array) | Self::Owned(array) => array.dtype(),
        }
    }

    pub(crate) fn shape(self) -> &'a [usize] {
        self.array().map_or(&[], |array| array.layout().shape())
    }

    /// The array's, or else the current one.
    pub(crate) fn device(self) -> Result<Device> {
        self.array().map_or_else(Device::current, |array| Ok(array.device()))
    }

    /// A number is first put on `device`.
    pub(crate) fn view(self, device: Device) -> Result<ArrayView<'a, Dyn>> {
        Ok(ArrayView::from_raw(match self.array() {
            Some(array) => array.clone(),
            None => DynArray::filled(device, &[], self)?.raw,
        }))
    }

    /// Whether it broadcasts to `shape`.
    pub(crate) fn fits(self, shape: &[usize]) -> bool {
        covers(shape, self.shape())
    }

    /// As [`fits`](Self::fits), with an error that names `operation`.
    pub(crate) fn expect_fit(self, operation: &str, shape: &[usize]) -> Result<()> {
        if !self.fits(shape) {
            bail!(Shape, "`{operation}`: shape {:?} does not broadcast to {shape:?}", self.shape());
        }
        Ok(())
    }

    /// The array, if a result of this dtype may take its place, which is so only if nobody could
    /// tell. `other` is the operand beside it.
    pub(crate) fn spare(self, dtype: DType, other: Option<Given>) -> Option<&'a Strided> {
        let Self::Owned(array) = self else { return None };
        let suits = array.dtype() == dtype
            && array.layout().is_contiguous()
            && other.is_none_or(|other| other.fits(self.shape()));
        (suits && array.is_sole_owner()).then_some(array)
    }
}

pub(crate) fn expect_together(operation: &str, one: Device, other: Device) -> Result<()> {
    if one != other {
        bail!(
            Device,
            "`{operation}`: the arrays are on {one} and {other}; arrays never move by themselves"
        );
    }
    Ok(())
}

impl<T, O> ArrayBase<T, O> {
    /// For an array that is given to take a result of this shape, on this device.
    pub(crate) fn expect_result(
        &self,
        operation: &str,
        shape: &[usize],
        device: Device,
    ) -> Result<()> {
        if self.shape() != shape {
            bail!(
                Shape,
                "`{operation}`: the result has shape {shape:?}, and the output {:?}",
                self.shape()
            );
        }
        expect_together(operation, device, self.device())
    }
}
