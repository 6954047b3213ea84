//! Which `clone`s are copies. Device code copies wherever the standard library clones, so it refuses the other types there.

use std::ops::{Range, RangeFrom, RangeInclusive};
use std::{array, iter, slice};

use super::{Probe, Receiver};

/// A type that is `Copy`, or that derives `Clone` and is made of such types. `Via` tells the two reasons apart.
pub trait ClonedByCopy<Via> {}

impl<T: Copy> ClonedByCopy<()> for T {}

/// An iterator whose `clone` runs none of the user's code.
pub trait CopiedIterator {}

macro_rules! iterators {
    ($([$($generics:tt)*] $ty:ty;)*) => {$(impl<$($generics)*> CopiedIterator for $ty {})*};
}

iterators! {
    [T: Copy] Range<T>;
    [T: Copy] RangeFrom<T>;
    [T: Copy] RangeInclusive<T>;
    [T] slice::Iter<'_, T>;
    [T] slice::Windows<'_, T>;
    [T] slice::Chunks<'_, T>;
    [T] slice::ChunksExact<'_, T>;
    [T: Copy, const N: usize] array::IntoIter<T, N>;
    [I: CopiedIterator] iter::Copied<I>;
    [I: CopiedIterator] iter::Cloned<I>;
    [I: CopiedIterator] iter::Rev<I>;
    [I: CopiedIterator] iter::Skip<I>;
    [I: CopiedIterator] iter::Take<I>;
    [I: CopiedIterator] iter::StepBy<I>;
    [I: CopiedIterator] iter::Enumerate<I>;
    [I: CopiedIterator, J: CopiedIterator] iter::Zip<I, J>;
    [I: CopiedIterator, J: CopiedIterator] iter::Chain<I, J>;
    [I: CopiedIterator, F: Copy] iter::Map<I, F>;
    [I: CopiedIterator, F: Copy] iter::Filter<I, F>;
}

/// Compiles only if a `clone` gives what is behind all references of its receiver.
pub fn expect_clone<T: Receiver + ?Sized>(_: Probe<T>, _: Probe<T::Base>) {}
