//! What the parameters of a fused function can be given.

use super::{Arguments, Value};
use crate::{ArgSpec, Storable, Strided, bf16, f8e4m3, f8e5m2, f16};

/// What a fused function's parameter of the type `T` can be given: a `T`, or an array or a view of them. In a `plan`, it
/// can also be given an [`ArgSpec`].
///
/// # Safety
///
/// Only xp implements it. It passes one argument of `T`, to be read.
#[diagnostic::on_unimplemented(
    message = "this parameter takes a `{T}` or an array of them, not `{Self}`",
    note = "pass a value, `&array` or a view; arrays are never cast, and hold `u64` but no `usize`",
    note = "for 16-bit arrays, call `function::widened`; for `DynArray`s and a generic function, `function::dynamic`"
)]
pub unsafe trait Elements<T> {
    #[doc(hidden)]
    fn pass<'a>(&'a self, name: &'a str, to: &mut Arguments<'a>);
}

/// As [`Elements`], for the `widened` form of a fused function. An `f32` can also be given an array of
/// floats of 8 or 16 bits.
///
/// # Safety
///
/// Only xp implements it. It passes one `T`, or an array that [`Stores`] them, to be read.
#[diagnostic::on_unimplemented(
    message = "this parameter takes a `{T}` or an array of them, not `{Self}`",
    note = "only an `f32` can be given an array of another type, which is a float of 8 or 16 bits"
)]
pub unsafe trait Widens<T> {
    #[doc(hidden)]
    fn pass<'a>(&'a self, name: &'a str, to: &mut Arguments<'a>);
}

/// What the `widened` form of a fused function writes values of `T` to: `&mut array` or a mutable view, of a type that
/// [`Stores`] them.
///
/// # Safety
///
/// Only xp implements it. Nothing else can reach the elements while the value lives.
#[diagnostic::on_unimplemented(
    message = "the function writes values of `{T}` here, so it cannot take `{Self}`",
    note = "pass `&mut array` or a mutable view; only an `f32` can go to another type, which is a float of 8 or 16 bits"
)]
pub unsafe trait Updates<T> {
    /// # Safety
    ///
    /// The result and its clones are used only as this borrow of `self` allows.
    #[doc(hidden)]
    unsafe fn updated(&self) -> &Strided;
}

/// An element type in which the `widened` form of a fused function can keep a `T`: `T` itself, and for `f32` also
/// the floats of 8 and 16 bits.
///
/// # Safety
///
/// Only xp implements it, since a kernel can convert only those.
#[diagnostic::on_unimplemented(
    message = "an array of `{Self}` cannot stand for one of `{T}`",
    note = "only an `f32` can be kept in another type, which is a float of 8 or 16 bits"
)]
pub unsafe trait Stores<T>: Storable {}

// SAFETY: nothing is converted.
unsafe impl<T: Storable> Stores<T> for T {}
// SAFETY: a kernel widens what it loads from such an array, and rounds what it stores there.
unsafe impl Stores<f32> for f16 {}
// SAFETY: the same.
unsafe impl Stores<f32> for bf16 {}
// SAFETY: the same.
unsafe impl Stores<f32> for f8e4m3 {}
// SAFETY: the same.
unsafe impl Stores<f32> for f8e5m2 {}

macro_rules! values_and_descriptions {
    ($($passing:ident, $widens:literal;)*) => {$(
        #[diagnostic::do_not_recommend]
        // SAFETY: it packs one `T`.
        unsafe impl<T: Value> $passing<T> for T {
            #[inline]
            fn pass<'a>(&'a self, name: &'a str, to: &mut Arguments<'a>) {
                to.value(name, self);
            }
        }

        #[diagnostic::do_not_recommend]
        // SAFETY: a call refuses an argument that is only described.
        unsafe impl<T: Storable> $passing<T> for &ArgSpec {
            fn pass<'a>(&'a self, name: &'a str, to: &mut Arguments<'a>) {
                to.described(name, self, T::DTYPE, $widens);
            }
        }
    )*};
}

values_and_descriptions! { Elements, false; Widens, true; }
