//! Arithmetic and bits. The standard operator traits serve as bounds: all elements but `bool` have
//! `Sub`, and all but the complex ones `PartialOrd`.

use std::ops::{BitAnd, BitOr, BitXor, Not, Sub};

use xp_jit::{Element, Float, Result};

use crate::builtin::{Formula, NEXT, PLAIN};
use crate::ownership::Mutable;
use crate::{Array, ArrayBase, ArrayLike, Common, Integer, Promote};

binary! {
    /// `a + b`. Integers wrap, and for `bool` it is `a | b`.
    add: [] -> Same = "op::Ring<A>(a) + op::Ring<B>(b)", PLAIN, add_assign: [];
    /// `a - b`. Integers wrap.
    sub: [Sub] -> Same = "op::Ring<A>(a) - op::Ring<B>(b)", PLAIN, sub_assign: [Sub];
    /// `a * b`. Integers wrap, and for `bool` it is `a & b`.
    mul: [] -> Same = "op::Ring<A>(a) * op::Ring<B>(b)", PLAIN, mul_assign: [];
    /// `a / b`, which for integers is an `f64`.
    div: [] -> Quotient = "op::Wide<A>(a) / op::Wide<B>(b)", PLAIN, div_assign: [Element<Quotient = T>];
    /// The quotient rounded down, NumPy's `a // b`. An integer over 0 gives 0.
    #[doc(alias = "floor_divide")]
    floor_div: [Sub + PartialOrd] -> Same = "op::floored(a, b).quotient", FLOOR,
        floor_div_assign: [Sub + PartialOrd];
    /// `a % b`, the remainder of [`floor_div()`]. It has the sign of `b`, unlike that of Rust's
    /// numbers. An integer modulo 0 gives 0.
    #[doc(alias = "remainder")]
    rem: [Sub + PartialOrd] -> Same = "op::floored(a, b).rest", FLOOR, rem_assign: [Sub + PartialOrd];
    /// `a` to the power `b`. Integers wrap, and a negative power of one is truncated: it is 0 unless
    /// `a` is 1 or -1.
    #[doc(alias = "power")]
    pow: [Sub] -> Same = "op::power<Z>(a, b)", POWER, pow_assign: [Sub];

    /// `a & b`.
    bitand: [BitAnd] -> Same = "a & b", PLAIN, bitand_assign: [BitAnd];
    /// `a | b`.
    bitor: [BitOr] -> Same = "a | b", PLAIN, bitor_assign: [BitOr];
    /// `a ^ b`.
    bitxor: [BitXor] -> Same = "a ^ b", PLAIN, bitxor_assign: [BitXor];
    /// `a << b`. A count that is negative, or at least the width, shifts all bits out.
    shl: [Integer] -> Same = "op::Ring<B>(b) < 8 * sizeof a ? op::Ring<A>(a) << b : 0", PLAIN,
        shl_assign: [Integer];
    /// `a >> b`, which keeps the sign. A count that is negative, or at least the width, shifts all
    /// bits out.
    shr: [Integer] -> Same = "op::Ring<B>(b) < 8 * sizeof a ? a >> b : a >> (8 * sizeof a - 1) >> 1",
        PLAIN, shr_assign: [Integer];

    /// The angle of the point whose ordinate is `a` and whose abscissa is `b`.
    #[doc(alias = "arctan2")]
    atan2: [PartialOrd] -> Inexact = "atan2(op::Wide<Z>(a), op::Wide<Z>(b))", PLAIN;
    /// `sqrt(a * a + b * b)`, without overflow on the way.
    hypot: [PartialOrd] -> Inexact = "hypot(op::Wide<Z>(a), op::Wide<Z>(b))", PLAIN;
    /// The magnitude of `a` with the sign of `b`.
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
pub fn neg<A: ArrayLike<Element: Element + Sub>>(a: A) -> Result<Array<A::Element>> {
    static NEG: Formula = Formula::new("neg", "-op::Ring<A>(a)", PLAIN);
    NEG.unary(a.given())
}

/// `!a`: the opposite of a `bool`, or an integer with all bits flipped.
#[doc(alias = "invert")]
pub fn not<A: ArrayLike<Element: Element + Not>>(a: A) -> Result<Array<A::Element>> {
    static NOT: Formula = Formula::new("not", "xp::is_same<A, bool>::value ? !a : ~+a", PLAIN);
    NOT.unary(a.given())
}
