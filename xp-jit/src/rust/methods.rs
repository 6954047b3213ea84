//! Which methods device code has. A method is known by a hash of its name, so that one which is
//! missing is a compile error at its call.

use std::iter::{Copied, Enumerate, Rev, Skip, StepBy, Zip};
use std::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};
use std::slice::{Iter, IterMut};

use super::{Atomic, Program, View, ViewMut};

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
    /// What has them: a family of built-in types, or a struct itself.
    type Methods: ?Sized;
    /// Whether it may hold references.
    const REFERS: bool = true;
    /// Whether it is a reference to something that holds none.
    const IS_SHALLOW: bool = false;
}

/// How a method takes its receiver.
#[derive(PartialEq, Eq)]
pub enum Takes {
    /// `self`
    ByValue,
    /// `&self`; or any reference, for a built-in method, since the macros know those that write.
    ByReference,
    /// `&mut self`
    Mutably,
}

/// A method or an associated function.
#[diagnostic::on_unimplemented(
    message = "device code does not have this method",
    label = "not available on the device",
    note = "if it is your own, put `#[xp::device]` on its `impl`; otherwise write it out, or as a `#[xp::device]` function"
)]
pub trait Method<const NAME: u64> {
    /// Of its receiver.
    const TAKES: Takes;
    /// Whether it is none of the user's.
    const IS_BUILT_IN: bool = false;

    /// See [`Program::method`].
    fn describe(program: &mut Program, result: &str) -> String;
}

/// Names follow the header that has them. One that is followed by `<>` is told its result's type.
macro_rules! families {
    ($(
        $(#[$doc:meta])* $family:ident in $namespace:literal, $takes:ident {
            $($header:literal: $($method:ident $(<$($told:lifetime)?>)? $(= $cpp:literal)?)*;)*
        }
    )*) => {$(
        $(#[$doc])*
        pub enum $family {}

        $($(#[diagnostic::do_not_recommend]
        impl Method<{ name_hash(stringify!($method)) }> for $family {
            const TAKES: Takes = Takes::$takes;
            const IS_BUILT_IN: bool = true;

            fn describe(program: &mut Program, _result: &str) -> String {
                program.include(concat!("xp/rust/", $header, ".cuh"));
                let names = [stringify!($method), $($cpp)?];
                let told: &[&str] = &[$("<", _result, ">" $($told)?)?];
                format!("rs::{}::{}{}", $namespace, names[names.len() - 1], told.concat())
            }
        })*)*
    )*};
}

families! {
    /// rustc has checked that the very type has the method. A complex type brings its own header.
    Numbers in "num", ByValue {
        "functions":
        cast<> clone from<> from_bits<> from_f32<> from_f64<> into<> of<> to_f32 to_f64
        acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 exp_m1 floor
        fract hypot ln ln_1p log log10 log2 powf recip round round_ties_even sin sinh sqrt tan tanh
        to_degrees to_radians trunc;

        "numbers":
        abs clamp div_euclid is_finite is_infinite is_nan is_normal is_sign_negative is_sign_positive
        is_subnormal max min mul_add powi rem_euclid signum sin_cos to_bits;

        "integers":
        abs_diff cast_signed cast_unsigned checked_add checked_div checked_mul checked_neg checked_rem
        checked_sub count_ones count_zeros div_ceil ilog10 ilog2 is_multiple_of is_negative is_positive
        is_power_of_two isqrt leading_ones leading_zeros next_multiple_of next_power_of_two
        overflowing_add overflowing_mul overflowing_sub pow reverse_bits rotate_left rotate_right
        saturating_add saturating_mul saturating_sub swap_bytes trailing_ones trailing_zeros
        unsigned_abs wrapping_abs wrapping_add wrapping_add_signed wrapping_div wrapping_mul
        wrapping_neg wrapping_pow wrapping_rem wrapping_shl wrapping_shr wrapping_sub;

        "complex":
        arg cis<> conj from_polar<> i<> inv l1_norm new<> = "new_" norm norm_sqr powc powu scale to_polar
        unscale;
    }
    Sequences in "seq", ByReference {
        "containers":
        as_mut_slice as_slice copy_from_slice fill get get_mut get_unchecked get_unchecked_mut index
        is_empty iter iter_mut len split_at split_at_mut swap;
    }
    Views in "view", ByReference {
        "containers": get_unchecked get_unchecked_mut index is_empty len shape;
    }
    Options in "option", ByValue {
        "containers": copied is_none is_some unwrap unwrap_or;
    }
    Atomics in "atomic", ByReference {
        "atomics":
        compare_and_swap fetch_add fetch_and fetch_max fetch_min fetch_or fetch_sub fetch_xor load store
        swap;
    }
    /// They can be run from both ends.
    Iterators in "iter", ByValue {
        "iterators": clone contains copied enumerate rev skip step_by zip;
    }
    Pairs in "iter", ByValue {
        "iterators": enumerate zip;
    }
}

macro_rules! receivers {
    ($([$($generics:tt)*] $ty:ty => $methods:ty $(, $fact:ident: $holds:expr)?;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Receiver for $ty {
            type Methods = $methods;
            $(const $fact: bool = $holds;)?
        }
    )*};
}

receivers! {
    [T: Receiver + ?Sized] &T => T::Methods, IS_SHALLOW: !T::REFERS;
    [T: Receiver + ?Sized] &mut T => T::Methods, IS_SHALLOW: !T::REFERS;
    [T: Receiver] [T] => Sequences, REFERS: T::REFERS;
    [T: Receiver, const N: usize] [T; N] => Sequences, REFERS: T::REFERS;
    [T, const N: usize] View<'_, T, N> => Views;
    [T, const N: usize] ViewMut<'_, T, N> => Views;
    [T: Receiver] Option<T> => Options, REFERS: T::REFERS;
    [T] Atomic<T> => Atomics;
    [T] Range<T> => Iterators;
    [T] RangeFrom<T> => Iterators;
    [T] RangeInclusive<T> => Iterators;
    [T] RangeTo<T> => ();
    [T] RangeToInclusive<T> => ();
    [] RangeFull => ();
    [T] Iter<'_, T> => Iterators;
    [T] IterMut<'_, T> => Iterators;
    [I] Copied<I> => Iterators;
    [I] Rev<I> => Iterators;
    [I] Skip<I> => Iterators;
    [I] StepBy<I> => Iterators;
    [I] Enumerate<I> => Pairs;
    [I, J] Zip<I, J> => Pairs;
}
