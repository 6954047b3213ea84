//! Reductions, for use in fused functions, outside branches and loops.
//!
//! Each takes one element of a value, and stands for the whole. Inside the function its result keeps
//! the reduced axes, with the extent 1, so it broadcasts back. The order in which elements are combined
//! is not specified, but it is the same in every call with the same layouts.
//!
//! All of these panic if they are called on the host.

use std::ops::{Add, Mul};

use super::Axis;
use super::template::{Reducer, What};
use crate::Float;
use crate::rust::{Numbers, Plain, Value};

/// Declares functions that are steps of their own, each with the struct by which the macro finds it.
macro_rules! operations {
    ($(
        $(#[$doc:meta])*
        fn $name:ident[$($T:ident: $($bound:path)|+),*]($($param:ident: $ty:ty),*) -> $result:ty = $what:expr;
    )*) => {$(
        $(#[$doc])*
        #[allow(unused_variables)]
        #[track_caller]
        pub fn $name<$($T: $($bound +)+),*>($($param: $ty),*) -> $result {
            panic!(concat!("`", stringify!($name), "` can be called only in a fused function"))
        }

        #[doc(hidden)]
        #[allow(non_camel_case_types, unused_parens)]
        pub struct $name<$($T),*> {
            uses: std::marker::PhantomData<($($T),*)>,
        }

        #[doc(hidden)]
        impl<$($T: $($bound +)+),*> $name<$($T),*> {
            pub fn __xp_tie(
                _: $crate::rust::Probe<Self>,
                function: fn($($ty),*) -> $result,
            ) -> fn($($ty),*) -> $result {
                function
            }

            pub fn __xp_call(_: $crate::rust::Probe<Self>) -> fn($($ty),*) -> $result {
                $name
            }
        }

        #[diagnostic::do_not_recommend]
        impl<$($T: $($bound +)+),*> $crate::rust::fuse::template::Operation for $name<$($T),*> {
            fn what(program: &mut $crate::rust::Program) -> $crate::rust::Called {
                let what: fn(&mut $crate::rust::Program) -> What = $what;
                what(program).into()
            }
        }
    )*};
}
pub(super) use operations;

operations! {
    /// The sum. Integers wrap, and 16-bit floats are added in `f32`.
    fn sum[T: Number | Add<Output = T>](value: T, axis: Axis) -> T =
        |program| Reducer::Sum.of::<T, T>(program);

    /// The product, likewise. A product of floats that fits its type does not overflow or underflow on
    /// the way.
    fn prod[T: Number | Mul<Output = T>](value: T, axis: Axis) -> T =
        |program| Reducer::Prod.of::<T, T>(program);

    /// The sum divided by the count, also where that sum would overflow; NaN for no elements.
    fn mean[T: Float](value: T, axis: Axis) -> T = |program| Reducer::Mean.of::<T, T>(program);

    /// The least, or NaN if there is one. No elements are an error.
    fn min[T: Number | PartialOrd](value: T, axis: Axis) -> T =
        |program| Reducer::Min.of::<T, T>(program);

    /// The greatest, likewise.
    fn max[T: Number | PartialOrd](value: T, axis: Axis) -> T =
        |program| Reducer::Max.of::<T, T>(program);

    /// The [`coordinate`](crate::coordinate) of the first NaN, or else of the first of the least.
    /// No elements are an error.
    fn argmin[T: Number | PartialOrd](value: T, axis: Axis) -> usize =
        |program| Reducer::ArgMin.of::<T, usize>(program);

    /// That of the first NaN, or else of the first of the greatest, likewise.
    fn argmax[T: Number | PartialOrd](value: T, axis: Axis) -> usize =
        |program| Reducer::ArgMax.of::<T, usize>(program);

    /// Whether some element is `true`.
    fn any[](value: bool, axis: Axis) -> bool = |program| Reducer::Any.of::<bool, bool>(program);

    /// Whether all elements are `true`.
    fn all[](value: bool, axis: Axis) -> bool = |program| Reducer::All.of::<bool, bool>(program);

    /// How many elements there are along the axes. It reads none of them.
    fn count[T: Value](value: T, axis: Axis) -> usize = |_| What::Count;

    /// The elements, put together by a closure or a `#[device]` function that is associative and
    /// commutative. A closure can use scalar arguments, but no arrays. No elements are an error.
    fn with[T: Total, F: Fn(T, T) -> T](value: T, axis: Axis, combine: F) -> T =
        |program| Reducer::With.of::<T, T>(program);
}

/// An [`Element`](crate::Element), a `usize` or an `isize`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no number",
    note = "for a tuple or a struct, use `reduce::with`; for a generic type, add the bound `xp::Element`"
)]
pub trait Number: Plain + Value<Methods = Numbers> {}

#[diagnostic::do_not_recommend]
impl<T: Plain + Value<Methods = Numbers>> Number for T {}

/// What [`with`] can reduce: numbers, `Storable` structs, arrays of those, and tuples of any of these.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be reduced",
    note = "use numbers, structs with `#[derive(xp::Storable)]`, and arrays and tuples of them"
)]
pub trait Total: Value {
    /// In C++.
    #[doc(hidden)]
    const SIZE: usize;
}

#[diagnostic::do_not_recommend]
impl<T: Plain> Total for T {
    const SIZE: usize = size_of::<T>();
}

macro_rules! tuples {
    () => {};
    ($first:ident $($T:ident)*) => {
        tuples!($($T)*);

        #[diagnostic::do_not_recommend]
        impl<$first: Total $(, $T: Total)*> Total for ($first, $($T,)*) {
            const SIZE: usize = {
                let end = $first::SIZE;
                $(let end = end.next_multiple_of($T::ALIGN) + $T::SIZE;)*
                end.next_multiple_of(Self::ALIGN)
            };
        }
    };
}

tuples!(A B C D E F G H I J K L);
