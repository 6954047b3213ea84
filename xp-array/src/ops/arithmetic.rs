//! Arithmetic and bits. The standard operator traits serve as bounds: all elements but `bool` have
//! `Sub`, and all but the complex ones `PartialOrd`.

use std::ops::{BitAnd, BitOr, BitXor, Not, Sub};

use xp_jit::{Element, Float, Result};

use crate::builtin::{Formula, NEXT, PLAIN};
use crate::ownership::Mutable;
use crate::{Array, ArrayBase, ArrayLike, Common, Integer, Promote};

binary! {
    /// `a + b`. Integers wrap, and for `bool` it is `a | b`.
    #[doc = example!("assert_eq!(ops::add(array![1i32, 2]?, 10i32)?.to_vec()?, [11, 12]);")]
    add: [] -> Same = "op::Ring<A>(a) + op::Ring<B>(b)", PLAIN, add_assign: [];
    /// `a - b`. Integers wrap.
    #[doc = example!("assert_eq!(ops::sub(array![1i32, 2]?, 10i32)?.to_vec()?, [-9, -8]);")]
    sub: [Sub] -> Same = "op::Ring<A>(a) - op::Ring<B>(b)", PLAIN, sub_assign: [Sub];
    /// `a * b`. Integers wrap, and for `bool` it is `a & b`.
    #[doc = example!("assert_eq!(ops::mul(array![1i32, 2]?, 10i32)?.to_vec()?, [10, 20]);")]
    mul: [] -> Same = "op::Ring<A>(a) * op::Ring<B>(b)", PLAIN, mul_assign: [];
    /// `a / b`, which for integers is an `f64`.
    #[doc = example!("assert_eq!(ops::div(array![1i32, 2]?, 4i32)?.to_vec()?, [0.25, 0.5]);")]
    div: [] -> Quotient = "op::Wide<A>(a) / op::Wide<B>(b)", PLAIN, div_assign: [Element<Quotient = T>];
    /// The quotient rounded down, NumPy's `a // b`. An integer over 0 gives 0.
    #[doc = example!("assert_eq!(ops::floor_div(array![7i32, -7]?, 2i32)?.to_vec()?, [3, -4]);")]
    #[doc(alias = "floor_divide")]
    floor_div: [Sub + PartialOrd] -> Same = "op::floored(a, b).quotient", FLOOR,
        floor_div_assign: [Sub + PartialOrd];
    /// `a % b`, the remainder of [`floor_div()`]. It has the sign of `b`, unlike that of Rust's
    /// numbers. An integer modulo 0 gives 0.
    #[doc = example!("assert_eq!(ops::rem(array![7i32, -7]?, 3i32)?.to_vec()?, [1, 2]);")]
    #[doc(alias = "remainder")]
    rem: [Sub + PartialOrd] -> Same = "op::floored(a, b).rest", FLOOR, rem_assign: [Sub + PartialOrd];
    /// `a` to the power `b`. Integers wrap, and a negative power of one is truncated: it is 0 unless
    /// `a` is 1 or -1.
    #[doc = example!("assert_eq!(ops::pow(array![2i32, 3]?, 2i32)?.to_vec()?, [4, 9]);")]
    #[doc(alias = "power")]
    pow: [Sub] -> Same = "op::power<Z>(a, b)", POWER, pow_assign: [Sub];

    /// `a & b`.
    #[doc = example!("assert_eq!(ops::bitand(array![6i32, 5]?, 3i32)?.to_vec()?, [2, 1]);")]
    bitand: [BitAnd] -> Same = "a & b", PLAIN, bitand_assign: [BitAnd];
    /// `a | b`.
    #[doc = example!("assert_eq!(ops::bitor(array![4i32, 8]?, 1i32)?.to_vec()?, [5, 9]);")]
    bitor: [BitOr] -> Same = "a | b", PLAIN, bitor_assign: [BitOr];
    /// `a ^ b`.
    #[doc = example!("assert_eq!(ops::bitxor(array![6i32, 5]?, 3i32)?.to_vec()?, [5, 6]);")]
    bitxor: [BitXor] -> Same = "a ^ b", PLAIN, bitxor_assign: [BitXor];
    /// `a << b`. A count that is negative, or at least the width, shifts all bits out.
    #[doc = example!("assert_eq!(ops::shl(array![1i32, 3]?, 2i32)?.to_vec()?, [4, 12]);")]
    shl: [Integer] -> Same = "op::Ring<B>(b) < 8 * sizeof a ? op::Ring<A>(a) << b : 0", PLAIN,
        shl_assign: [Integer];
    /// `a >> b`, which keeps the sign. A count that is negative, or at least the width, shifts all
    /// bits out.
    #[doc = example!("assert_eq!(ops::shr(array![8i32, -8]?, 2i32)?.to_vec()?, [2, -2]);")]
    shr: [Integer] -> Same = "op::Ring<B>(b) < 8 * sizeof a ? a >> b : a >> (8 * sizeof a - 1) >> 1",
        PLAIN, shr_assign: [Integer];

    /// The angle of the point whose ordinate is `a` and whose abscissa is `b`.
    #[doc = example!("assert!((ops::atan2(array![1.0f64]?, 1.0f64)?.item()?.to_degrees() - 45.0).abs() < 1e-9);")]
    #[doc(alias = "arctan2")]
    atan2: [PartialOrd] -> Inexact = "atan2(op::Wide<Z>(a), op::Wide<Z>(b))", PLAIN;
    /// `sqrt(a * a + b * b)`, without overflow on the way.
    #[doc = example!("assert!((ops::hypot(array![3e30f32]?, 4e30f32)?.item()? / 5e30 - 1.0).abs() < 1e-6);")]
    hypot: [PartialOrd] -> Inexact = "hypot(op::Wide<Z>(a), op::Wide<Z>(b))", PLAIN;
    /// The magnitude of `a` with the sign of `b`.
    #[doc = example!("assert_eq!(ops::copysign(2.0f32, array![-0.0f32, 5.0]?)?.to_vec()?, [-2.0, 2.0]);")]
    copysign: [PartialOrd] -> Inexact = "copysign(op::Wide<Z>(a), op::Wide<Z>(b))", PLAIN;
    /// `ln(exp(a) + exp(b))`, without overflow on the way.
    #[doc = example!("assert_eq!(ops::ln_add_exp(array![1000.0f32]?, 0.0)?.to_vec()?, [1000.0]);")]
    #[doc(alias = "logaddexp")]
    ln_add_exp: [PartialOrd] -> Inexact = "op::ln_add_exp(op::Wide<Z>(a), op::Wide<Z>(b))", SPECIAL;
}

/// The float that comes next after `a`, in the direction of `b`.
#[doc = example!("assert_eq!(ops::next_after(array![1.0f32]?, 2.0)?.to_vec()?, [1.0 + f32::EPSILON]);")]
#[doc(alias = "nextafter")]
pub fn next_after<T: Float>(
    a: impl ArrayLike<Element = T>,
    b: impl ArrayLike<Element = T>,
) -> Result<Array<T>> {
    static NEXT_AFTER: Formula = Formula::new("next_after", "op::next_after<Z>(a, b)", NEXT);
    NEXT_AFTER.binary(a.given(), b.given())
}

/// `-a`. Integers wrap, unsigned ones too.
#[doc = example!("assert_eq!(ops::neg(array![1, -2]?)?.to_vec()?, [-1, 2]);")]
pub fn neg<A: ArrayLike<Element: Element + Sub>>(a: A) -> Result<Array<A::Element>> {
    static NEG: Formula = Formula::new("neg", "-op::Ring<A>(a)", PLAIN);
    NEG.unary(a.given())
}

/// `!a`: the opposite of a `bool`, or an integer with all bits flipped.
#[doc = example!("assert_eq!(ops::not(array![true, false]?)?.to_vec()?, [false, true]);")]
#[doc(alias = "invert")]
pub fn not<A: ArrayLike<Element: Element + Not>>(a: A) -> Result<Array<A::Element>> {
    static NOT: Formula = Formula::new("not", "xp::is_same<A, bool>::value ? !a : ~+a", PLAIN);
    NOT.unary(a.given())
}
