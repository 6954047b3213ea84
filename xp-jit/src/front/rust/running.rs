//! Running totals, for use in fused functions, outside branches and loops.
//!
//! Each gives an element the total of itself and of all that come before it along the axes, so the result has the shape of
//! the value. Several axes are gone through in C order. They are named as for [a reduction](crate::reduce). How the elements
//! are grouped is not specified, but it is the same in every call with the same layouts.
//!
//! All of these panic if they are called on the host.

use std::ops::{Add, Mul};

use xp_ir::Reducer;

use super::program::Target;
use super::reduce::{Number, Total, operations};
use crate::Axes;

operations! {
    /// The sum so far. Integers wrap, and 16-bit floats are added in `f32`.
    fn sum[T: Number | Add<Output = T>](value: T, Axes) -> T = Target::Running(Reducer::Sum);

    /// The product so far. A product of floats that fits its type does not overflow or underflow on the way.
    fn prod[T: Number | Mul<Output = T>](value: T, Axes) -> T = Target::Running(Reducer::Prod);

    /// The least so far, or NaN from the first NaN on.
    fn min[T: Number | PartialOrd](value: T, Axes) -> T = Target::Running(Reducer::Min);

    /// The greatest so far, or NaN from the first NaN on.
    fn max[T: Number | PartialOrd](value: T, Axes) -> T = Target::Running(Reducer::Max);

    /// The elements so far, put together by a closure or a `#[device]` function that is associative. Its first argument
    /// stands for the elements just before those of its second, so it need not be commutative. It can use scalar
    /// arguments, but no arrays, and nothing that may fail. A total has at most 64 bytes.
    fn with[T: Total, F: Fn(T, T) -> T](value: T, Axes, combine: F) -> T = Target::Running(Reducer::With);
}
