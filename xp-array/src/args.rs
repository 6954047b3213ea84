//! Arrays as the arguments and results of kernels.

use xp_jit::__private::{Arguments, Packer};
use xp_jit::{
    Arg, DType, Elements, Fresh, Input, Output, Reads, Single, Storable, Stores, Strided, Updates,
    Widens, Writes,
};

use crate::ownership::Mutable;
use crate::{Array, ArrayBase, ArrayView, ArrayViewMut, DynArray};

macro_rules! inputs {
    ($([$($generics:tt)*] $ty:ty, writable: $writable:literal;)*) => {$(
        impl<$($generics)*> Input for $ty {
            unsafe fn arg(&self) -> Arg<'_> {
                Arg::array(&self.raw, $writable)
            }
        }
    )*};
}

inputs! {
    [T, O] &ArrayBase<T, O>, writable: false;
    [T, O: Mutable] &mut ArrayBase<T, O>, writable: true;
    [T] Array<T>, writable: true;
    [T] ArrayView<'_, T>, writable: false;
    [T] ArrayViewMut<'_, T>, writable: true;
}

impl<T, O: Mutable> Output for &mut ArrayBase<T, O> {}
impl<T> Output for ArrayViewMut<'_, T> {}

macro_rules! reads {
    ($($ty:ty),*) => {$(
        // SAFETY: the dtype of a typed array is that of `T`.
        unsafe impl<T: Storable, O> Reads<T> for $ty {
            unsafe fn strided(&self) -> &Strided {
                &self.raw
            }
        }

        #[diagnostic::do_not_recommend]
        // SAFETY: it packs the address of a `T`, or is refused.
        unsafe impl<T: Storable, O> Single<T> for $ty {
            fn pass<'a>(&'a self, name: &'a str, position: u32, to: &mut Packer<'a>) {
                to.only_element(name, position, &self.raw);
            }
        }

        #[diagnostic::do_not_recommend]
        // SAFETY: it passes one array of `T`, to be read.
        unsafe impl<T: Storable, O> Elements<T> for $ty {
            fn pass<'a>(&'a self, name: &'a str, to: &mut Arguments<'a>) {
                to.elements(name, &self.raw, false);
            }
        }

        #[diagnostic::do_not_recommend]
        // SAFETY: it passes one array of a type that stores a `Wide`, to be read.
        unsafe impl<Wide, T: Stores<Wide>, O> Widens<Wide> for $ty {
            fn pass<'a>(&'a self, name: &'a str, to: &mut Arguments<'a>) {
                to.elements(name, &self.raw, false);
            }
        }
    )*};
}

reads!(ArrayBase<T, O>, &ArrayBase<T, O>, &mut ArrayBase<T, O>);

// SAFETY: it is the only borrow of an array or of a mutable view.
unsafe impl<T: Storable, O: Mutable> Writes<T> for &mut ArrayBase<T, O> {}
// SAFETY: a mutable view is the only borrow of its elements.
unsafe impl<T: Storable> Writes<T> for ArrayViewMut<'_, T> {}

macro_rules! updates {
    ($([$($generics:tt)*] $ty:ty),*) => {$(
        // SAFETY: it is the only borrow of its elements, whose type stores a `Wide`.
        unsafe impl<Wide, T: Stores<Wide>, $($generics)*> Updates<Wide> for $ty {
            unsafe fn updated(&self) -> &Strided {
                &self.raw
            }
        }
    )*};
}

updates!([O: Mutable] &mut ArrayBase<T, O>, [] ArrayViewMut<'_, T>);

impl<'a, T, O> From<&'a ArrayBase<T, O>> for Arg<'a> {
    fn from(array: &'a ArrayBase<T, O>) -> Self {
        Arg::array(&array.raw, false)
    }
}

impl<'a, T, O: Mutable> From<&'a mut ArrayBase<T, O>> for Arg<'a> {
    fn from(array: &'a mut ArrayBase<T, O>) -> Self {
        Arg::array(&array.raw, true)
    }
}

impl<T: Storable> Fresh for Array<T> {
    const DTYPE: Option<DType> = Some(T::DTYPE);

    unsafe fn wrap(array: Strided) -> Self {
        Self::from_raw(array)
    }
}

impl Fresh for DynArray {
    const DTYPE: Option<DType> = None;

    unsafe fn wrap(array: Strided) -> Self {
        Self::from_raw(array)
    }
}
