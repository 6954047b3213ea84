//! Comparisons, and choices that rest on them. Complex numbers are ordered by their real parts, and
//! then by their imaginary ones.

use std::sync::LazyLock;

use xp_jit::{Arg, Element, ReductionKernel, Result, Storable};

use crate::builtin::{self, CLOSE, Map, PLAIN, WELL_FORMED, map, preamble, real_beside};
use crate::operand::Given;
use crate::{Array, ArrayLike, Common, Promote};

binary! {
    /// `a == b`.
    #[doc = example!("assert_eq!(ops::eq(array![1i32, 2, 3]?, 2i32)?.to_vec()?, [false, true, false]);")]
    #[doc(alias = "equal")]
    eq: [] -> bool = "a == b", PLAIN;
    /// `a != b`.
    #[doc = example!("assert_eq!(ops::ne(array![1i32, 2, 3]?, 2i32)?.to_vec()?, [true, false, true]);")]
    #[doc(alias = "not_equal")]
    ne: [] -> bool = "a != b", PLAIN;
    /// `a < b`.
    #[doc = example!("assert_eq!(ops::lt(array![1i32, 2, 3]?, 2i32)?.to_vec()?, [true, false, false]);")]
    #[doc(alias = "less")]
    lt: [] -> bool = "a < b && op::ordered(a, b)", ORDER;
    /// `a <= b`.
    #[doc = example!("assert_eq!(ops::le(array![1i32, 2, 3]?, 2i32)?.to_vec()?, [true, true, false]);")]
    #[doc(alias = "less_equal")]
    le: [] -> bool = "a <= b && op::ordered(a, b)", ORDER;
    /// `a > b`.
    #[doc = example!("assert_eq!(ops::gt(array![1i32, 2, 3]?, 2i32)?.to_vec()?, [false, false, true]);")]
    #[doc(alias = "greater")]
    gt: [] -> bool = "a > b && op::ordered(a, b)", ORDER;
    /// `a >= b`.
    #[doc = example!("assert_eq!(ops::ge(array![1i32, 2, 3]?, 2i32)?.to_vec()?, [false, true, true]);")]
    #[doc(alias = "greater_equal")]
    ge: [] -> bool = "a >= b && op::ordered(a, b)", ORDER;
    /// The lesser of each pair, or NaN if either is.
    #[doc = example!("assert_eq!(ops::minimum(array![1i32, 2, 3]?, 2i32)?.to_vec()?, [1, 2, 2]);")]
    minimum: [] -> Same = "op::lesser(Z(a), Z(b))", ORDER;
    /// The greater of each pair, or NaN if either is.
    #[doc = example!("assert_eq!(ops::maximum(array![1i32, 2, 3]?, 2i32)?.to_vec()?, [2, 2, 3]);")]
    maximum: [] -> Same = "op::greater(Z(a), Z(b))", ORDER;
}

/// `a` where `condition` holds, and `b` elsewhere.
#[doc = example!("assert_eq!(ops::where_(array![true, false]?, array![1i32, 2]?, 0i32)?.to_vec()?, [1, 0]);")]
pub fn where_<A: ArrayLike, B: ArrayLike>(
    condition: impl ArrayLike<Element = bool>,
    a: A,
    b: B,
) -> Result<Array<Common<A, B>>>
where
    A::Element: Promote<B::Element>,
{
    static WHERE: Map = Map::new(|| {
        map("where", ["bool condition, A a, B b", "Z z"], "z = condition ? Z(a) : Z(b)", PLAIN)
    });
    let operands = [condition.given(), a.given(), b.given()];
    builtin::call(&WHERE, &operands, operands.map(Given::arg))
}

/// When [`isclose`] and [`allclose`] take `a` for `b`: if `|a - b| <= atol + rtol * |b|`, or both are
/// the same infinity. The default is NumPy's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tolerance {
    /// By default 1e-5.
    pub rtol: f64,
    /// By default 1e-8.
    pub atol: f64,
    /// Whether a NaN is close to another. By default it is not.
    pub equal_nan: bool,
}

impl Default for Tolerance {
    fn default() -> Self {
        Self { rtol: 1e-5, atol: 1e-8, equal_nan: false }
    }
}

const CLOSE_INPUTS: &str = "A a, B b, R rtol, R atol, bool equal_nan";
const IS_CLOSE: &str = "op::is_close(a, b, rtol, atol, equal_nan)";

impl Tolerance {
    fn inputs<'a, T: Element>(self, [a, b]: [Given<'a>; 2]) -> [Arg<'a>; 5] {
        let real = |value| real_beside(T::Quotient::DTYPE, value);
        [a.arg(), b.arg(), real(self.rtol), real(self.atol), self.equal_nan.into()]
    }
}

/// Whether each `a` is within the tolerance of its `b`.
#[doc = example!("assert_eq!(ops::isclose(array![1.000001f32, 1.1]?, 1.0f32, Default::default())?.to_vec()?, [true, false]);")]
pub fn isclose<A: ArrayLike, B: ArrayLike>(a: A, b: B, tolerance: Tolerance) -> Result<Array<bool>>
where
    A::Element: Promote<B::Element>,
{
    static ISCLOSE: Map =
        Map::new(|| map("isclose", [CLOSE_INPUTS, "bool z"], &format!("z = {IS_CLOSE}"), CLOSE));
    let operands = [a.given(), b.given()];
    builtin::call(&ISCLOSE, &operands, tolerance.inputs::<Common<A, B>>(operands))
}

/// Whether all are. It waits for the answer.
#[doc = example!("assert!(ops::allclose(array![1.000001f32, 1.0]?, 1.0f32, Default::default())?);")]
#[track_caller]
pub fn allclose<A: ArrayLike, B: ArrayLike>(a: A, b: B, tolerance: Tolerance) -> Result<bool>
where
    A::Element: Promote<B::Element>,
{
    static ALLCLOSE: LazyLock<ReductionKernel> = LazyLock::new(|| {
        ReductionKernel::new(CLOSE_INPUTS, "bool z", IS_CLOSE, "a & b", "z = a", "true", "allclose")
            .expect(WELL_FORMED)
            .preamble(&preamble(CLOSE))
    });
    let operands = [a.given(), b.given()];
    let all: Array<bool> = match operands {
        [Given::Scalar(_), Given::Scalar(_)] => isclose(a, b, tolerance)?,
        _ => ALLCLOSE.call(tolerance.inputs::<Common<A, B>>(operands))?,
    };
    all.item()
}
