//! Which methods device code has. A method is known by a hash of its name, so that one which is missing is a compile error
//! at its call.

use std::cmp::Ordering;
use std::marker::PhantomData;
use std::ops::{Range, RangeFrom, RangeInclusive, RangeTo, RangeToInclusive};
use std::{array, iter, option, slice};

use xp_ir::{Atomic as AtomicOp, Binary, Math};

use super::copies::{ClonedByCopy, CopiedIterator};
use super::iterators::Backwards;
use super::lower::{
    Builtin, Consumer, OfIterator, OfNumber, OfOption, OfSequence, OfView, Ranking, Sort,
};
use super::program::Target;
use super::rivals::{Holding, Nobody, Taking, held, takes};
use super::view::HasRows;
use super::{
    Atomic, Called, Callee, Compared, Operand, Operator, Program, Span, SpanMut, Value, View,
    ViewMut, library, ops,
};
use crate::{Complex, Float, bf16, f8e4m3, f8e5m2, f16};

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
    note = "it has numbers, tuples, arrays, slices, views, `Option`, `Result`, and structs and enums with `#[derive(xp::Value)]`"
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
    NarrowFloats: [] f8e4m3, [] f8e5m2, [] f16, [] bf16;
    Halves: [] f16, [] bf16;
    WithBits: [T: Float] T, [] f8e4m3, [] f8e5m2;
    Lines: [T] View<'_, T, 1>, [T] ViewMut<'_, T, 1>;
    WithRows: [T: HasRows] T;
    Ordered: [T: Float] T;
    Reals: [T: Float] T, [] i8, [] i16, [] i32, [] i64, [] isize, [] u8, [] u16, [] u32, [] u64, [] usize;
    SignedReals: [T: Float] T, [] i8, [] i16, [] i32, [] i64, [] isize;
    Integers: [] i8, [] i16, [] i32, [] i64, [] isize, [] u8, [] u16, [] u32, [] u64, [] usize;
    SignedIntegers: [] i8, [] i16, [] i32, [] i64, [] isize;
    UnsignedIntegers: [] u8, [] u16, [] u32, [] u64, [] usize;
    Complexes: [T] Complex<T>;
    Bools: [] bool;
    Copies: [T: Copy] T;
    PartByPart: [T: Compared<ops::Ord>] T;
    Arrays: [T, const N: usize] [T; N];
    OfCopies: ['a, T: Copy] Option<&'a T>, ['a, T: Copy] Option<&'a mut T>;
    OverCopies: ['a, T: Copy + 'a, I: Iterator<Item = &'a T>] I;
    OverNumbers: [I: Iterator<Item: Operand>] I;
    OverOrdered: [I: Iterator<Item: Compared<ops::Ord>>] I;
    CopiedIterators: [I: CopiedIterator] I;
}

#[diagnostic::do_not_recommend]
impl<T: Ord> Among<Ordered, Ordered> for T {}

/// Iterators that have an end to begin from.
pub enum Reversible {}

impl<I: Backwards> Among<Reversible, ()> for I {}

/// Slices and arrays of what a `clone` copies.
pub enum OfClones {}

#[diagnostic::do_not_recommend]
impl<T: ClonedByCopy<Via>, Via> Among<OfClones, Via> for [T] {}
#[diagnostic::do_not_recommend]
impl<T: ClonedByCopy<Via>, Via, const N: usize> Among<OfClones, Via> for [T; N] {}
#[diagnostic::do_not_recommend]
impl<T: ClonedByCopy<Via>, Via> Among<OfClones, Via> for SpanMut<'_, T> {}

macro_rules! methods {
    ($($generics:tt $family:ty: $types:ty { $($takes:ident $($name:ident)|+ => $builtin:expr;)* })*) => {$($($(
        method!($generics $family, $types, $takes, $name, |_| Called(Target::Builtin($builtin.into())));
    )+)*)*};
}

/// As `methods`, for those that are functions in `library`.
macro_rules! written {
    ($($generics:tt $family:ty { $($takes:ident $($name:ident)|+ => $function:ty;)* })*) => {$($($(
        method!($generics $family, (), $takes, $name, <$function>::describe);
    )+)*)*};
}

macro_rules! method {
    ([$($generics:tt)*] $family:ty, $types:ty, $takes:ident, $name:ident, $describe:expr) => {
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Method<{ name_hash(stringify!($name)) }> for $family {
            type Takes = takes::$takes;
            type Types = $types;

            fn describe(program: &mut Program) -> Called {
                let describe: fn(&mut Program) -> Called = $describe;
                describe(program)
            }
        }
    };
}

/// The family of `bool`, the integers, the floats and the complex numbers.
pub enum Numbers {}
/// Arrays and slices of `T`.
pub struct Sequences<T>(PhantomData<T>);
pub enum Views {}
pub enum Options {}
pub enum Results {}
pub enum Atomics {}
pub enum Iterators {}

/// Most functions are methods of the standard library's. Some are only `Float`'s, and `digamma` is only for gradients.
macro_rules! math_method {
    ($types:ident, Digamma, $name:ident) => {};
    ($types:ident, Erf, $name:ident) => { math_method!(in trait Erf, $name); };
    ($types:ident, Erfc, $name:ident) => { math_method!(in trait Erfc, $name); };
    ($types:ident, ErfInv, $name:ident) => { math_method!(in trait ErfInv, $name); };
    ($types:ident, LnGamma, $name:ident) => { math_method!(in trait LnGamma, $name); };
    ($types:ident, Rsqrt, $name:ident) => { math_method!(in trait Rsqrt, $name); };
    ($types:ident, Sigmoid, $name:ident) => { math_method!(in trait Sigmoid, $name); };
    ($types:ident, ToBits, $name:ident) => { methods!([] Numbers: WithBits { Owned $name => Math::ToBits; }); };
    (in trait $variant:ident, $name:ident) => { methods!([] Numbers: Floats { InTrait $name => Math::$variant; }); };
    ($types:ident, $variant:ident, $name:ident) => { methods!([] Numbers: $types { Owned $name => Math::$variant; }); };
}

macro_rules! math_methods {
    ($($types:ident { $($variant:ident $name:ident($($more:ident),*) $result:ident;)* })*) => {
        $($(math_method!($types, $variant, $name);)*)*
    };
}

xp_ir::with_math_table!(math_methods);

methods! {
    [] Numbers: () {
        InTrait cast | of => OfNumber::Convert;
        Shared clone => OfNumber::Same;
        Shared partial_cmp => OfNumber::PartialOrder;
        Shared cmp => OfNumber::Order;
    }
    [] Numbers: Bools {
        Owned then => OfNumber::Then;
        Owned then_some => OfNumber::ThenSome;
    }
    [] Numbers: WithBits {
        Owned from_bits => OfNumber::FromBits;
    }
    [] Numbers: Floats {
        Shared total_cmp => OfNumber::TotalOrder;
        Owned sin_cos => OfNumber::Both(Math::Sin, Math::Cos);
    }
    [] Numbers: NarrowFloats {
        Owned from_f32 => OfNumber::Convert;
        Owned to_f32 => OfNumber::ToF32;
    }
    [] Numbers: Halves {
        Owned from_f64 => OfNumber::ThroughF32;
        Owned to_f64 => OfNumber::ToF64;
    }
    [] Numbers: Integers {
        First try_from | try_into => OfNumber::TryConvert;
        Owned wrapping_add => OfNumber::Operator(Binary::Add);
        Owned wrapping_sub => OfNumber::Operator(Binary::Sub);
        Owned wrapping_mul => OfNumber::Operator(Binary::Mul);
        Owned wrapping_shl => OfNumber::Operator(Binary::Shl);
        Owned wrapping_shr => OfNumber::Operator(Binary::Shr);
        Owned wrapping_neg => OfNumber::Negate;
        Owned wrapping_pow => Math::Pow;
    }
    [] Numbers: Complexes {
        Owned new => OfNumber::NewComplex;
        Owned i => OfNumber::ImaginaryUnit;
        Owned cis | from_polar => OfNumber::FromPolar;
        Owned to_polar => OfNumber::Both(Math::Norm, Math::Arg);
    }
    [T] Sequences<T>: Arrays {
        First map => OfSequence::Map;
    }
    [T] Sequences<T>: OfClones {
        Unique fill => OfSequence::Fill;
    }
    [T] Sequences<T>: Copies {
        Shared clone => OfIterator::Clone;
    }
    [T] Sequences<T>: () {
        First into_iter => OfIterator::IntoIter;
        Shared windows => OfSequence::Windows;
        Shared chunks => OfSequence::Chunks;
        Unique chunks_mut => OfSequence::Chunks;
        Shared chunks_exact => OfSequence::ChunksExact;
        Unique chunks_exact_mut => OfSequence::ChunksExact;
        Shared as_slice => OfSequence::AsSlice;
        Unique as_mut_slice => OfSequence::AsSlice;
        Shared len => OfSequence::Len;
        Shared index | index_mut => OfSequence::Index;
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
        Unique copy_from_slice => OfSequence::CopyFrom;
    }
    [] Views: () {
        Shared len => OfSequence::Len;
        Shared index | index_mut => OfSequence::Index;
        Shared is_empty => OfSequence::IsEmpty;
        Shared shape => OfView::Shape;
        Shared get => OfView::Get;
        Unique get_mut => OfView::Get;
        Shared get_unchecked => OfView::GetUnchecked;
        Unique get_unchecked_mut => OfView::GetUnchecked;
    }
    [] Views: WithRows {
        Shared row => OfView::Row { mutable: false };
        Unique row_mut => OfView::Row { mutable: true };
    }
    [] Views: Lines {
        Shared iter => OfView::Iter;
        Unique iter_mut => OfView::Iter;
    }
    [] (): PartByPart {
        Shared cmp => OfNumber::Order;
    }
    [] (): Copies {
        Shared clone => OfIterator::Clone;
    }
    [] Options: Copies {
        Shared clone => OfIterator::Clone;
    }
    [] Options: OfCopies {
        Owned copied | cloned => OfOption::Copied;
    }
    [] Options: () {
        Shared is_some => OfOption::Is(true);
        Shared is_none => OfOption::Is(false);
        Owned is_some_and => OfOption::Test { without: false };
        Owned is_none_or => OfOption::Test { without: true };
        Owned unwrap | expect => OfOption::Unwrap;
        Owned unwrap_or => OfOption::UnwrapOr;
        Owned unwrap_or_else => OfOption::UnwrapOrElse;
        Shared as_ref => OfOption::AsRef;
        Unique as_mut => OfOption::AsRef;
        Owned map => OfOption::Map;
        Owned map_or => OfOption::MapOr;
        Owned map_or_else => OfOption::MapOrElse;
        Owned and => OfOption::And;
        Owned and_then => OfOption::AndThen;
        Owned or => OfOption::Or;
        Owned or_else => OfOption::OrElse;
        Owned filter => OfOption::Filter;
        Owned zip => OfOption::Zip;
        Owned flatten => OfOption::Flatten;
        Unique take => OfOption::Take;
        Unique replace => OfOption::Replace;
        Owned ok_or => OfOption::OkOr;
        Owned ok_or_else => OfOption::OkOrElse;
        First into_iter => OfIterator::IntoIter;
    }
    [] Results: () {
        Shared is_ok => OfOption::Is(true);
        Shared is_err => OfOption::Is(false);
        Owned is_ok_and => OfOption::Test { without: false };
        Owned unwrap | expect => OfOption::Unwrap;
        Owned unwrap_or => OfOption::UnwrapOr;
        Owned unwrap_or_else => OfOption::UnwrapOrElse;
        Owned map => OfOption::Map;
        Owned map_or => OfOption::MapOr;
        Owned map_or_else => OfOption::MapOrElse;
        Owned and => OfOption::And;
        Owned and_then => OfOption::AndThen;
        Owned ok => OfOption::Ok;
        Owned err => OfOption::Err;
        Owned map_err => OfOption::MapErr;
    }
    [] Atomics: () {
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
    [] Iterators: OverCopies {
        First copied | cloned => OfIterator::Adapt(Sort::Copied);
    }
    [] Iterators: OverNumbers {
        First sum => Consumer::Sum;
        First product => Consumer::Product;
    }
    [] Iterators: OverOrdered {
        First min => Consumer::Extreme { is_max: false, by: Ranking::Items };
        First max => Consumer::Extreme { is_max: true, by: Ranking::Items };
    }
    [] Iterators: Reversible {
        First rev => OfIterator::Adapt(Sort::Reversed);
        Unique next_back => Consumer::NextBack;
        Unique rfind => Consumer::FindLast;
    }
    [] Iterators: CopiedIterators {
        Shared clone => OfIterator::Clone;
    }
    [] Iterators: () {
        Shared contains => OfIterator::Contains;
        First into_iter => OfIterator::IntoIter;
        Unique by_ref => OfIterator::ByRef;
        First enumerate => OfIterator::Adapt(Sort::Enumerated);
        First skip => OfIterator::Adapt(Sort::Skipped);
        First take => OfIterator::Adapt(Sort::Taken);
        First step_by => OfIterator::Adapt(Sort::Stepped);
        First zip => OfIterator::Adapt(Sort::Zipped);
        First chain => OfIterator::Adapt(Sort::Chained);
        First map => OfIterator::Adapt(Sort::Mapped);
        First inspect => OfIterator::Adapt(Sort::Inspected);
        First filter => OfIterator::Adapt(Sort::Filtered);
        First filter_map => OfIterator::Adapt(Sort::FilterMapped);
        First map_while => OfIterator::Adapt(Sort::MappedWhile);
        First take_while => OfIterator::Adapt(Sort::TakenWhile);
        First skip_while => OfIterator::Adapt(Sort::SkippedWhile);
        First scan => OfIterator::Adapt(Sort::Scanned);
        First flat_map | flatten => OfIterator::Adapt(Sort::Flattened);
        Unique next => Consumer::Next;
        Unique nth => Consumer::Nth;
        Shared len => Consumer::Len;
        First count => Consumer::Count;
        First fold => Consumer::Fold;
        First for_each => Consumer::ForEach;
        First reduce => Consumer::Reduce;
        First last => Consumer::Last;
        Unique any => Consumer::Any;
        Unique all => Consumer::All;
        Unique position => Consumer::Position;
        Unique rposition => Consumer::LastPosition;
        Unique find => Consumer::Find;
        Unique find_map => Consumer::FindMap;
        First min_by => Consumer::Extreme { is_max: false, by: Ranking::Function };
        First max_by => Consumer::Extreme { is_max: true, by: Ranking::Function };
        First min_by_key => Consumer::Extreme { is_max: false, by: Ranking::Keys };
        First max_by_key => Consumer::Extreme { is_max: true, by: Ranking::Keys };
    }
}

written! {
    [T: Value] Sequences<T> {
        Shared first => library::first<T>;
        Unique first_mut => library::first<T>;
        Shared last => library::last<T>;
        Unique last_mut => library::last<T>;
        Shared split_first => library::split_first<T>;
        Unique split_first_mut => library::split_first<T>;
        Shared split_last => library::split_last<T>;
        Unique split_last_mut => library::split_last<T>;
        Unique reverse => library::reverse<T>;
        Unique rotate_left => library::rotate_left<T>;
        Unique rotate_right => library::rotate_right<T>;
        Shared partition_point => library::partition_point<T>;
        Shared binary_search_by => library::binary_search_by<T>;
        Unique sort_unstable_by => library::sort_unstable_by<T>;
    }
    [T: Value + PartialEq + Operator<ops::PartialEq, T>] Sequences<T> {
        Shared contains => library::contains<T>;
    }
    [T: Value + PartialOrd + Operator<ops::PartialOrd, T> + Operator<ops::PartialEq, T>] Sequences<T> {
        Shared is_sorted => library::is_sorted<T>;
        Unique sort_unstable => library::sort_unstable<T>;
    }
    [T: Value + PartialOrd + Compared<ops::Ord> + Operator<ops::PartialOrd, T> + Operator<ops::PartialEq, T>] Sequences<T> {
        Shared binary_search => library::binary_search<T>;
    }
    [] Ordering {
        Owned is_eq => library::is_eq;
        Owned is_ne => library::is_ne;
        Owned is_lt => library::is_lt;
        Owned is_le => library::is_le;
        Owned is_gt => library::is_gt;
        Owned is_ge => library::is_ge;
        Owned reverse => library::reversed_order;
        Owned then => library::then;
        Owned then_with => library::then_with;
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
    View(OfView),
    Option(OfOption),
    Atomic(AtomicOp),
    Iterator(OfIterator),
    Consumer(Consumer)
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
    [T: Receiver] [T] => Sequences<T>, Self, Nobody, held::Itself;
    [T: Receiver] Span<'_, T> => Sequences<T>, Self, Self, held::Borrowing;
    [T: Receiver] SpanMut<'_, T> => Sequences<T>, Self, Self, held::Borrowing;
    [T: Receiver, const N: usize] [T; N] => Sequences<T>, Self, Self, held::Borrowing;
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
    [T, E] Result<T, E> => Results;
    [] Ordering => Self;
    [T] slice::Iter<'_, T> => Iterators;
    [T] slice::IterMut<'_, T> => Iterators;
    [T] slice::Windows<'_, T> => Iterators;
    [T] slice::Chunks<'_, T> => Iterators;
    [T] slice::ChunksMut<'_, T> => Iterators;
    [T] slice::ChunksExact<'_, T> => Iterators;
    [T] slice::ChunksExactMut<'_, T> => Iterators;
    [T, const N: usize] array::IntoIter<T, N> => Iterators;
    [T] option::IntoIter<T> => Iterators;
    [T] option::Iter<'_, T> => Iterators;
    [T: Copy] iter::Repeat<T> => Iterators;
    [T] iter::Copied<T> => Iterators;
    [T] iter::Cloned<T> => Iterators;
    [T] iter::Rev<T> => Iterators;
    [T] iter::Skip<T> => Iterators;
    [T] iter::Take<T> => Iterators;
    [T] iter::StepBy<T> => Iterators;
    [T] iter::Enumerate<T> => Iterators;
    [T] iter::Once<T> => Iterators;
    [T] iter::FromFn<T> => Iterators;
    [T, U] iter::Zip<T, U> => Iterators;
    [T, U] iter::Chain<T, U> => Iterators;
    [T, U] iter::Map<T, U> => Iterators;
    [T, U] iter::Inspect<T, U> => Iterators;
    [T, U] iter::Filter<T, U> => Iterators;
    [T, U] iter::FilterMap<T, U> => Iterators;
    [T, U] iter::MapWhile<T, U> => Iterators;
    [T, U] iter::TakeWhile<T, U> => Iterators;
    [T, U] iter::SkipWhile<T, U> => Iterators;
    [T, U] iter::Successors<T, U> => Iterators;
    [T, S, F] iter::Scan<T, S, F> => Iterators;
    [T, U: IntoIterator, F] iter::FlatMap<T, U, F> => Iterators;
    [T: Iterator<Item: IntoIterator>] iter::Flatten<T> => Iterators;
}
