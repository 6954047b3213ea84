//! The grid of a raw kernel's launch.

use xp_device::{Grid, Target};

use crate::{Attributes, Result, bail};

const MOST_THREADS: [usize; 3] = [1024, 1024, 64];
const MOST_BLOCKS: [usize; 3] = [i32::MAX as usize, 65_535, 65_535];

/// One, two or three extents, in the order x, y, z: a number or an array.
pub trait Extent {
    #[doc(hidden)]
    fn xyz(self) -> [usize; 3];
}

impl Extent for usize {
    fn xyz(self) -> [usize; 3] {
        [self, 1, 1]
    }
}

macro_rules! extents {
    ($($len:literal),*) => {$(
        impl Extent for [usize; $len] {
            fn xyz(self) -> [usize; 3] {
                std::array::from_fn(|axis| self.get(axis).copied().unwrap_or(1))
            }
        }
    )*};
}

extents!(1, 2, 3);

/// The threads that a raw kernel is launched with. Unless it is given, the block is chosen from the
/// kernel's occupancy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Launch {
    size: Size,
    block: Option<[usize; 3]>,
    shared: usize,
    cooperative: bool,
    cluster: Option<[usize; 3]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Size {
    Threads([usize; 3]),
    Blocks([usize; 3]),
}

impl Launch {
    /// At least this many threads along each axis; the kernel has to ignore the surplus. An empty
    /// extent launches nothing.
    pub fn over(extent: impl Extent) -> Self {
        Self::of(Size::Threads(extent.xyz()))
    }

    /// Exactly this many blocks. An empty grid launches nothing.
    pub fn grid(blocks: impl Extent) -> Self {
        Self::of(Size::Blocks(blocks.xyz()))
    }

    fn of(size: Size) -> Self {
        Self { size, block: None, shared: 0, cooperative: false, cluster: None }
    }

    /// Sets the threads in a block.
    pub fn block(self, threads: impl Extent) -> Self {
        Self { block: Some(threads.xyz()), ..self }
    }

    /// Sets the dynamic shared memory of each block. More than 48 KB needs no further step.
    pub fn shared_bytes(self, bytes: usize) -> Self {
        Self { shared: bytes, ..self }
    }

    /// Makes all blocks run at once, as a grid-wide sync needs. There can be at most
    /// [`resident_blocks`](crate::RawKernel::resident_blocks).
    pub fn cooperative(self) -> Self {
        Self { cooperative: true, ..self }
    }

    /// Groups the blocks into clusters of this size, on `sm_90` and later. A grid that is not given
    /// is rounded up to whole clusters.
    pub fn cluster(self, blocks: impl Extent) -> Self {
        Self { cluster: Some(blocks.xyz()), ..self }
    }

    pub(crate) fn is_empty(&self) -> bool {
        let (Size::Threads(extent) | Size::Blocks(extent)) = self.size;
        extent.contains(&0)
    }

    pub(crate) fn is_cooperative(&self) -> bool {
        self.cooperative
    }

    /// The launch is not empty. `best_block` gives a number of threads for some shared memory.
    #[inline]
    pub(crate) fn plan(
        &self,
        target: Target,
        limits: &Attributes,
        best_block: impl FnOnce(u32) -> Result<u32>,
    ) -> Result<Grid> {
        let shared = shared_bytes(self.shared, limits)?;
        let threads = match (self.block, self.size) {
            (Some(block), _) => block,
            (None, Size::Threads(extent)) => {
                fit_block(best_block(shared)? as usize, extent, target.warp_size())
            }
            (None, Size::Blocks(_)) => [best_block(shared)? as usize, 1, 1],
        };
        let threads = block(threads, limits)?;
        let cluster = self.cluster.or(limits.cluster).unwrap_or([1; 3]);
        if cluster.iter().any(|extent| !(1..=16).contains(extent))
            || limits.cluster.is_some_and(|own| own != cluster)
        {
            bail!(
                Argument,
                "a cluster cannot be {cluster:?}: it has 1 to 16 blocks, as many as the kernel states"
            );
        }
        let blocks = match self.size {
            Size::Threads(extent) => std::array::from_fn(|axis| {
                let blocks = extent[axis].div_ceil(threads[axis] as usize);
                if cluster[axis] == 1 {
                    blocks
                } else {
                    blocks.div_ceil(cluster[axis]).saturating_mul(cluster[axis])
                }
            }),
            Size::Blocks(blocks) => blocks,
        };
        if (0..3).any(|axis| blocks[axis] > MOST_BLOCKS[axis]) {
            bail!(
                Argument,
                "a grid of {blocks:?} blocks is larger than the limit, {MOST_BLOCKS:?}"
            );
        } else if (0..3)
            .any(|axis| cluster[axis] != 1 && !blocks[axis].is_multiple_of(cluster[axis]))
        {
            bail!(
                Argument,
                "a grid of {blocks:?} blocks does not divide into clusters of {cluster:?}"
            );
        }
        let (blocks, cluster) = (narrow(blocks), self.cluster.map(narrow));
        Ok(Grid {
            blocks,
            threads,
            shared,
            cooperative: self.cooperative,
            cluster,
            scheduled: false,
            in_order: false,
        })
    }
}

fn narrow(extent: [usize; 3]) -> [u32; 3] {
    extent.map(|extent| extent as u32)
}

/// Checks an amount of dynamic shared memory.
pub(crate) fn shared_bytes(bytes: usize, limits: &Attributes) -> Result<u32> {
    if bytes > limits.max_dynamic_shared_bytes {
        bail!(
            Argument,
            "a block can have {} bytes of dynamic shared memory, not {bytes}",
            limits.max_dynamic_shared_bytes
        );
    }
    Ok(bytes as u32)
}

/// Checks the extents of a block.
pub(crate) fn block(threads: [usize; 3], limits: &Attributes) -> Result<[u32; 3]> {
    let most = limits.max_threads_per_block;
    if (0..3).any(|axis| !(1..=MOST_THREADS[axis]).contains(&threads[axis]))
        || threads.iter().product::<usize>() > most
    {
        bail!(
            Argument,
            "a block cannot be {threads:?}: it has 1 to {most} threads, and at most 64 along z"
        );
    }
    Ok(narrow(threads))
}

/// Shapes at most `threads` threads to an extent: a warp along x, so that it reads consecutive
/// memory; then y and z as far as they go; and the rest along x.
fn fit_block(threads: usize, extent: [usize; 3], warp: usize) -> [usize; 3] {
    if let [length, 1, 1] = extent
        && threads.is_multiple_of(warp)
        && length >= threads
    {
        // The usual case needs no division.
        return [threads, 1, 1];
    }
    let up_to = |axis: usize, room: usize| extent[axis].min(room).next_power_of_two().min(room);
    let x = up_to(0, warp.min(threads));
    let y = up_to(1, threads / x);
    let z = up_to(2, (threads / (x * y)).min(MOST_THREADS[2]));
    let warps = extent[0].div_ceil(x).min(threads / (x * y * z));
    [x * warps, y, z]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn blocks_suit_their_extents() {
        assert_eq!(fit_block(256, [1 << 20, 1, 1], 32), [256, 1, 1]);
        assert_eq!(fit_block(256, [70, 1, 1], 32), [96, 1, 1]);
        assert_eq!(fit_block(256, [1000, 1000, 1], 32), [32, 8, 1]);
        assert_eq!(fit_block(256, [1000, 2, 1], 32), [128, 2, 1]);
        assert_eq!(fit_block(256, [3, 3, 1000], 32), [4, 4, 16]);
    }

    proptest! {
        #![proptest_config(crate::proptests::seeded())]

        #[test]
        fn a_fitted_block_is_always_legal(
            threads in 1usize..=1024,
            extent in [1usize..300, 1usize..300, 1usize..300],
            warp in proptest::sample::select(&[32usize, 64]),
        ) {
            let block = fit_block(threads, extent, warp);
            prop_assert!((1..=threads).contains(&block.iter().product()) && block[2] <= 64);
        }
    }
}
