//! The sizes that the schedules for pairs share. Their C++ is in include/xp/walk/sides.cuh.

use xp_device::Target;

pub(in crate::engine) const THREADS: usize = 128;
/// The most numbers of one output that a thread computes side by side.
pub(crate) const MOST_COMPONENTS: usize = 64;
/// The shared memory for a tile.
const TILE_BYTES: usize = 16 << 10;
const LONGEST_TILE: usize = 256;
/// The places of a CPU's one thread, which fill a few vectors.
const VECTOR_PLACES: usize = 32;

/// The steps of a tile, if each takes so many bytes of shared memory. `None` if too few would fit.
pub(in crate::engine) fn tile(bytes: usize) -> Option<usize> {
    let steps = (TILE_BYTES / bytes.max(1)).min(LONGEST_TILE);
    (steps >= 4).then(|| 1 << steps.ilog2())
}

/// How many of the `places` one thread serves, if each takes so many bytes of its registers.
pub(in crate::engine) fn runs(target: Target, bytes: usize, places: usize) -> usize {
    if target == Target::Cpu {
        return VECTOR_PLACES;
    }
    let is_thrifty = |runs: usize| places.next_multiple_of(runs * THREADS) <= places + places / 8;
    [4, 2].into_iter().find(|&runs| runs * bytes <= 256 && is_thrifty(runs)).unwrap_or(1)
}
