//! Elementwise functions of several operands, and the twins of the operators, which return an error
//! where those panic. Functions of one array are its methods.
//!
//! Each operand is a number, `&array`, an array or a view, and they broadcast as in NumPy. An array
//! that is passed by value lends the result its memory where it can.
//!
//! # Errors
//!
//! Each fails if the shapes do not broadcast, or the arrays are on different devices. One that ends
//! in `_assign` also fails if `a` would have to grow, or overlaps itself.

/// The array in the example of a function that writes to its first operand.
macro_rules! assigned {
    (div) => {
        "array![6.0f32, 3.0]?"
    };
    ($other:ident) => {
        "array![6i32, 3]?"
    };
}

/// A row has the bounds on the operands' common type, the type of the result, and the expression and
/// header of a `Formula`. After those can come the name of the form that writes to `a`, and the
/// bounds that make the result fit there.
macro_rules! binary {
    ($(
        $(#[$doc:meta])*
        $name:ident: [$($bound:tt)*] -> $result:tt = $code:literal, $header:ident
        $(, $assign:ident: [$($fits:tt)*])?;
    )*) => {$(
        $(#[$doc])*
        pub fn $name<A: ArrayLike, B: ArrayLike>(a: A, b: B) -> Result<Array<result!($result of Common<A, B>)>>
        where
            A::Element: Promote<B::Element>,
            Common<A, B>: $($bound)*,
        {
            $name::FORMULA.binary(a.given(), b.given())
        }

        $(
            #[doc = concat!("As [`", stringify!($name), "()`], into `a`.")]
            #[doc = example!(
                concat!("let mut a = ", assigned!($name), ";"),
                concat!("let expected = ops::", stringify!($name), "(&a, a.view().flip(0)?)?;"),
                concat!("ops::", stringify!($assign), "(&mut a, ", assigned!($name), ".flip(0)?)?;"),
                "assert_eq!(a.to_vec()?, expected.to_vec()?);"
            )]
            pub fn $assign<T, B: ArrayLike>(a: &mut ArrayBase<T, impl Mutable>, b: B) -> Result<()>
            where
                T: Promote<B::Element, Common = T> + $($fits)*,
            {
                $name::FORMULA.update(a, b.given())
            }
        )?

        pub(super) mod $name {
            use crate::builtin::{Formula, $header};

            pub(in crate::ops) static FORMULA: Formula = Formula::new(stringify!($name), $code, $header);
        }
    )*};
}

mod arithmetic;
mod compare;
mod methods;
mod narrow;
mod operators;

pub use arithmetic::*;
pub use compare::*;
pub use methods::{Comparand, Limit};
