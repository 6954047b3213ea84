//! The standard library's enums in device code, and `?`.

use std::cmp::Ordering;
use std::convert::Infallible;
use std::num::TryFromIntError;

use xp_ir::{Constant, Type};

use super::lower::{ordering_type, result_type};
use super::value::plain_receivers;
use super::{Compared, Packer, Program, Value, never};

#[diagnostic::do_not_recommend]
// SAFETY: it declares and packs the position of its variant, its value and its error, in that order.
unsafe impl<T: Value, E: Value> Value for Result<T, E> {
    const ALIGN: usize = Packer::widest(&[u32::ALIGN, T::ALIGN, E::ALIGN]);
    const HAS_WRITABLE_SLICE: bool = T::HAS_WRITABLE_SLICE || E::HAS_WRITABLE_SLICE;

    fn declare(program: &mut Program) -> Type {
        result_type(T::declare(program), E::declare(program))
    }

    fn constant(&self, program: &mut Program) -> Constant {
        let (position, field) = match self {
            Ok(value) => (0, value.constant(program)),
            Err(error) => (1, error.constant(program)),
        };
        // SAFETY: each variant has one field.
        unsafe { program.variant::<Self>([position; 2], vec![field]) }
    }

    fn pack<'a>(&'a self, packer: &mut Packer<'a>) -> crate::Result<()> {
        packer.variant(self.is_err().into());
        packer.field_if(self.as_ref().ok())?;
        packer.field_if(self.as_ref().err())
    }
}

#[diagnostic::do_not_recommend]
// SAFETY: it declares and packs the position of its variant.
unsafe impl Value for Ordering {
    const ALIGN: usize = u32::ALIGN;

    fn declare(_: &mut Program) -> Type {
        ordering_type()
    }

    fn constant(&self, program: &mut Program) -> Constant {
        // SAFETY: no variant has fields.
        unsafe { program.variant::<Self>([(*self as isize + 1) as usize, 0], Vec::new()) }
    }

    fn pack(&self, packer: &mut Packer) -> crate::Result<()> {
        packer.variant((*self as i32 + 1) as u32);
        Ok(())
    }
}

impl<Trait> Compared<Trait> for Ordering {}

/// The errors of conversions between integers. In device code they hold nothing.
macro_rules! errors {
    ($($ty:ty),*) => {$(
        plain_receivers!([] $ty);

        impl<Trait> Compared<Trait> for $ty {}

        #[diagnostic::do_not_recommend]
        // SAFETY: it is declared and packed as the empty tuple.
        unsafe impl Value for $ty {
            const ALIGN: usize = 1;

            fn declare(_: &mut Program) -> Type {
                Type::unit()
            }

            fn constant(&self, program: &mut Program) -> Constant {
                ().constant(program)
            }

            fn pack(&self, _: &mut Packer) -> crate::Result<()> {
                Ok(())
            }
        }
    )*};
}

errors!(TryFromIntError, Infallible);

/// What `?` can be applied to in a function that returns `Returned`.
#[diagnostic::on_unimplemented(
    message = "device code cannot hand the failure of `{Self}` on as `{Returned}`",
    note = "in device code `?` does not convert errors; use `map_err`"
)]
pub trait Propagates<Returned> {}

impl<T, U> Propagates<Option<U>> for Option<T> {}
impl<T, U, E> Propagates<Result<U, E>> for Result<T, E> {}

/// What a `?` returns, in code that never runs.
pub fn propagated<T: Propagates<Returned>, Returned>(_: &T) -> Returned {
    never()
}
