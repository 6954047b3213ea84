//! The 32 threads that run together. All lanes that have not returned make each of these calls.

use std::ops::Add;

use xp_ir::{Across, Thread};
use xp_jit_macros::device;

use super::{Target, intrinsics};
use crate::Element;
use crate::front::rust::Plain;

/// The lanes of a warp.
pub const SIZE: u32 = 32;

intrinsics! {
    /// The thread's position in its warp.
    fn lane() -> u32 = |_| Target::Thread(Thread::Lane);

    /// Waits for the warp's other lanes, and makes their writes visible to each other.
    fn barrier() = |_| Target::Thread(Thread::Barrier(Across::Warp));

    /// A bit for each lane that votes `true`.
    fn ballot(vote: bool) -> u32 = |_| Target::Thread(Thread::Ballot);

    /// The value of the lane `source`; or this lane's own, if there is no such lane.
    fn shuffle[T: Plain + Copy](value: T, source: u32) -> T = |_| Target::Thread(Thread::Shuffle);

    /// The sum of all lanes' values.
    fn sum[T: Element + Add<Output = T>](value: T) -> T = |_| Target::Thread(Thread::Sum(Across::Warp));

    /// The least of all lanes' values. A NaN gives way to any number.
    fn min[T: Element + PartialOrd](value: T) -> T = |_| Target::Thread(Thread::Min(Across::Warp));

    /// The greatest of all lanes' values, likewise.
    fn max[T: Element + PartialOrd](value: T) -> T = |_| Target::Thread(Thread::Max(Across::Warp));

    /// The sum of the values of the lanes before this one.
    fn exclusive_sum[T: Element + Add<Output = T>](value: T) -> T = |_| Target::Thread(Thread::ExclusiveSum(Across::Warp));
}

/// The sum of the values of the lanes up to this one.
#[device(crate = crate)]
pub fn inclusive_sum<T: Element + Add<Output = T>>(value: T) -> T {
    exclusive_sum(value) + value
}

/// As [`shuffle`], from the lane that is `distance` before this one.
#[device(crate = crate)]
pub fn shuffle_up<T: Plain + Copy>(value: T, distance: u32) -> T {
    shuffle(value, lane().checked_sub(distance).unwrap_or(SIZE))
}

/// As [`shuffle`], from the lane that is `distance` after this one.
#[device(crate = crate)]
pub fn shuffle_down<T: Plain + Copy>(value: T, distance: u32) -> T {
    shuffle(value, lane().saturating_add(distance))
}

/// As [`shuffle`], from the lane whose number differs from this one's in the bits of `flip`.
#[device(crate = crate)]
pub fn shuffle_xor<T: Plain + Copy>(value: T, flip: u32) -> T {
    shuffle(value, lane() ^ flip)
}

/// Whether some lane votes `true`.
#[device(crate = crate)]
pub fn any(vote: bool) -> bool {
    ballot(vote) != 0
}

/// Whether all lanes vote `true`.
#[device(crate = crate)]
pub fn all(vote: bool) -> bool {
    !any(!vote)
}
