//! Makes sure that a method in device code is the one that rustc has chosen.
//!
//! Device code finds a method by its name and its receiver's type. But rustc tries each way of passing the receiver in
//! turn, and a method of the user's own trait wins if it fits an earlier way than the real one. Such a rival cannot be
//! asked for directly. So the macro declares a trait of its own with a method of the same name, for every type, and calls
//! that method on each type that rustc tries earlier. If a rival is in scope, the call is ambiguous, and does not compile.

use std::marker::PhantomData;

use super::methods::{Among, Method, Receiver};
use super::program::Filling;
use super::{Holes, Probe, never};

/// How a method takes its receiver.
pub mod takes {
    /// `self`
    pub enum Owned {}
    /// `&self`
    pub enum Shared {}
    /// `&mut self`
    pub enum Unique {}
    /// `self`, in one of xp's traits. A rival is chosen wherever that trait is not in scope.
    pub enum InTrait {}
    /// `self`, where rustc tries nothing earlier, or where a reference to the receiver has the same method.
    pub enum First {}
}

/// How a receiver holds the value whose method is called, which decides the order in which rustc tries the ways.
pub mod held {
    /// The receiver is the value.
    pub enum Itself {}
    /// The innermost reference to it is shared.
    pub enum Shared {}
    /// The innermost reference to it is mutable.
    pub enum Unique {}
    /// The methods are not the value's own, so every way comes first: an array has those of a slice.
    pub enum Borrowing {}
    /// The value is a 16-bit float, whose methods are mostly those of `Float`.
    pub enum Half {}
}

/// Stands where no type needs to be tried.
pub struct Nobody;

/// Whether a way of passing the receiver is tried before the real one.
pub trait Tried {
    /// `T` if it is, and otherwise [`Nobody`].
    type Then<T: ?Sized>: ?Sized;
    /// The same for a type that has a size.
    type Sized<T>;
}

pub enum Yes {}
pub enum No {}

impl Tried for Yes {
    type Then<T: ?Sized> = T;
    type Sized<T> = T;
}

impl Tried for No {
    type Then<T: ?Sized> = Nobody;
    type Sized<T> = Nobody;
}

/// For one of [`held`] and one of [`takes`]: which of `self`, `&self` and `&mut self` rustc tries first.
pub trait Earlier<Takes> {
    type Owned: Tried;
    type Shared: Tried;
    type Unique: Tried;
}

/// One of [`held`], and what becomes of it behind a reference.
pub trait Holding:
    Earlier<takes::Owned>
    + Earlier<takes::Shared>
    + Earlier<takes::Unique>
    + Earlier<takes::InTrait>
    + Earlier<takes::First>
{
    type BehindShared: Holding;
    type BehindUnique: Holding;
}

/// One of [`takes`].
pub trait Taking {
    /// Whether the method may change its receiver.
    const CHANGES: bool = false;
}

impl Taking for takes::Owned {}
impl Taking for takes::Shared {}
impl Taking for takes::InTrait {}
impl Taking for takes::First {}
impl Taking for takes::Unique {
    const CHANGES: bool = true;
}

macro_rules! orders {
    ($($held:ident => $shared:ident, $unique:ident { $($takes:ident: $a:ident $b:ident $c:ident;)* })*) => {$(
        impl Holding for held::$held {
            type BehindShared = held::$shared;
            type BehindUnique = held::$unique;
        }

        impl Earlier<takes::First> for held::$held {
            type Owned = No;
            type Shared = No;
            type Unique = No;
        }

        $(impl Earlier<takes::$takes> for held::$held {
            type Owned = $a;
            type Shared = $b;
            type Unique = $c;
        })*
    )*};
}

orders! {
    Itself => Shared, Unique { Owned: No No No; Shared: Yes No No; Unique: Yes Yes No; InTrait: No Yes Yes; }
    Shared => Shared, Shared { Owned: No Yes No; Shared: No No No; Unique: No No No; InTrait: No Yes Yes; }
    Unique => Unique, Unique { Owned: No No Yes; Shared: Yes No Yes; Unique: No No No; InTrait: No Yes Yes; }
    Borrowing => Borrowing, Borrowing { Owned: Yes Yes Yes; Shared: Yes Yes Yes; Unique: Yes Yes Yes; InTrait: Yes Yes Yes; }
    Half => Half, Half { Owned: No Yes Yes; Shared: No Yes Yes; Unique: No Yes Yes; InTrait: No Yes Yes; }
}

/// The receivers on which a rival of one method would be found. Each is [`Nobody`] unless rustc tries it first.
pub struct Rivals<Owned, Shared: ?Sized, Unique: ?Sized>(
    PhantomData<(Owned, Probe<Shared>, Probe<Unique>)>,
);

#[allow(missing_docs, reason = "each gives a receiver of its kind, in code that never runs")]
impl<Owned, Shared: ?Sized, Unique: ?Sized> Rivals<Owned, Shared, Unique> {
    pub(super) const NEW: Self = Self(PhantomData);

    pub fn owned(&self) -> Owned {
        never()
    }

    pub fn shared(&self) -> &Shared {
        never()
    }

    #[allow(clippy::mut_from_ref, reason = "it does not return")]
    pub fn unique(&self) -> &mut Unique {
        never()
    }
}

pub type RivalsOf<T, Takes> = Rivals<
    <<<T as Receiver>::Held as Earlier<Takes>>::Owned as Tried>::Sized<<T as Receiver>::Owned>,
    <<<T as Receiver>::Held as Earlier<Takes>>::Shared as Tried>::Then<<T as Receiver>::Base>,
    <<<T as Receiver>::Held as Earlier<Takes>>::Unique as Tried>::Then<<T as Receiver>::Base>,
>;

impl Holes<'_> {
    /// A method or an associated function that only `methods` or a plain `impl` can have, by the hash of its name.
    pub fn method<const NAME: u64, T, Takes: Taking, Via>(
        &mut self,
        _: Probe<T>,
    ) -> RivalsOf<T, Takes>
    where
        T: Receiver<Methods: Method<NAME, Takes = Takes>, Held: Earlier<Takes>> + ?Sized,
        T::Base: Among<<T::Methods as Method<NAME>>::Types, Via>,
    {
        let called = T::Methods::describe(self.program);
        self.fillings.push(Filling::Called(called, Takes::CHANGES));
        Rivals::NEW
    }
}

/// Gives a literal that nothing has decided the type of its default type, so that methods can be looked up for it. The
/// two inherent methods below do that, and this trait takes all other types.
pub trait Settled {
    /// It does nothing.
    fn settle(&self) {}
}

impl<T: ?Sized> Settled for Probe<T> {}

impl Probe<i32> {
    /// See [`Settled`].
    pub fn settle(&self) {}
}

impl Probe<f64> {
    /// See [`Settled`].
    pub fn settle(&self) {}
}
