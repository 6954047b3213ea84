//! The neighbours of an element, for use in fused functions.

use xp_ir::{Boundary, Builder, Constant, Op, Type};

use super::program::Target;
use super::reduce::{Number, operations};
use super::rivals::{held, takes};
use super::{Called, Method, Packer, Program, Receiver, Value, name_hash};
use crate::{Axes, Result};

operations! {
    /// The element of `value` that lies `offsets` further along `axes`: `neighbour(x, -1, 1, ..)` is the next one in the row,
    /// and `neighbour(x, [0, 1], [-1, -1], ..)` the one above it to the left. Beyond the ends of an axis, `boundary` says
    /// what there is. A constant there is converted as by [`cast`](crate::Element::cast).
    ///
    /// `value` is a parameter or anything that the function has computed. The offsets are constants. As a
    /// [reduction](crate::reduce), a neighbour stands only in a fused function, outside branches. It can stand in a short loop
    /// with a constant count, whose counter is a constant in each round.
    fn neighbour[T: Number, O: Offsets](value: T, Axes, offsets: O, boundary: Boundary) -> T = Target::Neighbour;
}

/// How far a [`neighbour`] lies along each of its axes: an integer, or an array of them.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not give offsets",
    note = "pass an `i32`, an `i64` or an `isize` for one axis, or an array of them with one for each axis"
)]
pub trait Offsets {}

macro_rules! offsets {
    ($($integer:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Offsets for $integer {}

        #[diagnostic::do_not_recommend]
        impl<const N: usize> Offsets for [$integer; N] {}
    )*};
}

offsets!(i32, i64, isize);

#[diagnostic::do_not_recommend]
impl Receiver for Boundary {
    type Methods = Self;
    type Base = Self;
    type Owned = Self;
    type Held = held::Itself;
}

#[diagnostic::do_not_recommend]
// SAFETY: it is declared and packed as a struct of its two parts.
unsafe impl Value for Boundary {
    const ALIGN: usize = 8;

    fn declare(program: &mut Program) -> Type {
        program.structure::<Self>(Self::STRUCT, |_| vec![("kind", Type::U32), ("fill", Type::F64)])
    }

    fn constant(&self, program: &mut Program) -> Constant {
        let (kind, fill) = self.parts();
        // SAFETY: those are its two fields.
        unsafe { program.aggregate::<Self>(vec![kind.into(), fill.into()]) }
    }

    fn pack<'a>(&'a self, packer: &mut Packer<'a>) -> Result<()> {
        let (kind, fill) = self.parts();
        packer.scalar(&kind.into(), Self::ALIGN);
        packer.scalar(&fill.into(), Self::ALIGN);
        Ok(())
    }
}

/// To the macros, `Boundary::Constant(..)` looks like a call of an associated function.
#[diagnostic::do_not_recommend]
impl Method<{ name_hash("Constant") }> for Boundary {
    type Takes = takes::Owned;
    type Types = ();

    fn describe(program: &mut Program) -> Called {
        let mut builder = Builder::new("constant_boundary");
        let fill = builder.param("fill", Type::F64);
        let kind = builder.constant(Self::Constant(0.0).parts().0);
        // SAFETY: an aggregate of numbers touches no memory.
        let made = unsafe {
            builder.push(Op::Aggregate(Self::declare(program)), &[kind, fill], Vec::new())
        };
        let function = made.and_then(|made| builder.finish(&made));
        Called(Target::Function(function.expect("the parts fit the struct").into()))
    }
}
