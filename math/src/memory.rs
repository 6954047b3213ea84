//! Allocations that may fail. faer and rustfft abort the process if one of theirs does, so before they
//! allocate, as much is asked for and given back. Another thread could still take it in between.

use std::hint::black_box;

/// The host has no room for a job's working memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NoRoom {
    /// How much was asked for.
    pub bytes: usize,
}

/// An empty vector with room for `len` elements.
pub(crate) fn reserve<T>(len: usize) -> Result<Vec<T>, NoRoom> {
    let mut vector = Vec::new();
    let refused = NoRoom { bytes: len.saturating_mul(size_of::<T>()) };
    vector.try_reserve_exact(len).map_or(Err(refused), |()| Ok(vector))
}

/// Whether a library could now allocate this much. The memory is not touched.
pub(crate) fn expect_room(bytes: usize) -> Result<(), NoRoom> {
    reserve::<u8>(bytes).map(|room| drop(black_box(room)))
}
