//! Which operators device code has, for which types.

use super::lower::OfNumber;
use super::program::{Filling, Target};
use super::{Called, Holes, Probe, Program};

/// One type for each of the standard library's traits of operators.
#[allow(missing_docs, reason = "they have the names of those traits")]
pub mod ops {
    macro_rules! traits {
        ($($name:ident)*) => {$(
            pub enum $name {}

            #[diagnostic::do_not_recommend]
            impl<A: super::Operand, B: super::Operand> super::Operator<$name, B> for A {}
        )*};
    }

    traits!(Add Sub Mul Div Rem BitAnd BitOr BitXor Shl Shr Neg Not);
    traits!(AddAssign SubAssign MulAssign DivAssign RemAssign BitAndAssign BitOrAssign BitXorAssign ShlAssign ShrAssign);

    pub enum PartialEq {}
    pub enum PartialOrd {}
    pub enum Ord {}
    pub enum From {}
}

/// A number, or a reference to one.
pub trait Operand:
    Compared<ops::PartialEq> + Compared<ops::PartialOrd> + Compared<ops::Ord>
{
}

impl<T: Operand> Operand for &T {}
impl<T: Operand> Operand for &mut T {}

/// A type that is compared part by part: a number, or something made of such types whose `Trait` is built in or derived.
#[diagnostic::on_unimplemented(
    message = "device code cannot compare values of `{Self}` here",
    note = "it compares numbers, and what is made of them and derives the comparison; pass a closure that compares"
)]
pub trait Compared<Trait> {}

impl<Trait, T: Compared<Trait>> Compared<Trait> for &T {}
impl<Trait, T: Compared<Trait>> Compared<Trait> for &mut T {}
impl<Trait, T: Compared<Trait>> Compared<Trait> for Option<T> {}
impl<Trait, T: Compared<Trait>, E: Compared<Trait>> Compared<Trait> for Result<T, E> {}
impl<Trait, T: Compared<Trait>, const N: usize> Compared<Trait> for [T; N] {}

/// The operator of `Trait`, which is one of [`ops`], with a right operand of the type `Right`.
#[diagnostic::on_unimplemented(
    message = "device code does not have this operator or conversion for `{Self}`",
    label = "not available on the device",
    note = "put `#[xp::device]` on the `impl` of its trait; a comparison can also be derived",
    note = "tuples, arrays and options compare only parts whose comparison is built in or derived",
    note = "for a generic type, name the operator's trait among its bounds, or use `xp::Element`"
)]
pub trait Operator<Trait, Right> {
    /// Adds the operator's function to the program, if it has one.
    fn describe_operator(_: &mut Program) -> Called {
        Called(Target::Operator)
    }
}

/// A comparison of two different types is never a derived one.
macro_rules! comparisons {
    ($($name:ident: $left:ty, $right:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<A: Compared<ops::$name>> Operator<ops::$name, $right> for $left {}
    )*};
}

comparisons! {
    PartialEq: A, A;
    PartialEq: &A, &mut A;
    PartialEq: &mut A, &A;
    PartialOrd: A, A;
}

#[diagnostic::do_not_recommend]
impl<A: Operand, B: Operand> Operator<ops::From, B> for A {
    fn describe_operator(_: &mut Program) -> Called {
        Called(Target::Builtin(OfNumber::Convert.into()))
    }
}

impl Holes<'_> {
    /// The function `A::from` that takes a `B`.
    pub fn conversion<A: Operator<ops::From, B>, B>(&mut self, _: Probe<A>, _: Probe<B>) {
        self.operator::<ops::From, A, B>(Probe::NEW);
    }

    /// An operator, for the types of its two operands.
    pub fn operator<Trait, A: Operator<Trait, B>, B>(&mut self, _: Probe<(A, B)>) {
        let called = A::describe_operator(self.program);
        self.fillings.push(Filling::Called(called, false));
    }
}
