//! Which methods device code has. A method is known by a hash of its name, so that one which is missing is a compile error
//! at its call.

use std::iter::{Copied, Enumerate, Rev, Skip, StepBy, Zip};
use std::ops::{Range, RangeFrom, RangeInclusive, RangeTo, RangeToInclusive};
use std::slice::{Iter, IterMut};

use xp_ir::{Atomic as AtomicOp, Binary, Math};

use super::lower::{Builtin, OfIterator, OfNumber, OfOption, OfSequence};
use super::program::Target;
use super::rivals::{Holding, Nobody, Taking, held, takes};
use super::{Atomic, Called, Program, View, ViewMut};
use crate::{Complex, Float, bf16, f16};

/// FNV-1a.
pub const fn name_hash(name: &str) -> u64 {
    let (mut hash, mut at) = (0xcbf2_9ce4_8422_2325_u64, 0);
    while at < name.len() {
        hash = (hash ^ name.as_bytes()[at] as u64).wrapping_mul(0x100_0000_01b3);
        at += 1;
    }
    hash
}

/// A type that may have methods in device code.
#[diagnostic::on_unimplemented(
    message = "device code cannot use `{Self}`",
    note = "it has numbers, tuples, arrays, slices, views, `Option`, and structs with `#[derive(xp::Value)]`"
)]
pub trait Receiver {
    /// What has the methods: a family of built-in types, or a struct itself.
    type Methods: ?Sized;
    /// The type behind all references.
    type Base: ?Sized;
    /// The same, if it has a size.
    type Owned;
    /// One of [`held`].
    type Held: Holding;
}

/// A method or an associated function.
#[diagnostic::on_unimplemented(
    message = "device code does not have this method",
    label = "not available on the device",
    note = "if it is your own, put `#[xp::device]` on its `impl`; otherwise write it out, or as a `#[xp::device]` function"
)]
pub trait Method<const NAME: u64> {
    /// One of [`takes`].
    type Takes: Taking;
    /// The types of the family that have the method, or `()` for all.
    type Types;

    /// Adds the method to the program.
    fn describe(program: &mut Program) -> Called;
}

/// A type that has the methods of a group of numbers. `Via` tells apart two reasons for that.
#[diagnostic::on_unimplemented(
    message = "device code does not have this method for `{Self}`",
    label = "a trait's method, which is not available on the device",
    note = "write it as a `#[xp::device]` function; for a generic type, use the bound `xp::Float`"
)]
pub trait Among<Types, Via> {}

impl<T: ?Sized> Among<(), ()> for T {}

macro_rules! groups {
    ($($group:ident: $([$($generics:tt)*] $ty:ty),*;)*) => {$(
        pub enum $group {}
        $(#[diagnostic::do_not_recommend] impl<$($generics)*> Among<$group, ()> for $ty {})*
    )*};
}

groups! {
    Inexact: [T: Float] T, [T] Complex<T>;
    Floats: [T: Float] T;
    Halves: [] f16, [] bf16;
    Ordered: [T: Float] T;
    Reals: [T: Float] T, [] i8, [] i16, [] i32, [] i64, [] isize, [] u8, [] u16, [] u32, [] u64, [] usize;
    SignedReals: [T: Float] T, [] i8, [] i16, [] i32, [] i64, [] isize;
    Integers: [] i8, [] i16, [] i32, [] i64, [] isize, [] u8, [] u16, [] u32, [] u64, [] usize;
    SignedIntegers: [] i8, [] i16, [] i32, [] i64, [] isize;
    UnsignedIntegers: [] u8, [] u16, [] u32, [] u64, [] usize;
    Complexes: [T] Complex<T>;
}

#[diagnostic::do_not_recommend]
impl<T: Ord> Among<Ordered, Ordered> for T {}

macro_rules! methods {
    ($($family:ident for $types:ty { $($takes:ident $($name:ident)|+ => $builtin:expr;)* })*) => {$($($(
        #[diagnostic::do_not_recommend]
        impl Method<{ name_hash(stringify!($name)) }> for $family {
            type Takes = takes::$takes;
            type Types = $types;

            fn describe(_: &mut Program) -> Called {
                Called(Target::Builtin($builtin.into()))
            }
        }
    )+)*)*};
}

/// The family of `bool`, the integers, the floats and the complex numbers.
pub enum Numbers {}
/// Arrays and slices.
pub enum Sequences {}
pub enum Views {}
pub enum Options {}
pub enum Atomics {}
/// Iterators that can be run from both ends.
pub enum Iterators {}
/// Iterators over pairs, which cannot.
pub enum Pairs {}

/// `erf` and `erfc` are no methods of the standard library's.
macro_rules! math_method {
    ($types:ident, $variant:ident, erf) => { methods!(Numbers for $types { InTrait erf => Math::$variant; }); };
    ($types:ident, $variant:ident, erfc) => { methods!(Numbers for $types { InTrait erfc => Math::$variant; }); };
    ($types:ident, $variant:ident, $name:ident) => { methods!(Numbers for $types { Owned $name => Math::$variant; }); };
}

macro_rules! math_methods {
    ($($types:ident { $($variant:ident $name:ident($($more:ident),*) $result:ident;)* })*) => {
        $($(math_method!($types, $variant, $name);)*)*
    };
}

xp_ir::with_math_table!(math_methods);

methods! {
    Numbers for () {
        InTrait cast | of => OfNumber::Convert;
        Owned from | into => OfNumber::Convert;
        Shared clone => OfNumber::Same;
    }
    Numbers for Floats {
        Owned from_bits => OfNumber::FromBits;
        Owned sin_cos => OfNumber::Both(Math::Sin, Math::Cos);
    }
    Numbers for Halves {
        Owned from_f32 => OfNumber::Convert;
        Owned from_f64 => OfNumber::ThroughF32;
        Owned to_f32 => OfNumber::ToF32;
        Owned to_f64 => OfNumber::ToF64;
    }
    Numbers for Integers {
        Owned wrapping_add => OfNumber::Operator(Binary::Add);
        Owned wrapping_sub => OfNumber::Operator(Binary::Sub);
        Owned wrapping_mul => OfNumber::Operator(Binary::Mul);
        Owned wrapping_shl => OfNumber::Operator(Binary::Shl);
        Owned wrapping_shr => OfNumber::Operator(Binary::Shr);
        Owned wrapping_neg => OfNumber::Negate;
        Owned wrapping_pow => Math::Pow;
    }
    Numbers for Complexes {
        Owned new => OfNumber::NewComplex;
        Owned i => OfNumber::ImaginaryUnit;
        Owned cis | from_polar => OfNumber::FromPolar;
        Owned to_polar => OfNumber::Both(Math::Norm, Math::Arg);
    }
    Sequences for () {
        Shared as_slice => OfSequence::AsSlice;
        Unique as_mut_slice => OfSequence::AsSlice;
        Shared len => OfSequence::Len;
        Shared index => OfSequence::Index;
        Shared is_empty => OfSequence::IsEmpty;
        Shared get => OfSequence::Get;
        Unique get_mut => OfSequence::Get;
        Shared get_unchecked => OfSequence::GetUnchecked;
        Unique get_unchecked_mut => OfSequence::GetUnchecked;
        Shared iter => OfSequence::Iter;
        Unique iter_mut => OfSequence::Iter;
        Shared split_at => OfSequence::SplitAt;
        Unique split_at_mut => OfSequence::SplitAt;
        Unique swap => OfSequence::Swap;
        Unique fill => OfSequence::Fill;
        Unique copy_from_slice => OfSequence::CopyFrom;
    }
    Views for () {
        Shared len => OfSequence::Len;
        Shared index => OfSequence::Index;
        Shared is_empty => OfSequence::IsEmpty;
        Shared shape => OfSequence::Shape;
        Shared get_unchecked => OfSequence::GetUnchecked;
        Unique get_unchecked_mut => OfSequence::GetUnchecked;
    }
    Options for () {
        Shared is_some => OfOption::Is(true);
        Shared is_none => OfOption::Is(false);
        Owned unwrap => OfOption::Unwrap;
        Owned unwrap_or => OfOption::UnwrapOr;
        Owned copied => OfOption::Copied;
    }
    Atomics for () {
        Shared load => AtomicOp::Load;
        Shared store => AtomicOp::Store;
        Shared swap => AtomicOp::Swap;
        Shared compare_and_swap => AtomicOp::CompareAndSwap;
        Shared fetch_add => AtomicOp::FetchAdd;
        Shared fetch_sub => AtomicOp::FetchSub;
        Shared fetch_min => AtomicOp::FetchMin;
        Shared fetch_max => AtomicOp::FetchMax;
        Shared fetch_and => AtomicOp::FetchAnd;
        Shared fetch_or => AtomicOp::FetchOr;
        Shared fetch_xor => AtomicOp::FetchXor;
    }
    Iterators for () {
        Shared clone => OfIterator::Same;
        Shared contains => OfIterator::Contains;
        Owned copied => OfIterator::Copied;
        Owned enumerate => OfIterator::Enumerate;
        Owned rev => OfIterator::Rev;
        Owned skip => OfIterator::Skip;
        Owned step_by => OfIterator::StepBy;
        Owned zip => OfIterator::Zip;
    }
    Pairs for () {
        Owned enumerate => OfIterator::Enumerate;
        Owned zip => OfIterator::Zip;
    }
}

macro_rules! builtins {
    ($($variant:ident($ty:ty)),*) => {$(
        impl From<$ty> for Builtin {
            fn from(method: $ty) -> Self {
                Self::$variant(method)
            }
        }
    )*};
}

builtins!(
    Math(Math),
    Number(OfNumber),
    Sequence(OfSequence),
    Option(OfOption),
    Atomic(AtomicOp),
    Iterator(OfIterator)
);

macro_rules! receivers {
    ($([$($generics:tt)*] $ty:ty => $methods:ty, $base:ty, $owned:ty, $held:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Receiver for $ty {
            type Methods = $methods;
            type Base = $base;
            type Owned = $owned;
            type Held = $held;
        }
    )*};
    ($([$($generics:tt)*] $ty:ty => $methods:ty;)*) => {
        receivers!($([$($generics)*] $ty => $methods, Self, Self, held::Itself;)*);
    };
}

receivers! {
    [T: Receiver + ?Sized] &T => T::Methods, T::Base, T::Owned, <T::Held as Holding>::BehindShared;
    [T: Receiver + ?Sized] &mut T => T::Methods, T::Base, T::Owned, <T::Held as Holding>::BehindUnique;
    [T: Receiver] [T] => Sequences, Self, Nobody, held::Itself;
    [T: Receiver, const N: usize] [T; N] => Sequences, Self, Self, held::Borrowing;
}

receivers! {
    [T, const N: usize] View<'_, T, N> => Views;
    [T, const N: usize] ViewMut<'_, T, N> => Views;
    [T: Receiver] Option<T> => Options;
    [T] Atomic<T> => Atomics;
    [T] Range<T> => Iterators;
    [T] RangeFrom<T> => Iterators;
    [T] RangeInclusive<T> => Iterators;
    [T] RangeTo<T> => ();
    [T] RangeToInclusive<T> => ();
    [T] Iter<'_, T> => Iterators;
    [T] IterMut<'_, T> => Iterators;
    [I] Copied<I> => Iterators;
    [I] Rev<I> => Iterators;
    [I] Skip<I> => Iterators;
    [I] StepBy<I> => Iterators;
    [I] Enumerate<I> => Pairs;
    [I, J] Zip<I, J> => Pairs;
}
