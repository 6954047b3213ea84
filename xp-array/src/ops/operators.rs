//! The operators. Each calls its twin, and panics with the message of any error.

use std::ops::{
    Add, AddAssign, BitAnd, BitAndAssign, BitOr, BitOrAssign, BitXor, BitXorAssign, Div, DivAssign,
    Mul, MulAssign, Neg, Not, Rem, RemAssign, Shl, ShlAssign, Shr, ShrAssign, Sub, SubAssign,
};

use xp_jit::{Complex32, Complex64, Element, Result, bf16, f16};

use crate::ownership::{Mutable, Ownership};
use crate::{Array, ArrayBase, ArrayLike, Integer, Promote};

#[track_caller]
pub(super) fn or_panic<T>(outcome: Result<T>) -> T {
    match outcome {
        Ok(value) => value,
        Err(why) => panic!("{why}"),
    }
}

/// The bounds are those of the twins. The orphan rule asks for each type of number on the left to be
/// listed.
macro_rules! operators {
    ($(
        $operator:ident $method:ident: $bounds:tt -> $result:tt,
        $update:ident $assign:ident: [$($fits:tt)*], $numbers:ident;
    )*) => {$(
        operators!(@impl $operator $method $bounds $result:
            [T, O, B: ArrayLike] &ArrayBase<T, O>, T, B, B::Element);
        operators!(@impl $operator $method $bounds $result:
            [T, O: Ownership, B: ArrayLike] ArrayBase<T, O>, T, B, B::Element);
        operators!(@$numbers $operator $method $bounds $result);

        impl<T, O: Mutable, B: ArrayLike> $update<B> for ArrayBase<T, O>
        where
            T: Promote<B::Element, Common = T> + $($fits)*,
        {
            #[track_caller]
            fn $assign(&mut self, other: B) {
                or_panic(super::$assign(self, other))
            }
        }
    )*};
    (@all $($row:tt)*) => {
        operators!(@numbers $($row)*);
        operators!(@left [$($row)*] bool);
    };
    (@numbers $($row:tt)*) => {
        operators!(@reals $($row)*);
        operators!(@left [$($row)*] Complex32 Complex64);
    };
    (@reals $($row:tt)*) => {
        operators!(@integers $($row)*);
        operators!(@left [$($row)*] f16 bf16 f32 f64);
    };
    (@bits $($row:tt)*) => {
        operators!(@integers $($row)*);
        operators!(@left [$($row)*] bool);
    };
    (@integers $($row:tt)*) => {
        operators!(@left [$($row)*] i8 i16 i32 i64 u8 u16 u32 u64);
    };
    (@left $row:tt $($number:ident)*) => {
        $(operators!(@number $row $number);)*
    };
    (@number [$($row:tt)*] $number:ident) => {
        operators!(@impl $($row)*:
            #[diagnostic::do_not_recommend] [T, O] $number, $number, &ArrayBase<T, O>, T);
        operators!(@impl $($row)*:
            #[diagnostic::do_not_recommend] [T, O: Ownership] $number, $number, ArrayBase<T, O>, T);
    };
    (
        @impl $operator:ident $method:ident [$($bound:tt)*] $result:tt:
        $(#[$attribute:meta])? [$($generics:tt)*] $left:ty, $own:ty, $right:ty, $its:ty
    ) => {
        $(#[$attribute])?
        impl<$($generics)*> $operator<$right> for $left
        where
            $own: Promote<$its>,
            <$own as Promote<$its>>::Common: $($bound)*,
        {
            type Output = Array<result!($result of <$own as Promote<$its>>::Common)>;

            #[track_caller]
            fn $method(self, other: $right) -> Self::Output {
                or_panic(super::$method::<$left, $right>(self, other))
            }
        }
    };
}

operators! {
    Add add: [] -> Same, AddAssign add_assign: [], all;
    Sub sub: [Sub] -> Same, SubAssign sub_assign: [Sub], numbers;
    Mul mul: [] -> Same, MulAssign mul_assign: [], all;
    Div div: [] -> Quotient, DivAssign div_assign: [Element<Quotient = T>], all;
    Rem rem: [Sub + PartialOrd] -> Same, RemAssign rem_assign: [Sub + PartialOrd], reals;
    BitAnd bitand: [BitAnd] -> Same, BitAndAssign bitand_assign: [BitAnd], bits;
    BitOr bitor: [BitOr] -> Same, BitOrAssign bitor_assign: [BitOr], bits;
    BitXor bitxor: [BitXor] -> Same, BitXorAssign bitxor_assign: [BitXor], bits;
    Shl shl: [Integer] -> Same, ShlAssign shl_assign: [Integer], integers;
    Shr shr: [Integer] -> Same, ShrAssign shr_assign: [Integer], integers;
}

macro_rules! prefixes {
    ($($operator:ident $method:ident: $bound:ident for $array:ty;)*) => {$(
        impl<T: Element + $bound, O: Ownership> $operator for $array {
            type Output = Array<T>;

            #[track_caller]
            fn $method(self) -> Array<T> {
                or_panic(super::$method(self))
            }
        }
    )*};
}

prefixes! {
    Neg neg: Sub for ArrayBase<T, O>;
    Neg neg: Sub for &ArrayBase<T, O>;
    Not not: Not for ArrayBase<T, O>;
    Not not: Not for &ArrayBase<T, O>;
}
