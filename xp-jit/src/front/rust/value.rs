//! The Rust types that device code has: their types and constants in the IR, and how a launch packs them.

use std::marker::PhantomData;

use xp_ir::{Constant, Data, Type};

use super::methods::{Numbers, Receiver};
use super::{Compared, Operand, Packer, Program, held};
use crate::{Complex, Result, bail, bf16, f8e4m3, f8e5m2, f16};

/// A type that device code can use: a number, a tuple, an array, an `Option`, a reference, a slice,
/// a `Result`, a [`View`](crate::View), or a struct or an enum with `#[derive(Value)]`, or a struct with `#[derive(Storable)]`.
///
/// # Safety
///
/// Only xp and its derives implement it. A kernel trusts that what is packed is a value of the declared type.
#[diagnostic::on_unimplemented(
    message = "device code cannot use `{Self}`",
    note = "it has numbers, tuples, arrays, slices, views, `Option`, `Result`, and structs and enums with `#[derive(xp::Value)]`",
    note = "an iterator or a closure can only be held by a `let`, or be passed to a method; a closure also to a function",
    note = "to pass a function as a value, put `#[xp::device]` on it"
)]
pub unsafe trait Value: Receiver + Sized {
    /// Its alignment on a device.
    #[doc(hidden)]
    const ALIGN: usize;

    /// Whether it is a `&mut [T]` or a `SpanMut`, or has one among its parts. The IR's types do not tell.
    #[doc(hidden)]
    const HAS_WRITABLE_SLICE: bool = false;

    /// Its type in the IR.
    #[doc(hidden)]
    fn declare(program: &mut Program) -> Type;

    /// The value as a constant of that type.
    #[doc(hidden)]
    fn constant(&self, program: &mut Program) -> Constant;

    /// Appends it as C++ lays it out. The packer is aligned for it.
    #[doc(hidden)]
    fn pack<'a>(&'a self, packer: &mut Packer<'a>) -> Result<()>;
}

/// A type of which any bytes are a harmless value on a device.
///
/// # Safety
///
/// It holds no address, and nothing else that a kernel relies on.
#[diagnostic::on_unimplemented(
    message = "shared memory cannot hold `{Self}`",
    note = "use numbers, `Atomic`s, structs with `#[derive(xp::Storable)]`, and arrays and tuples of them"
)]
pub unsafe trait Plain: Value {}

/// Implements [`Receiver`] for types that have no methods.
macro_rules! plain_receivers {
    ($([$($generics:tt)*] $ty:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> $crate::front::rust::Receiver for $ty {
            type Methods = ();
            type Base = Self;
            type Owned = Self;
            type Held = $crate::front::rust::held::Itself;
        }
    )*};
}
pub(super) use plain_receivers;

macro_rules! numbers {
    ($($($ty:ty as $ir:ident),*: $held:ident, |$value:ident, $program:ident| $constant:expr;)*) => {$($(
        #[diagnostic::do_not_recommend]
        impl Receiver for $ty {
            type Methods = Numbers;
            type Base = Self;
            type Owned = Self;
            type Held = held::$held;
        }

        #[diagnostic::do_not_recommend]
        // SAFETY: what is packed has the layout of the C++ type, or is refused.
        unsafe impl Value for $ty {
            const ALIGN: usize = align_of::<Self>();

            fn declare(_: &mut Program) -> Type {
                Type::$ir
            }

            fn constant(&self, $program: &mut Program) -> Constant {
                let $value = *self;
                $constant
            }

            #[inline]
            fn pack(&self, packer: &mut Packer) -> Result<()> {
                bytemuck::bytes_of(self).chunks(Self::ALIGN).for_each(|part| packer.push(part));
                Ok(())
            }
        }

        #[diagnostic::do_not_recommend]
        // SAFETY: it holds nothing but numbers.
        unsafe impl Plain for $ty {}
        impl Operand for $ty {}
        impl<Trait> Compared<Trait> for $ty {}
    )*)*};
}

numbers! {
    bool as Bool, f32 as F32, f64 as F64: Itself, |value, _program| value.into();
    i8 as I8, i16 as I16, i32 as I32, i64 as I64, isize as I64: Itself, |n, _program| n.into();
    u8 as U8, u16 as U16, u32 as U32, u64 as U64, usize as U64: Itself, |n, _program| n.into();
    f8e4m3 as F8E4M3, f8e5m2 as F8E5M2, f16 as F16, bf16 as BF16: Half, |x, program| {
        Constant::from_bits(Self::declare(program), x.to_bits().into()).expect("the type is a float")
    };
    // SAFETY: those are a complex number's parts.
    Complex<f32> as C64, Complex<f64> as C128: Itself, |z, program| unsafe {
        program.aggregate::<Self>(vec![z.re.into(), z.im.into()])
    };
}

#[diagnostic::do_not_recommend]
// SAFETY: it holds nothing but numbers.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {}

/// A reference to the first of the items, which lie side by side on the device.
fn stored<T: Value>(items: &[T], program: &mut Program) -> Constant {
    let items = items.iter().map(|item| item.constant(program)).collect();
    // SAFETY: the items are of the type that the reference points to.
    unsafe { Constant::new(T::declare(program).reference(), Data::Stored(items)) }
}

#[diagnostic::do_not_recommend]
// SAFETY: what is packed has the layout of the C++ type, or is refused.
unsafe impl<T: Value, const N: usize> Value for [T; N] {
    const ALIGN: usize = T::ALIGN;
    const HAS_WRITABLE_SLICE: bool = T::HAS_WRITABLE_SLICE;

    fn declare(program: &mut Program) -> Type {
        Type::Array(T::declare(program).into(), N)
    }

    fn constant(&self, program: &mut Program) -> Constant {
        let items = self.iter().map(|item| item.constant(program)).collect();
        // SAFETY: those are the array's items.
        unsafe { program.aggregate::<Self>(items) }
    }

    fn pack<'a>(&'a self, packer: &mut Packer<'a>) -> Result<()> {
        if N == 0 {
            bail!(Argument, "holds an array of length 0, which C++ has no layout for");
        }
        self.iter().try_for_each(|item| packer.field(item))
    }
}

#[diagnostic::do_not_recommend]
// SAFETY: what is packed has the layout of the C++ type, or is refused.
unsafe impl<T: Value> Value for Option<T> {
    const ALIGN: usize = T::ALIGN;
    const HAS_WRITABLE_SLICE: bool = T::HAS_WRITABLE_SLICE;

    fn declare(program: &mut Program) -> Type {
        Type::Option(T::declare(program).into())
    }

    fn constant(&self, program: &mut Program) -> Constant {
        let value = match self {
            Some(value) => value.constant(program),
            // SAFETY: nothing looks at the value of a `None`.
            None => unsafe { Constant::new(T::declare(program), Data::Undefined) },
        };
        // SAFETY: those are an option's parts.
        unsafe { program.aggregate::<Self>(vec![self.is_some().into(), value]) }
    }

    fn pack<'a>(&'a self, packer: &mut Packer<'a>) -> Result<()> {
        packer.push(&[self.is_some().into()]);
        packer.field_if(self.as_ref())
    }
}

plain_receivers!([T] PhantomData<T>);

#[diagnostic::do_not_recommend]
// SAFETY: nothing is packed, as for the empty tuple.
unsafe impl<T> Value for PhantomData<T> {
    const ALIGN: usize = 1;

    fn declare(_: &mut Program) -> Type {
        Type::unit()
    }

    fn constant(&self, program: &mut Program) -> Constant {
        ().constant(program)
    }

    fn pack(&self, _: &mut Packer) -> Result<()> {
        Ok(())
    }
}

macro_rules! references {
    ($($reference:ty, $slice:ty, $mutable:literal;)*) => {$(
        #[diagnostic::do_not_recommend]
        // SAFETY: what is packed has the layout of the C++ type, or is refused.
        unsafe impl<T: Value> Value for $reference {
            const ALIGN: usize = 8;

            fn declare(program: &mut Program) -> Type {
                T::declare(program).reference()
            }

            fn constant(&self, program: &mut Program) -> Constant {
                stored(std::slice::from_ref::<T>(self), program)
            }

            fn pack(&self, _: &mut Packer) -> Result<()> {
                bail!(Argument, "holds a reference into the host's memory; pass the value itself")
            }
        }

        #[diagnostic::do_not_recommend]
        // SAFETY: what is packed has the layout of the C++ type, or is refused.
        unsafe impl<T: Value> Value for $slice {
            const ALIGN: usize = 8;
            const HAS_WRITABLE_SLICE: bool = $mutable;

            fn declare(program: &mut Program) -> Type {
                Type::Slice(T::declare(program).into())
            }

            fn constant(&self, program: &mut Program) -> Constant {
                let parts = vec![stored(self, program), self.len().into()];
                // SAFETY: those are a slice's parts.
                unsafe { program.aggregate::<Self>(parts) }
            }

            fn pack(&self, _: &mut Packer) -> Result<()> {
                bail!(Argument, "holds a slice of the host's memory; declare the field as a `Span`, and make that of an array")
            }
        }
    )*};
}

references! { &T, &[T], false; &mut T, &mut [T], true; }

macro_rules! tuples {
    ($(($($T:ident $at:tt)*))*) => {$(
        plain_receivers!([$($T: Receiver),*] ($($T,)*));

        impl<Trait, $($T: Compared<Trait>),*> Compared<Trait> for ($($T,)*) {}

        #[diagnostic::do_not_recommend]
        // SAFETY: its parts are such.
        unsafe impl<$($T: Plain),*> Plain for ($($T,)*) {}

        #[diagnostic::do_not_recommend]
        #[allow(unused, reason = "the empty tuple has no parts")]
        // SAFETY: what is packed has the layout of the C++ type, or is refused.
        unsafe impl<$($T: Value),*> Value for ($($T,)*) {
            const ALIGN: usize = Packer::widest(&[$($T::ALIGN),*]);
            const HAS_WRITABLE_SLICE: bool = false $(|| $T::HAS_WRITABLE_SLICE)*;

            fn declare(program: &mut Program) -> Type {
                Type::Tuple([$($T::declare(program)),*].into())
            }

            fn constant(&self, program: &mut Program) -> Constant {
                let parts = vec![$(self.$at.constant(program)),*];
                // SAFETY: those are the tuple's parts.
                unsafe { program.aggregate::<Self>(parts) }
            }

            fn pack<'a>(&'a self, packer: &mut Packer<'a>) -> Result<()> {
                $(packer.field(&self.$at)?;)*
                Ok(())
            }
        }
    )*};
}

tuples! {
    () (A 0) (A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3) (A 0 B 1 C 2 D 3 E 4) (A 0 B 1 C 2 D 3 E 4 F 5)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6) (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11)
}
