//! New arrays. They are in C order, on the [current](Device::current) device.

use std::sync::LazyLock;

use xp_jit::{DType, Device, Element, ElementwiseKernel, Result, Storable, Strided};

use crate::{Array, ArrayBase, DynArray};

/// A shape: one extent, or an array, slice or `Vec` of them.
pub trait IntoShape {
    #[doc(hidden)]
    fn extents(&self) -> &[usize];
}

impl IntoShape for usize {
    fn extents(&self) -> &[usize] {
        std::slice::from_ref(self)
    }
}

macro_rules! shapes {
    ($($list:ty $(, const $len:ident)?;)*) => {$(
        impl$(<const $len: usize>)? IntoShape for $list {
            fn extents(&self) -> &[usize] {
                &self[..]
            }
        }
    )*};
}

shapes! { [usize; N], const N; &[usize; N], const N; &[usize]; Vec<usize>; &Vec<usize>; }

type Builtin = LazyLock<ElementwiseKernel>;

fn builtin(inputs: &str, operation: &str, name: &str) -> ElementwiseKernel {
    ElementwiseKernel::new(inputs, "T y", operation, name).expect("its definition is well formed")
}

impl<T: Storable> Array<T> {
    /// A copy of `values`, which are in C order.
    ///
    /// # Errors
    ///
    /// If the shape holds another number of values.
    #[track_caller]
    pub fn from_slice(shape: impl IntoShape, values: &[T]) -> Result<Self> {
        Strided::from_slice(Device::current()?, shape.extents(), values).map(Self::from_raw)
    }

    /// The values along one axis.
    #[track_caller]
    pub fn from_vec(values: Vec<T>) -> Result<Self> {
        Self::from_slice(values.len(), &values)
    }

    /// All zeros.
    pub fn zeros(shape: impl IntoShape) -> Result<Self> {
        DynArray::zeros_of(T::DTYPE, shape)?.into_typed()
    }
}

impl<T: Element> Array<T> {
    /// 0, 1, and so on up to `len - 1`, converted to `T` as C++ would.
    pub fn arange(len: usize) -> Result<Self> {
        static ARANGE: Builtin = Builtin::new(|| builtin("", "y = T(i)", "arange"));
        ARANGE.size(len).call(())
    }
}

impl DynArray {
    /// All zeros, of this dtype.
    pub fn zeros_of(dtype: DType, shape: impl IntoShape) -> Result<Self> {
        Strided::zeros(Device::current()?, dtype, shape.extents()).map(Self::from_raw)
    }
}

pub(crate) static COPY: Builtin = Builtin::new(|| builtin("T x", "y = x", "copy"));

impl<T, O> ArrayBase<T, O> {
    /// A copy in C order, on the same device.
    pub fn to_owned(&self) -> Result<Array<T>> {
        Ok(Array::from_raw(COPY.call::<DynArray>(self)?.raw))
    }
}
