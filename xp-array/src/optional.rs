//! What the optional parameters of kernels and fused functions can be given.
//!
//! Each trait has only one `impl` for an `Option` itself, since rustc could not otherwise infer the type of a `None`.

use xp_jit::__private::Arguments;
use xp_jit::{ArgSpec, Elements, Storable, Stores, Strided, Value, Widens};

use crate::ownership::Mutable;
use crate::{Array, ArrayBase};

/// What a parameter `Option<&[T]>` or `Option<View<T, N>>` can be given.
///
/// # Safety
///
/// Only xp implements it. The array has elements of `T`.
#[diagnostic::on_unimplemented(
    message = "this parameter takes an optional array of `{T}`, not `{Self}`",
    note = "pass `None`, `Some(&array)`, or a reference to an array, to a view, or to an `Option` of either"
)]
pub unsafe trait MayRead<T> {
    /// # Safety
    ///
    /// The result and its clones are used only as this borrow of `self` allows.
    unsafe fn strided(&self) -> Option<&Strided>;
}

/// The same for a parameter that may be written.
///
/// # Safety
///
/// Only xp implements it. Nothing else can reach the elements while the value lives.
#[diagnostic::on_unimplemented(
    message = "this parameter takes an optional array of `{T}` that it may write, not `{Self}`",
    note = "pass `None`, `Some(&mut array)`, or a mutable reference to an array, to a view, or to an `Option` of either"
)]
pub unsafe trait MayWrite<T> {
    /// # Safety
    ///
    /// As for [`MayRead::strided`].
    unsafe fn strided(&self) -> Option<&Strided>;
}

macro_rules! whole {
    ($($access:ident [$($generics:tt)*] $ty:ty: |$own:ident| $array:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        // SAFETY: the dtype of a typed array is that of `T`, and a mutable borrow is the only one.
        unsafe impl<T: Storable, $($generics)*> $access<T> for $ty {
            unsafe fn strided(&self) -> Option<&Strided> {
                let $own = self;
                $array.map(|array| &array.raw)
            }
        }
    )*};
}

whole! {
    MayRead [] Option<&Array<T>>: |own| own.as_ref();
    MayRead [O] &Option<ArrayBase<T, O>>: |own| own.as_ref();
    MayRead [O] &ArrayBase<T, O>: |own| Some(own);
    MayWrite [] Option<&mut Array<T>>: |own| own.as_ref();
    MayWrite [O: Mutable] &mut Option<ArrayBase<T, O>>: |own| own.as_ref();
    MayWrite [O: Mutable] &mut ArrayBase<T, O>: |own| Some(own);
}

macro_rules! elements {
    ($($(#[$doc:meta])* $optional:ident, $passing:ident, [$($generics:tt)*] $stored:ty;)*) => {$(
        $(#[$doc])*
        ///
        /// # Safety
        ///
        /// Only xp implements it. It passes one argument for a `T`, to be read.
        #[diagnostic::on_unimplemented(
            message = "this parameter takes an optional `{T}` or an array of them, not `{Self}`",
            note = "pass `None`, `Some(value)`, or a reference to an array, to a view, or to an `Option` of either"
        )]
        pub unsafe trait $optional<T> {
            /// Passes the argument or zeros, and says whether there is one.
            fn pass<'a>(&'a self, name: &'a str, to: &mut Arguments<'a>) -> bool;
        }

        #[diagnostic::do_not_recommend]
        // SAFETY: it packs one `T`.
        unsafe impl<T: Value> $optional<T> for Option<T> {
            fn pass<'a>(&'a self, name: &'a str, to: &mut Arguments<'a>) -> bool {
                to.optional(name, self.as_ref())
            }
        }

        #[diagnostic::do_not_recommend]
        // SAFETY: it passes what the other trait does.
        unsafe impl<T: Storable> $optional<T> for &ArgSpec {
            fn pass<'a>(&'a self, name: &'a str, to: &mut Arguments<'a>) -> bool {
                $passing::<T>::pass(self, name, to);
                true
            }
        }

        #[diagnostic::do_not_recommend]
        // SAFETY: as above.
        unsafe impl<T: Storable, O, $($generics)*> $optional<T> for &ArrayBase<$stored, O> {
            fn pass<'a>(&'a self, name: &'a str, to: &mut Arguments<'a>) -> bool {
                $passing::<T>::pass(self, name, to);
                true
            }
        }

        #[diagnostic::do_not_recommend]
        // SAFETY: it passes what the other trait does, or else packs one `T`.
        unsafe impl<T: Storable, O, $($generics)*> $optional<T> for &Option<ArrayBase<$stored, O>> {
            fn pass<'a>(&'a self, name: &'a str, to: &mut Arguments<'a>) -> bool {
                match self {
                    Some(array) => $passing::<T>::pass(array, name, to),
                    None => _ = to.optional::<T>(name, None),
                }
                self.is_some()
            }
        }
    )*};
}

elements! {
    /// What a fused function's parameter `Option<T>` can be given.
    OptionalElements, Elements, [] T;
    /// The same in the `widened` form.
    OptionalWidens, Widens, [Stored: Stores<T>] Stored;
}
