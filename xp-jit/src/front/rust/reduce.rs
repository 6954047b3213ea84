//! Reductions, for use in fused functions, outside branches and loops.
//!
//! Each takes one element of a value, and stands for the whole. Inside the function its result keeps
//! the reduced axes, with the extent 1, so it broadcasts back. The order in which elements are combined
//! is not specified, but it is the same in every call with the same layouts.
//!
//! The axes are a constant such as `-1`, `[0, 2]` or `..`, or a parameter of the type [`Axis`](struct@crate::Axis). In
//! [`KeepDims`](crate::KeepDims), they stay in a result that the function returns too.
//!
//! All of these panic if they are called on the host.

use std::ops::{Add, Mul};

use xp_ir::Reducer;

use super::program::Target;
use super::{Numbers, Plain, Value};
use crate::{Float, ReducedAxes};

/// Declares functions that look along axes, each with the struct by which the macro finds it. The second parameter is
/// the axes, of which only the trait is given.
macro_rules! operations {
    ($(
        $(#[$doc:meta])*
        fn $name:ident[$($T:ident: $($bound:path)|+),*]($value:ident: $ty:ty, $axes:ident $(, $more:ident: $other:ty)*)
            -> $result:ty = $target:expr;
    )*) => {$(
        $(#[$doc])*
        #[allow(unused_variables)]
        #[track_caller]
        pub fn $name<$($T: $($bound +)+),*>($value: $ty, axes: impl $axes $(, $more: $other)*) -> $result {
            panic!(concat!("`", stringify!($name), "` can be called only in a fused function"))
        }

        #[doc(hidden)]
        #[allow(non_camel_case_types, unused_parens)]
        pub struct $name<$($T),*> {
            uses: std::marker::PhantomData<($($T),*)>,
        }

        #[doc(hidden)]
        impl<$($T: $($bound +)+),*> $name<$($T),*> {
            pub fn __xp_tie<A>(
                _: $crate::front::rust::Probe<Self>,
                function: fn($ty, A $(, $other)*) -> $result,
            ) -> fn($ty, A $(, $other)*) -> $result {
                function
            }

            pub fn __xp_call<A: $axes>(_: $crate::front::rust::Probe<Self>) -> fn($ty, A $(, $other)*) -> $result {
                $name
            }
        }

        #[diagnostic::do_not_recommend]
        impl<$($T: $($bound +)+),*> $crate::front::rust::program::Operation for $name<$($T),*> {
            fn what(_: &mut $crate::front::rust::Program) -> $crate::front::rust::Called {
                $crate::front::rust::Called($target)
            }
        }
    )*};
}
pub(super) use operations;

operations! {
    /// The sum. Integers wrap, and 16-bit floats are added in `f32`.
    fn sum[T: Number | Add<Output = T>](value: T, ReducedAxes) -> T = Target::Reduce(Reducer::Sum);

    /// The product, likewise. A product of floats that fits its type does not overflow or underflow on
    /// the way.
    fn prod[T: Number | Mul<Output = T>](value: T, ReducedAxes) -> T = Target::Reduce(Reducer::Prod);

    /// The sum divided by the count, also where that sum would overflow; NaN for no elements.
    fn mean[T: Float](value: T, ReducedAxes) -> T = Target::Reduce(Reducer::Mean);

    /// The least, or NaN if there is one. No elements are an error.
    fn min[T: Number | PartialOrd](value: T, ReducedAxes) -> T = Target::Reduce(Reducer::Min);

    /// The greatest, likewise.
    fn max[T: Number | PartialOrd](value: T, ReducedAxes) -> T = Target::Reduce(Reducer::Max);

    /// The [`coordinate`](crate::coordinate) of the first NaN, or else of the first of the least.
    /// No elements are an error.
    fn argmin[T: Number | PartialOrd](value: T, ReducedAxes) -> usize = Target::Reduce(Reducer::ArgMin);

    /// That of the first NaN, or else of the first of the greatest, likewise.
    fn argmax[T: Number | PartialOrd](value: T, ReducedAxes) -> usize = Target::Reduce(Reducer::ArgMax);

    /// Whether some element is `true`.
    fn any[](value: bool, ReducedAxes) -> bool = Target::Reduce(Reducer::Any);

    /// Whether all elements are `true`.
    fn all[](value: bool, ReducedAxes) -> bool = Target::Reduce(Reducer::All);

    /// How many elements there are along the axes. It reads none of them.
    fn count[T: Value](value: T, ReducedAxes) -> usize = Target::Count;

    /// The elements, put together by a closure or a `#[device]` function that is associative and
    /// commutative. A closure can use scalar arguments, but no arrays. No elements are an error.
    fn with[T: Total, F: Fn(T, T) -> T](value: T, ReducedAxes, combine: F) -> T = Target::Reduce(Reducer::With);
}

/// An [`Element`](crate::Element), a `usize` or an `isize`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no number",
    note = "for a `&mut` parameter `x`, write `*x`; for a generic type, add the bound `xp::Element`",
    note = "for a tuple or a struct, take each number by itself, or use `reduce::with` or `running::with`"
)]
pub trait Number: Plain + Value<Methods = Numbers> {}

#[diagnostic::do_not_recommend]
impl<T: Plain + Value<Methods = Numbers>> Number for T {}

/// What [`with`] can reduce: numbers, `Storable` structs, arrays of those, and tuples of any of these.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be reduced",
    note = "use numbers, structs with `#[derive(xp::Storable)]`, and arrays and tuples of them"
)]
pub trait Total: Value {}

#[diagnostic::do_not_recommend]
impl<T: Plain> Total for T {}
