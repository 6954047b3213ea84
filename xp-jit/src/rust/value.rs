//! The types that device code has, and their C++ (include/xp/rust/types.cuh).

use super::methods::{Numbers, Receiver};
use super::{Operand, Packer, Program};
use crate::{Complex, Result, bail, bf16, f16};

/// A type that device code can use: a number, a tuple, an array, an `Option`, a reference, a slice,
/// a [`View`](crate::View), or a struct with `#[derive(Value)]` or `#[derive(Storable)]`.
///
/// # Safety
///
/// Only xp and its derives implement it. A kernel trusts that what is packed is a value of the declared type.
#[diagnostic::on_unimplemented(
    message = "device code cannot use `{Self}`",
    note = "it has numbers, tuples, arrays, slices, views, `Option`, and structs with `#[derive(xp::Value)]`",
    note = "a range or an iterator cannot be lent or passed on; make it where the loop is"
)]
pub unsafe trait Value: Receiver + Sized {
    /// In C++.
    #[doc(hidden)]
    const ALIGN: usize;

    /// So that a derive can ask all about a field through this trait, and gets one error if it is none.
    #[doc(hidden)]
    const HAS_REFERENCES: bool = Self::REFERS;

    /// Its C++ name.
    #[doc(hidden)]
    fn declare(program: &mut Program) -> String;

    /// A C++ expression of its type.
    #[doc(hidden)]
    fn constant(&self, program: &mut Program) -> String;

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
    note = "use numbers, `Atomic`s, structs with `#[derive(xp::Storable)]`, and arrays of them"
)]
pub unsafe trait Plain: Value {}

/// A type of which any bytes are a value on the host too, and which C++ lays out as Rust does.
///
/// # Safety
///
/// That holds, and it has no padding.
#[diagnostic::on_unimplemented(
    message = "a struct in an array cannot have a field of the type `{Self}`",
    note = "use numbers other than `bool`, other such structs, and arrays of them; for a flag, use `u8`"
)]
pub unsafe trait Field: Plain {}

/// Checks a field of a struct in an array.
pub const fn field_size<T: Field>() -> usize {
    size_of::<T>()
}

macro_rules! numbers {
    ($($ty:ty, $cpp:literal $(in $header:literal)?, |$value:ident| $constant:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl Receiver for $ty {
            type Methods = Numbers;
            const REFERS: bool = false;
        }

        #[diagnostic::do_not_recommend]
        // SAFETY: what is packed has the layout of the C++ type, or is refused.
        unsafe impl Value for $ty {
            const ALIGN: usize = align_of::<Self>();

            fn declare(_program: &mut Program) -> String {
                $(_program.include($header);)?
                $cpp.into()
            }

            fn constant(&self, _program: &mut Program) -> String {
                $(_program.include($header);)?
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
    )*};
}

numbers! {
    bool, "rs::Bool", |value| format!("rs::Bool({value})");
    i8, "i8", |n| format!("i8({n})");
    i16, "i16", |n| format!("i16({n})");
    i32, "i32", |n| if n < 0 { format!("i32({n})") } else { n.to_string() };
    i64, "i64", |n| signed(n);
    isize, "isize", |n| signed(n as i64);
    u8, "u8", |n| format!("u8({n})");
    u16, "u16", |n| format!("u16({n})");
    u32, "u32", |n| format!("{n}u");
    u64, "u64", |n| format!("{n}ull");
    usize, "usize", |n| format!("{n}ull");
    f16, "rs::f16" in "xp/half_formats.cuh", |x| format!("rs::f16{{{:#x}}}", x.to_bits());
    bf16, "rs::bf16" in "xp/half_formats.cuh", |x| format!("rs::bf16{{{:#x}}}", x.to_bits());
    f32, "f32", |x| single(x);
    f64, "f64", |x| double(x);
    Complex<f32>, "rs::Complex<f32>" in "xp/rust/complex.cuh",
        |z| format!("rs::Complex<f32>{{{}, {}}}", single(z.re), single(z.im));
    Complex<f64>, "rs::Complex<f64>" in "xp/rust/complex.cuh",
        |z| format!("rs::Complex<f64>{{{}, {}}}", double(z.re), double(z.im));
}

/// C++ has no literal for the least.
fn signed(n: i64) -> String {
    if n < 0 { format!("i64(-{}ull)", n.unsigned_abs()) } else { format!("{n}ll") }
}

fn single(x: f32) -> String {
    if x.is_finite() {
        format!("{x:?}f")
    } else {
        format!("f32({})", special(x.is_nan(), x.is_sign_negative()))
    }
}

/// Rust prints enough digits to tell any two floats apart.
fn double(x: f64) -> String {
    if x.is_finite() { format!("{x:?}") } else { special(x.is_nan(), x.is_sign_negative()) }
}

fn special(nan: bool, negative: bool) -> String {
    format!("{}XP_{}", if negative { "-" } else { "" }, if nan { "NAN" } else { "INFINITY" })
}

macro_rules! fields {
    ($($ty:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        // SAFETY: it is a number other than `bool`.
        unsafe impl Field for $ty {}
    )*};
}

fields!(
    i8,
    i16,
    i32,
    i64,
    isize,
    u8,
    u16,
    u32,
    u64,
    usize,
    f16,
    bf16,
    f32,
    f64,
    Complex<f32>,
    Complex<f64>
);

#[diagnostic::do_not_recommend]
// SAFETY: its items are such, and nothing lies between them.
unsafe impl<T: Field, const N: usize> Field for [T; N] {}

#[diagnostic::do_not_recommend]
// SAFETY: it holds nothing but numbers.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {}

fn array_of<T: Value>(items: &[T], program: &mut Program) -> [String; 2] {
    let ty = format!("rs::Array<{}, {}>", T::declare(program), items.len());
    let items: Vec<_> = items.iter().map(|item| item.constant(program)).collect();
    let constant = format!("{ty}{{{{{}}}}}", items.join(", "));
    [ty, constant]
}

#[diagnostic::do_not_recommend]
// SAFETY: what is packed has the layout of the C++ type, or is refused.
unsafe impl<T: Value, const N: usize> Value for [T; N] {
    const ALIGN: usize = T::ALIGN;

    fn declare(program: &mut Program) -> String {
        format!("rs::Array<{}, {N}>", T::declare(program))
    }

    fn constant(&self, program: &mut Program) -> String {
        let [_, constant] = array_of(self, program);
        constant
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

    fn declare(program: &mut Program) -> String {
        format!("rs::Option<{}>", T::declare(program))
    }

    fn constant(&self, program: &mut Program) -> String {
        let fields = self.as_ref().map(|value| format!("true, {}", value.constant(program)));
        format!("{}{{{}}}", Self::declare(program), fields.unwrap_or_default())
    }

    fn pack(&self, _: &mut Packer) -> Result<()> {
        bail!(Argument, "holds an `Option`; pass a `bool` and a value instead")
    }
}

macro_rules! references {
    ($($reference:ty, $slice:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        // SAFETY: what is packed has the layout of the C++ type, or is refused.
        unsafe impl<T: Value> Value for $reference {
            const ALIGN: usize = 8;

            fn declare(program: &mut Program) -> String {
                format!("rs::Ref<{}>", T::declare(program))
            }

            fn constant(&self, program: &mut Program) -> String {
                format!("{}({})", Self::declare(program), program.stored::<T>(self))
            }

            fn pack(&self, _: &mut Packer) -> Result<()> {
                bail!(Argument, "holds a reference into the host's memory; pass the value itself")
            }
        }

        #[diagnostic::do_not_recommend]
        // SAFETY: what is packed has the layout of the C++ type, or is refused.
        unsafe impl<T: Value> Value for $slice {
            const ALIGN: usize = 8;

            fn declare(program: &mut Program) -> String {
                format!("rs::Slice<{}>", T::declare(program))
            }

            fn constant(&self, program: &mut Program) -> String {
                let [ty, items] = array_of(self, program);
                format!("{}({})", Self::declare(program), program.store(ty, items))
            }

            fn pack(&self, _: &mut Packer) -> Result<()> {
                bail!(Argument, "holds a slice of the host's memory; use a `View` of an array")
            }
        }
    )*};
}

references! { &T, &[T]; &mut T, &mut [T]; }

macro_rules! tuples {
    ($(($($T:ident $at:tt)*))*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($T: Receiver),*> Receiver for ($($T,)*) {
            type Methods = ();
            const REFERS: bool = false $(|| $T::REFERS)*;
        }

        impl<$($T: Operand),*> Operand for ($($T,)*) {}

        #[diagnostic::do_not_recommend]
        #[allow(unused, reason = "the empty tuple has no parts")]
        // SAFETY: what is packed has the layout of the C++ type, or is refused.
        unsafe impl<$($T: Value),*> Value for ($($T,)*) {
            const ALIGN: usize = Packer::widest(&[$($T::ALIGN),*]);

            fn declare(program: &mut Program) -> String {
                program.include("xp/rust/tuples.cuh");
                format!("rs::Tuple<{}>", <[String]>::join(&[$($T::declare(program)),*], ", "))
            }

            fn constant(&self, program: &mut Program) -> String {
                let parts = <[String]>::join(&[$(self.$at.constant(program)),*], ", ");
                format!("{}{{{parts}}}", Self::declare(program))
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
