//! Results over a whole block, of any size. All of its threads make each of these calls, which are
//! [barriers](super::barrier) too, and all get the result. In scans x moves fastest.

use std::ops::Add;

use xp_ir::{Across, Thread};
use xp_jit_macros::device;

use super::{Target, intrinsics};
use crate::Element;

intrinsics! {
    /// How many threads vote `true`.
    fn count(vote: bool) -> usize = |_| Target::Thread(Thread::Count);

    /// The sum of all threads' values.
    fn sum[T: Element + Add<Output = T>](value: T) -> T = |_| Target::Thread(Thread::Sum(Across::Block));

    /// The least of all threads' values. A NaN gives way to any number.
    fn min[T: Element + PartialOrd](value: T) -> T = |_| Target::Thread(Thread::Min(Across::Block));

    /// The greatest of all threads' values, likewise.
    fn max[T: Element + PartialOrd](value: T) -> T = |_| Target::Thread(Thread::Max(Across::Block));

    /// The sum of the values of the threads before this one.
    fn exclusive_sum[T: Element + Add<Output = T>](value: T) -> T = |_| Target::Thread(Thread::ExclusiveSum(Across::Block));
}

/// The sum of the values of the threads up to this one.
#[device(crate = crate)]
pub fn inclusive_sum<T: Element + Add<Output = T>>(value: T) -> T {
    exclusive_sum(value) + value
}

/// Whether some thread votes `true`.
#[device(crate = crate)]
pub fn any(vote: bool) -> bool {
    count(vote) != 0
}

/// Whether all threads vote `true`.
#[device(crate = crate)]
pub fn all(vote: bool) -> bool {
    !any(!vote)
}
