//! Literals beside arrays of 16-bit floats, for which Rust has none. Such a literal is an `f64`.

use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Sub, SubAssign};

use xp_jit::{bf16, f16};

use super::arithmetic::{add, div, mul, sub};
use super::operators::or_panic;
use crate::operand::Given;
use crate::ownership::{Mutable, Ownership};
use crate::{Array, ArrayBase, ArrayLike};

/// The number is not rounded to 16 bits, so a factor such as 1e-6 or 1e6 keeps its value.
fn single(number: f64) -> Given<'static> {
    Given::Scalar((number as f32).into())
}

macro_rules! operators {
    ($($operator:ident $method:ident, $update:ident $assign:ident;)*) => {$(
        operators!(@narrow f16, $operator $method, $update $assign);
        operators!(@narrow bf16, $operator $method, $update $assign);
    )*};
    (@narrow $narrow:ty, $operator:ident $method:ident, $update:ident $assign:ident) => {
        operators!(@array ArrayBase<$narrow, O>, $narrow, $operator $method);
        operators!(@array &ArrayBase<$narrow, O>, $narrow, $operator $method);

        #[diagnostic::do_not_recommend]
        impl<O: Mutable> $update<f64> for ArrayBase<$narrow, O> {
            #[track_caller]
            fn $assign(&mut self, number: f64) {
                or_panic($method::FORMULA.update(self, single(number)))
            }
        }
    };
    (@array $array:ty, $narrow:ty, $operator:ident $method:ident) => {
        #[diagnostic::do_not_recommend]
        impl<O: Ownership> $operator<f64> for $array {
            type Output = Array<$narrow>;

            #[track_caller]
            fn $method(self, number: f64) -> Array<$narrow> {
                or_panic($method::FORMULA.binary(<$array>::given(&self), single(number)))
            }
        }

        #[diagnostic::do_not_recommend]
        impl<O: Ownership> $operator<$array> for f64 {
            type Output = Array<$narrow>;

            #[track_caller]
            fn $method(self, array: $array) -> Array<$narrow> {
                or_panic($method::FORMULA.binary(single(self), <$array>::given(&array)))
            }
        }
    };
}

operators! {
    Add add, AddAssign add_assign;
    Sub sub, SubAssign sub_assign;
    Mul mul, MulAssign mul_assign;
    Div div, DivAssign div_assign;
}
