//! What device code can ask of its thread, its block and its warp.
//!
//! Except for [`random`], these panic if they are called on the host. Triples are in the order x, y, z.

pub mod block;
pub mod mma;
pub mod random;
pub mod warp;

use std::iter::StepBy;
use std::ops::Range;

use xp_ir::{Across, Thread};
use xp_jit_macros::device;

use super::Plain;
use super::program::Target;

/// Declares functions that are operations of the IR. A closure makes the operation of the type parameters.
macro_rules! intrinsics {
    ($($(#[$doc:meta])* fn $name:ident $([$($generics:tt)*])? ($($params:tt)*) $(-> $result:ty)? = $target:expr;)*) => {$(
        $(#[$doc])*
        #[device(crate = crate, intrinsic = $target)]
        #[allow(unused_variables)]
        #[track_caller]
        pub fn $name $(<$($generics)*>)? ($($params)*) $(-> $result)? {
            panic!(concat!("`", stringify!($name), "` can be called only in a kernel"))
        }
    )*};
}
use intrinsics;

intrinsics! {
    /// The thread's position in the whole grid, along x.
    fn index() -> usize = |_| Target::Thread(Thread::Index);

    /// The thread's position in its block.
    fn thread_index() -> [usize; 3] = |_| Target::Thread(Thread::ThreadIndex);

    /// The block's position in the grid.
    fn block_index() -> [usize; 3] = |_| Target::Thread(Thread::BlockIndex);

    /// The threads of a block.
    fn block_size() -> [usize; 3] = |_| Target::Thread(Thread::BlockSize);

    /// The blocks of the grid.
    fn grid_size() -> [usize; 3] = |_| Target::Thread(Thread::GridSize);

    /// This thread's share of `0..len`: its [`index`], and then every step of the grid's width.
    fn grid_stride(len: usize) -> StepBy<Range<usize>> = |_| Target::GridStride;

    /// Waits for all threads of the block, and makes their writes visible to each other.
    fn barrier() = |_| Target::Thread(Thread::Barrier(Across::Block));

    /// Makes the thread's earlier writes visible to the whole device before its later ones.
    fn fence() = |_| Target::Thread(Thread::Fence);

    /// Memory that the block's threads share, with unspecified contents. Each place in the source
    /// that calls this has its own. A kernel can have 48 KB of it.
    fn shared[T: Plain]() -> &'static mut T = |[ty]| Target::Thread(Thread::Shared(ty));

    /// The shared memory that [`Launch::shared_bytes`](crate::Launch::shared_bytes) asked for, with
    /// unspecified contents. All calls give the same memory.
    fn dynamic_shared[T: Plain]() -> &'static mut [T] = |[item]| Target::Thread(Thread::DynamicShared(item));
}

/// The thread's position in the whole grid.
#[device(crate = crate)]
pub fn position() -> [usize; 3] {
    let (block, size, thread) = (block_index(), block_size(), thread_index());
    [index(), block[1] * size[1] + thread[1], block[2] * size[2] + thread[2]]
}
