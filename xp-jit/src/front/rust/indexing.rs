//! Makes sure that `base[index]` in device code means the `Index` or `IndexMut` that rustc has chosen.

use super::methods::{Method, Receiver, Sequences, Views, name_hash};
use super::program::{Filling, Target};
use super::{Called, Holes, Probe};

/// A family of types, or a struct, whose `Index<I>` device code has.
#[diagnostic::on_unimplemented(
    message = "device code cannot index `{Self}` by `{I}`",
    note = "put `#[xp::device]` on the `impl` of `Index`; a type can have one such `impl`"
)]
pub trait IndexedBy<I> {}

impl<T, I> IndexedBy<I> for Sequences<T> {}
impl<I> IndexedBy<I> for Views {}

/// Compiles only if device code has the `Index` for these two types.
pub fn expect_index<T: Receiver<Methods: IndexedBy<I>> + ?Sized, I>(_: Probe<I>, _: Probe<T>) {}

const INDEX_MUT: u64 = name_hash("index_mut");

impl<T: Receiver<Methods: Method<INDEX_MUT>> + ?Sized> Probe<T> {
    /// Fills a hole with the type's `index_mut`. [`Unchangeable`] takes the types that have none.
    pub fn index_mut(self, holes: &mut Holes) {
        let called = T::Methods::describe(holes.program);
        holes.fillings.push(Filling::Called(called, true));
    }
}

/// See [`Probe::index_mut`].
pub trait Unchangeable: Sized {
    /// Fills a hole with what cannot be called.
    fn index_mut(self, holes: &mut Holes) {
        holes.fillings.push(Filling::Called(Called(Target::Refused), true));
    }
}

impl<T: ?Sized> Unchangeable for Probe<T> {}
