//! What device code can ask of its thread, its block and its warp.
//!
//! Except for [`random`], these panic if they are called on the host. Triples are in the order x, y, z.

pub mod block;
pub mod random;
pub mod warp;

use std::iter::StepBy;
use std::ops::Range;

use xp_jit_macros::device;

use super::Plain;

/// Declares functions of include/xp/rust/gpu.cuh.
macro_rules! intrinsics {
    ($($(#[$doc:meta])* fn $name:ident $([$($generics:tt)*])? ($($params:tt)*) $(-> $result:ty)? = $cpp:literal;)*) => {$(
        $(#[$doc])*
        #[device(crate = crate, intrinsic = $cpp)]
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
    fn index() -> usize = "index";

    /// The thread's position in its block.
    fn thread_index() -> [usize; 3] = "thread_index";

    /// The block's position in the grid.
    fn block_index() -> [usize; 3] = "block_index";

    /// The threads of a block.
    fn block_size() -> [usize; 3] = "block_size";

    /// The blocks of the grid.
    fn grid_size() -> [usize; 3] = "grid_size";

    /// This thread's share of `0..len`: its [`index`], and then every step of the grid's width.
    fn grid_stride(len: usize) -> StepBy<Range<usize>> = "grid_stride";

    /// Waits for all threads of the block, and makes their writes visible to each other.
    fn barrier() = "barrier";

    /// Makes the thread's earlier writes visible to the whole device before its later ones.
    fn fence() = "fence";

    /// Memory that the block's threads share, with unspecified contents. Each place in the source
    /// that calls this has its own. A kernel can have 48 KB of it.
    fn shared[T: Plain]() -> &'static mut T = "shared<$, #>";

    /// The shared memory that [`Launch::shared_bytes`](crate::Launch::shared_bytes) asked for, with
    /// unspecified contents. All calls give the same memory.
    fn dynamic_shared[T: Plain]() -> &'static mut [T] = "dynamic_shared<$>";
}

/// The thread's position in the whole grid.
#[device(crate = crate)]
pub fn position() -> [usize; 3] {
    let (block, size, thread) = (block_index(), block_size(), thread_index());
    [index(), block[1] * size[1] + thread[1], block[2] * size[2] + thread[2]]
}
