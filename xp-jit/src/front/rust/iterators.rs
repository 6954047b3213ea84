//! Has rustc refuse the uses of iterators that device code does not have.

use std::ops::{Range, RangeInclusive};
use std::{array, iter, option, slice};

use super::methods::{Iterators, Receiver};
use super::{Compared, Operand, Probe, ops};

/// An iterator that device code can run from its end.
pub trait Backwards {}

macro_rules! backwards {
    ($([$($generics:tt)*] $ty:ty;)*) => {$(impl<$($generics)*> Backwards for $ty {})*};
}

// The adaptors without a bound need an exact length to go backwards, which a flattened iterator does not have.
backwards! {
    [T] Range<T>;
    [T] RangeInclusive<T>;
    [T] slice::Iter<'_, T>;
    [T] slice::IterMut<'_, T>;
    [T] slice::Windows<'_, T>;
    [T] slice::Chunks<'_, T>;
    [T] slice::ChunksMut<'_, T>;
    [T] slice::ChunksExact<'_, T>;
    [T] slice::ChunksExactMut<'_, T>;
    [T, const N: usize] array::IntoIter<T, N>;
    [T] option::IntoIter<T>;
    [T] option::Iter<'_, T>;
    [T] iter::Once<T>;
    [T] iter::Repeat<T>;
    [I] iter::Rev<I>;
    [I] iter::Skip<I>;
    [I] iter::Take<I>;
    [I] iter::StepBy<I>;
    [I] iter::Enumerate<I>;
    [I, J] iter::Zip<I, J>;
    [I: Backwards] &mut I;
    [I: Backwards] iter::Copied<I>;
    [I: Backwards] iter::Cloned<I>;
    [I: Backwards, J: Backwards] iter::Chain<I, J>;
    [I: Backwards, F] iter::Map<I, F>;
    [I: Backwards, F] iter::Inspect<I, F>;
    [I: Backwards, F] iter::Filter<I, F>;
    [I: Backwards, F] iter::FilterMap<I, F>;
}

/// What an iterator's `sum` or `product` can give.
#[diagnostic::on_unimplemented(
    message = "in device code, `sum` and `product` give only numbers, and not `{Self}`",
    note = "use `fold`"
)]
pub trait Total {}

#[diagnostic::do_not_recommend]
impl<T: Operand> Total for T {}

impl<I: Iterator + Receiver<Methods = Iterators>> Probe<I> {
    /// Checks the result of `sum` or `product`.
    pub fn expect_total<T: Total>(self, _: Probe<T>) {}

    /// Checks the argument of `min_by_key` or `max_by_key`.
    pub fn keyed<Key: Compared<ops::Ord>, F: FnMut(&I::Item) -> Key>(self, function: F) -> F {
        function
    }
}

/// Stands in for those checks where the receiver is no iterator, and so has methods of its own with these names.
pub trait NoIterator: Sized {
    /// It does nothing.
    fn expect_total<T>(self, _: Probe<T>) {}

    /// It gives its argument back.
    fn keyed<F>(self, argument: F) -> F {
        argument
    }
}

impl<T: ?Sized> NoIterator for Probe<T> {}
