//! Comparisons, and choices that rest on them. Complex numbers are ordered by their real parts, and
//! then by their imaginary ones.

use std::sync::LazyLock;

use xp_jit::{Arg, Element, ReductionKernel, Result, Storable};

use crate::builtin::{self, CLOSE, Map, PLAIN, WELL_FORMED, map, preamble, real_beside};
use crate::operand::Given;
use crate::{Array, ArrayLike, Common, Promote};

binary! {
    /// `a == b`.
    #[doc(alias = "equal")]
    eq: [] -> bool = "a == b", PLAIN;
    /// `a != b`.
    #[doc(alias = "not_equal")]
    ne: [] -> bool = "a != b", PLAIN;
    /// `a < b`.
    #[doc(alias = "less")]
    lt: [] -> bool = "a < b && op::ordered(a, b)", ORDER;
    /// `a <= b`.
    #[doc(alias = "less_equal")]
    le: [] -> bool = "a <= b && op::ordered(a, b)", ORDER;
    /// `a > b`.
    #[doc(alias = "greater")]
    gt: [] -> bool = "a > b && op::ordered(a, b)", ORDER;
    /// `a >= b`.
    #[doc(alias = "greater_equal")]
    ge: [] -> bool = "a >= b && op::ordered(a, b)", ORDER;
    /// The lesser of each pair, or NaN if either is.
    minimum: [] -> Same = "op::lesser(Z(a), Z(b))", ORDER;
    /// The greater of each pair, or NaN if either is.
    maximum: [] -> Same = "op::greater(Z(a), Z(b))", ORDER;
}

/// `a` where `condition` holds, and `b` elsewhere.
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
