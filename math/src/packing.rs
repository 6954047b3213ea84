//! The memory into which faer packs the factors of a product. Each thread allocates twice the size of the
//! last cache at its first product, and keeps that.

use std::cell::Cell;
use std::sync::{Mutex, PoisonError};

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};

use crate::memory::{NoRoom, expect_room};

/// faer packs nothing for a product of at most this many multiplications.
const UNPACKED: usize = 16 * 16 * 16;
/// For a cache whose size is not known, and for what faer allocates in each call.
const SPARE_BYTES: usize = 16 << 20;

/// Has this thread allocate that memory, if products of `cost` multiplications need it.
pub(crate) fn prepare(cost: usize) -> Result<(), NoRoom> {
    thread_local! { static IS_READY: Cell<bool> = const { Cell::new(false) }; }
    if cost <= UNPACKED || IS_READY.get() {
        return Ok(());
    }
    expect_room(2 * cache_bytes() + SPARE_BYTES)?;
    let (factor, mut product) = (Mat::<f64>::zeros(32, 32), Mat::<f64>::zeros(32, 32));
    matmul(&mut product, Accum::Replace, &factor, &factor, 1.0, Par::Seq);
    IS_READY.set(true);
    Ok(())
}

/// The same for all threads of the current pool. They take turns, so that no two count on the same room.
pub(crate) fn prepare_pool(cost: usize) -> Result<(), NoRoom> {
    // A broadcast waits for threads that other jobs keep busy, so it is not repeated.
    thread_local! { static POOL_IS_READY: Cell<bool> = const { Cell::new(false) }; }
    if cost <= UNPACKED || POOL_IS_READY.get() {
        return Ok(());
    }
    let turn = Mutex::new(());
    let outcomes = rayon::broadcast(|_| {
        let _turn = turn.lock().unwrap_or_else(PoisonError::into_inner);
        prepare(cost)
    });
    outcomes.into_iter().collect::<Result<(), _>>()?;
    rayon::broadcast(|_| POOL_IS_READY.set(true));
    Ok(())
}

fn cache_bytes() -> usize {
    #[cfg(target_env = "gnu")]
    // SAFETY: `sysconf` has no preconditions.
    let bytes = unsafe { libc::sysconf(libc::_SC_LEVEL3_CACHE_SIZE) };
    #[cfg(not(target_env = "gnu"))]
    let bytes = 0i64;
    bytes.try_into().unwrap_or(0)
}
