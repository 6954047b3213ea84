//! Has rustc say what the types in a body are.
//!
//! A macro emits a second copy of the body, in which some expressions pass through [`Probe::is`].
//! That copy stands behind a call of [`never`], so it is type-checked but not borrow-checked, and no
//! code is made of it. Outside the copy, each probe's type is then known.

use std::marker::PhantomData;

use super::lower::Builtin;
use super::methods::Numbers;
use super::program::{Filling, Target};
use super::{Called, Callee, Compared, Holes, Printed, Program, Reader, Standard, Value, ops};

/// Stands for the type of one expression.
pub struct Probe<T: ?Sized>(PhantomData<T>);

impl<T: ?Sized> Clone for Probe<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Probe<T> {}

/// Makes what follows unreachable.
pub fn never() -> ! {
    unreachable!("the copy of a body that is made for its types is never run")
}

impl<T: ?Sized> Probe<T> {
    /// Its type is left to inference.
    pub const NEW: Self = Self(PhantomData);

    /// Takes the type of a value.
    pub fn is(self, value: T) -> T
    where
        T: Sized,
    {
        value
    }

    /// Takes the type of a place.
    pub fn at(self, place: &T) -> &T {
        place
    }

    /// Takes the type of a variable that has no value yet.
    pub fn any(self) -> T
    where
        T: Sized,
    {
        never()
    }
}

impl Holes<'_> {
    /// The type of a conversion's result.
    pub fn number_type<T: Value<Methods = Numbers>>(&mut self, _: Probe<T>) {
        self.declared::<T>();
    }

    /// The type of a result that has been chosen by comparing.
    pub fn ordered_type<T: Value + Compared<ops::Ord>>(&mut self, _: Probe<T>) {
        self.declared::<T>();
    }

    /// A function of `core`.
    pub fn standard(&mut self, function: Standard) {
        self.fillings
            .push(Filling::Called(Called(Target::Builtin(Builtin::Standard(function))), false));
    }

    /// What gets a printed value back from a kernel's message. It fills no hole.
    pub fn reader<T: Printed>(&self, _: Probe<T>) -> fn(&mut Reader) -> T::Read {
        T::read
    }
}

/// Checks that two paths lead to the same function.
pub fn same<F>(function: F, _: F) -> F {
    function
}

/// Takes the type that a path such as `T::of` begins with.
pub trait Owner {
    /// It does nothing.
    fn __xp_owner(_: Probe<Self>) {}
}

impl<T: ?Sized> Owner for T {}

/// A generic type whose associated function, known by the hash of its name, returns that very type.
pub trait Constructor<const NAME: u64> {}

/// An associated function of `T`. In a call such as `Pair::new(a, b)`, the path does not tell all of `T`, but the result does.
pub struct Function<T: ?Sized, const NAME: u64>(PhantomData<T>);

impl<T: ?Sized> Probe<T> {
    /// The type's function of that name.
    pub fn function<const NAME: u64>(self) -> Function<T, NAME> {
        Function(PhantomData)
    }
}

impl<T: Constructor<NAME>, const NAME: u64> Function<T, NAME> {
    /// Ties the type to that of the call's result. [`NoConstructor`] takes all other functions.
    pub fn returns(self, _: Probe<T>) {}
}

/// See [`Function::returns`].
pub trait NoConstructor: Sized {
    /// It does nothing.
    fn returns<R>(self, _: Probe<R>) {}
}

impl<T: ?Sized, const NAME: u64> NoConstructor for Function<T, NAME> {}

/// What a call refers to if its function has no hidden struct of the same name.
pub struct NotDevice;

/// Nothing implements it.
#[diagnostic::on_unimplemented(
    message = "device code can call only functions that are marked `#[xp::device]`",
    label = "not a `#[device]` function",
    note = "put `#[xp::device]` on it; for one of the standard library's, look for a method, or name its module, as in `mem::swap`"
)]
pub trait IsDevice {}

impl NotDevice {
    /// It cannot be called.
    pub fn __xp_tie<F: IsDevice>(_: Probe<Self>, function: F) -> F {
        function
    }

    /// A name in lower case that is no device function is taken for a constant.
    pub fn __xp_named<T: Value>(holes: &mut Holes, _: Probe<Self>, constant: T) -> T {
        holes.constant(&constant);
        constant
    }

    /// It cannot be called either.
    pub fn __xp_call<F>(_: Probe<Self>) -> F
    where
        for<'a> &'a Self: IsDevice,
    {
        never()
    }
}

#[diagnostic::do_not_recommend]
impl Callee for NotDevice {
    fn describe(_: &mut Program) -> Called {
        never()
    }
}

/// A closure that can be called more than once, with a tuple of the types of its parameters.
#[diagnostic::on_unimplemented(
    message = "in device code, a closure that uses up what it captures needs `move`",
    note = "a closure that is written as the argument of a call does not"
)]
pub trait Repeatable<Params> {}

macro_rules! repeatable {
    ($($first:ident $($rest:ident)*)?) => {
        #[diagnostic::do_not_recommend]
        impl<T: FnMut($($first $(, $rest)*)?) -> R, R $(, $first $(, $rest)*)?> Repeatable<($($first, $($rest,)*)?)> for T {}
        $(repeatable!($($rest)*);)?
    };
}

repeatable!(A B C D E F G H I J K L);

/// Compiles only for a closure that does not use up what it captures.
pub fn expect_repeatable<Params, F: Repeatable<Params>>(_: &F) {}
