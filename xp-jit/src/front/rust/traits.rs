//! Finds the function that a method's name stands for: one that `methods` lists, or one of a `#[device]` trait.
//!
//! A device trait has a hidden sibling of each method, which gives a [`Sibling`]. For each call, a macro has rustc look that
//! sibling's name up on a [`Lookup`], in code that never runs. rustc tries these in turn, much as it does for the real method:
//!
//! | receiver | sibling from | gives |
//! |---|---|---|
//! | the `Lookup` | the macro's own trait, if the type has such a [`Method`] | [`Listed`] |
//! | the type, by `&` | a device trait that is in scope | `Sibling` |
//! | the type, by `&mut` | another trait of the macro's | [`Missing`], which is a compile error |

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use super::methods::{Among, Method, Receiver};
use super::program::Filling;
use super::rivals::{Earlier, Rivals, RivalsOf, Taking};
use super::{Called, Holes, Probe, Program, never};

/// Stands for a value of the type `T`, of which the method with this hash of its name is wanted.
pub struct Lookup<const NAME: u64, T: ?Sized>(PhantomData<T>);

impl<const NAME: u64, T: ?Sized> Deref for Lookup<NAME, T> {
    type Target = T;

    fn deref(&self) -> &T {
        never()
    }
}

impl<const NAME: u64, T: ?Sized> DerefMut for Lookup<NAME, T> {
    fn deref_mut(&mut self) -> &mut T {
        never()
    }
}

impl<T: Receiver + ?Sized> Probe<T> {
    /// Begins the search for a method.
    pub fn lookup<const NAME: u64>(self) -> Lookup<NAME, T> {
        never()
    }
}

/// Takes a reference off a probe's type. The two inherent methods below do that, and this trait takes all other types.
/// [`Receiver::Base`] would do the same, but would hide the bounds of a generic type.
pub trait Peeled: Sized {
    /// It changes nothing.
    fn peel(self) -> Self {
        self
    }
}

impl<T: ?Sized> Peeled for Probe<T> {}

impl<T: ?Sized> Probe<&T> {
    /// See [`Peeled`].
    pub fn peel(self) -> Probe<T> {
        never()
    }
}

impl<T: ?Sized> Probe<&mut T> {
    /// See [`Peeled`].
    pub fn peel(self) -> Probe<T> {
        never()
    }
}

/// A [`Lookup`] of a method that is built in, or is in a plain `#[device] impl`.
pub trait IsListed<Via> {}

impl<const NAME: u64, T, Via> IsListed<Via> for Lookup<NAME, T> where
    T: Receiver<Methods: Method<NAME>> + Among<<T::Methods as Method<NAME>>::Types, Via> + ?Sized
{
}

/// The outcome of a search: the type has a [`Method`] of that name.
pub struct Listed<L: ?Sized>(PhantomData<L>);

/// The outcome of a search: a device trait has the method. `F` is a closure without captures, which describes it.
pub struct Sibling<Takes, F>(PhantomData<(Takes, F)>);

/// The outcome of a search: `T` has no method called `Name`.
pub struct Missing<T: ?Sized, Name>(PhantomData<(Name, T)>);

impl<Takes, F: Fn(&mut Program) -> Called + Copy> Sibling<Takes, F> {
    /// Takes the type of the closure.
    pub fn new(_: F) -> Self {
        Self(PhantomData)
    }
}

/// The outcome of a search that has found a method.
pub trait Found {
    /// One of [`takes`](super::takes).
    type Takes: Taking;

    /// Adds the method to the program.
    fn describe(program: &mut Program) -> Called;
}

impl<const NAME: u64, T: Receiver<Methods: Method<NAME>> + ?Sized> Found
    for Listed<Lookup<NAME, T>>
{
    type Takes = <T::Methods as Method<NAME>>::Takes;

    fn describe(program: &mut Program) -> Called {
        T::Methods::describe(program)
    }
}

impl<Takes: Taking, F: Fn(&mut Program) -> Called + Copy> Found for Sibling<Takes, F> {
    type Takes = Takes;

    fn describe(program: &mut Program) -> Called {
        const { assert!(size_of::<F>() == 0) };
        // SAFETY: the closure has no bytes, and captures nothing that could be missing.
        unsafe { std::mem::zeroed::<F>()(program) }
    }
}

/// Nothing implements it.
#[diagnostic::on_unimplemented(
    message = "device code does not have the method `{Name}` for `{Self}`",
    label = "not available on the device",
    note = "if it is your own, put `#[xp::device]` on its `impl`, and on its trait if it has one",
    note = "for a generic number, use the bound `xp::Float`; otherwise write it out, or as a `#[xp::device]` function"
)]
pub trait Has<Name> {}

impl<T: ?Sized, Name> Found for Missing<T, Name> {
    type Takes = super::takes::First;

    fn describe(_: &mut Program) -> Called {
        unreachable!("a program with such a call does not compile")
    }
}

impl Holes<'_> {
    /// The method that a search has found, for a receiver of the type `T`.
    pub fn found<T, F: Found>(&mut self, _: Probe<T>, _: Probe<F>) -> RivalsOf<T, F::Takes>
    where
        T: Receiver<Held: Earlier<F::Takes>> + ?Sized,
    {
        let called = F::describe(self.program);
        self.fillings.push(Filling::Called(called, F::Takes::CHANGES));
        Rivals::NEW
    }
}

/// A method of a device trait, and what its name means for a type that implements the trait.
pub struct Namesakes<A, B>(pub A, pub B);

impl<F> Namesakes<F, F> {
    /// The two are the same, which is fine.
    pub fn expect_known<L>(self, _: Probe<L>) -> F {
        self.0
    }
}

/// Takes all [`Namesakes`] that are not the same.
pub trait Differing<A>: Sized {
    /// Compiles only if device code finds the type's own method, as rustc does.
    fn expect_known<L: IsKnown<Via>, Via>(self, _: Probe<L>) -> A {
        never()
    }
}

impl<A, B> Differing<A> for Namesakes<A, B> {}

/// [`IsListed`], with the message for a namesake.
#[diagnostic::on_unimplemented(
    message = "this type has a method of its own with the name of one of the trait's, and device code does not have it",
    label = "rustc would call the type's method, and device code the trait's",
    note = "put `#[xp::device]` on the `impl` with the type's own method, or rename one of the two"
)]
pub trait IsKnown<Via> {}

#[diagnostic::do_not_recommend]
impl<L: IsListed<Via>, Via> IsKnown<Via> for L {}

/// Stands for the macro of a trait that has none.
#[doc(hidden)]
#[macro_export]
macro_rules! __no_device_trait {
    ($($code:tt)*) => {
        ::core::compile_error! {
            "device code does not have this trait; put `#[xp::device]` on it if it is your own, or else write a `#[xp::device]` function"
        }
    };
}
