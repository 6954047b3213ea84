//! New arrays. They are in C order, on the device of the array that they are made from, or else on the
//! [current](Device::current) one.

use xp_jit::{DType, Device, Element, Result, Storable, Strided};

use crate::builtin::{Map, PLAIN, map};
use crate::operand::Given;
use crate::{Array, ArrayBase, ArrayLike, DynArray};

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

impl<T: Storable> Array<T> {
    /// A copy of `values`, which are in C order.
    #[doc = example!("assert_eq!(Array::from_slice([2, 2], &[1, 2, 3, 4])?.get([1, 0])?, 3);")]
    /// # Errors
    ///
    /// If the shape holds another number of values.
    #[track_caller]
    pub fn from_slice(shape: impl IntoShape, values: &[T]) -> Result<Self> {
        Strided::from_slice(Device::current()?, shape.extents(), values).map(Self::from_raw)
    }

    /// The values along one axis.
    #[doc = example!("assert_eq!(Array::from_vec(vec![1, 2, 3])?.shape(), [3]);")]
    #[track_caller]
    pub fn from_vec(values: Vec<T>) -> Result<Self> {
        Self::from_slice(values.len(), &values)
    }

    /// All zeros.
    #[doc = example!("assert_eq!(Array::<i32>::zeros(2)?.to_vec()?, [0, 0]);")]
    pub fn zeros(shape: impl IntoShape) -> Result<Self> {
        DynArray::zeros_of(T::DTYPE, shape)?.into_typed()
    }
}

impl<T: Element> Array<T> {
    /// All ones.
    #[doc = example!("assert_eq!(Array::<i32>::ones(2)?.to_vec()?, [1, 1]);")]
    pub fn ones(shape: impl IntoShape) -> Result<Self> {
        Self::full(shape, T::of(1.0))
    }

    /// A number as an array without axes. Nothing is copied from the host: it is a kernel's argument.
    #[doc = example!(
        "let x = Array::scalar(7)?;",
        "assert_eq!((x.ndim(), x.item()?), (0, 7));"
    )]
    pub fn scalar(value: T) -> Result<Self> {
        Self::full([], value)
    }

    /// The identity matrix.
    #[doc = example!("assert_eq!(Array::<i32>::eye(2)?.to_vec()?, [1, 0, 0, 1]);")]
    pub fn eye(size: usize) -> Result<Self> {
        Self::shifted_eye([size, size], 0)
    }

    /// A matrix of zeros with ones on a diagonal: the main one for 0, those above it for positive
    /// numbers, and those below for negative ones.
    #[doc = example!("assert_eq!(Array::<i32>::shifted_eye([2, 3], 1)?.to_vec()?, [0, 1, 0, 0, 0, 1]);")]
    pub fn shifted_eye([rows, columns]: [usize; 2], diagonal: isize) -> Result<Self> {
        let mut matrix = Self::zeros([rows, columns])?;
        matrix.view_mut().diagonal(diagonal)?.fill(T::of(1.0))?;
        Ok(matrix)
    }
}

impl<T> Array<T> {
    /// `value` everywhere. If that is an array, it is broadcast, and the result is on its device.
    #[doc = example!("assert_eq!(Array::full(2, 7)?.to_vec()?, [7, 7]);")]
    /// # Errors
    ///
    /// If `value` does not broadcast to the shape.
    pub fn full(shape: impl IntoShape, value: impl ArrayLike<Element = T>) -> Result<Self> {
        Self::filled(value.given().device()?, shape.extents(), value.given())
    }

    /// Its elements are unspecified. `dtype` is that of `T`.
    pub(crate) fn unfilled(device: Device, dtype: DType, shape: &[usize]) -> Result<Self> {
        Strided::fresh(&device.stream(), dtype, shape).map(Self::from_raw)
    }

    /// Itself if it is contiguous, and else a copy.
    pub(crate) fn in_c_order(self) -> Result<Self> {
        if self.is_contiguous() { Ok(self) } else { self.to_owned() }
    }

    pub(crate) fn filled(device: Device, shape: &[usize], value: Given) -> Result<Self> {
        value.expect_fit("full", shape)?;
        let mut array = Self::unfilled(device, value.dtype(), shape)?;
        array.write(value)?;
        Ok(array)
    }
}

impl DynArray {
    /// All zeros, of this dtype.
    #[doc = example!("assert_eq!(DynArray::zeros_of(\"uint8\".parse()?, 3)?.to_string(), \"[0 0 0]\");")]
    pub fn zeros_of(dtype: DType, shape: impl IntoShape) -> Result<Self> {
        Strided::zeros(Device::current()?, dtype, shape.extents()).map(Self::from_raw)
    }
}

pub(crate) static COPY: Map = Map::new(|| map("copy", ["T x", "T y"], "y = x", PLAIN));

impl<T, O> ArrayBase<T, O> {
    /// A copy in C order, on the same device.
    #[doc = example!("assert!(array![[1, 2], [3, 4]]?.t().to_owned()?.is_contiguous());")]
    pub fn to_owned(&self) -> Result<Array<T>> {
        Ok(Array::from_raw(COPY.call::<DynArray>(self)?.raw))
    }

    /// Zeros of the same shape and dtype, on the same device.
    #[doc = example!("assert_eq!(array![5, 6]?.zeros_like()?.to_vec()?, [0, 0]);")]
    pub fn zeros_like(&self) -> Result<Array<T>> {
        Strided::zeros(self.device(), self.dtype(), self.shape()).map(Array::from_raw)
    }

    /// Zeros of any shape and type, on the same device.
    pub(crate) fn zeros_beside<Z: Storable>(&self, shape: &[usize]) -> Result<Array<Z>> {
        Strided::zeros(self.device(), Z::DTYPE, shape).map(Array::from_raw)
    }

    /// Ones of the same shape and dtype, on the same device.
    #[doc = example!("assert_eq!(array![5, 6]?.ones_like()?.to_vec()?, [1, 1]);")]
    pub fn ones_like(&self) -> Result<Array<T>>
    where
        T: Element,
    {
        self.full_like(T::of(1.0))
    }

    /// As [`full`](Array::full), with the same shape, on the same device.
    #[doc = example!("assert_eq!(array![5, 6]?.full_like(7)?.to_vec()?, [7, 7]);")]
    pub fn full_like(&self, value: impl ArrayLike<Element = T>) -> Result<Array<T>> {
        Array::filled(self.device(), self.shape(), value.given())
    }
}
