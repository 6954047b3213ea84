//! The comparisons and `clip`, as methods of arrays.

use xp_jit::{Element, Result, bf16, f16};

use super::compare::{eq, ge, gt, le, lt, maximum, minimum, ne};
use crate::builtin::{Map, ORDER, map};
use crate::operand::Given;
use crate::{Array, ArrayBase, ArrayLike, Promote};

/// What an array of `T` can be compared with: an operand that [goes with `T`](Promote). For 16-bit floats it can also be a
/// literal, which is first rounded to them.
#[diagnostic::on_unimplemented(
    message = "an array of `{T}` cannot be compared with `{Self}`",
    note = "pass a number or an array; convert one side with `cast` if they are different floats or different integers"
)]
pub trait Comparand<T> {
    #[doc(hidden)]
    fn compared(&self) -> Given<'_>;
}

/// A bound for [`clip`](ArrayBase::clip): a number or an array of `T`, or an `Option` of a number. For 16-bit floats it can
/// also be a literal.
#[diagnostic::on_unimplemented(
    message = "an array of `{T}` cannot be clipped at `{Self}`",
    note = "pass a `{T}`, an array of them, or `None`"
)]
pub trait Limit<T> {
    #[doc(hidden)]
    fn limit(&self) -> Option<Given<'_>>;
}

#[diagnostic::do_not_recommend]
impl<T: Promote<B::Element>, B: ArrayLike> Comparand<T> for B {
    fn compared(&self) -> Given<'_> {
        self.given()
    }
}

#[diagnostic::do_not_recommend]
impl<T, B: ArrayLike<Element = T>> Limit<T> for B {
    fn limit(&self) -> Option<Given<'_>> {
        Some(self.given())
    }
}

impl<T: Element> Limit<T> for Option<T> {
    fn limit(&self) -> Option<Given<'_>> {
        self.as_ref().map(T::given)
    }
}

macro_rules! literals {
    ($($narrow:ty),*) => {$(
        impl Comparand<$narrow> for f64 {
            fn compared(&self) -> Given<'_> {
                Given::Scalar(<$narrow>::of(*self).into())
            }
        }

        impl Limit<$narrow> for f64 {
            fn limit(&self) -> Option<Given<'_>> {
                Some(Comparand::<$narrow>::compared(self))
            }
        }
    )*};
}

literals!(f16, bf16);

macro_rules! comparisons {
    ($($name:ident $symbol:literal $result:literal;)*) => {$(
        #[doc = concat!("Whether `self ", $symbol, " other`, for each element. It is [`ops::", stringify!($name), "`](super::", stringify!($name), "()).")]
        #[doc = example!(concat!("assert_eq!(array![-1.0f32, 0.0, 1.0]?.", stringify!($name), "(0.0)?.to_vec()?, ", $result, ");"))]
        pub fn $name(&self, other: impl Comparand<T>) -> Result<Array<bool>> {
            $name::FORMULA.binary(Given::Borrowed(&self.raw), other.compared())
        }
    )*};
}

/// # Errors
///
/// Each fails if the shapes do not broadcast, or the arrays are on different devices.
impl<T: Element, O> ArrayBase<T, O> {
    comparisons! {
        eq "==" "[false, true, false]";
        ne "!=" "[true, false, true]";
        lt "<" "[true, false, false]";
        le "<=" "[true, true, false]";
        gt ">" "[false, false, true]";
        ge ">=" "[false, true, true]";
    }

    /// Each element raised to `low` and then lowered to `high`, which are numbers, arrays, or `None` for no bound. It is
    /// NaN if any of the three is.
    #[doc = example!("assert_eq!(array![-2.0f32, 3.0]?.clip(0.0, None)?.to_vec()?, [0.0, 3.0]);")]
    #[doc(alias = "clamp")]
    pub fn clip(&self, low: impl Limit<T>, high: impl Limit<T>) -> Result<Array<T>> {
        static CLIP: Map = Map::new(|| {
            let code = "z = op::lesser<T>(op::greater<T>(self, low), high)";
            map("clip", ["T self, T low, T high", "T z"], code, ORDER)
        });
        match (low.limit(), high.limit()) {
            (Some(low), Some(high)) => CLIP.call([self.into(), low.arg(), high.arg()]),
            (Some(low), None) => maximum::FORMULA.binary(Given::Borrowed(&self.raw), low),
            (None, Some(high)) => minimum::FORMULA.binary(Given::Borrowed(&self.raw), high),
            (None, None) => self.to_owned(),
        }
    }
}
