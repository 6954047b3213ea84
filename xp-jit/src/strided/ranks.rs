//! Calls between the ranks of a group, on strided arrays. xp-array brings its arrays to these forms.

use std::sync::Arc;

use smallvec::SmallVec;
pub use xp_device::cuda::nccl;
pub use xp_device::ranks::{
    Breakdown, Bytes, Call, Label, Link, Op, Transfer, Word, disagreement, no_answer, timeout,
};
pub use xp_device::{Buffer, OnDrop};
use xp_device::{Use, ranks};

use crate::{Result, Strided};

/// Reads the first array, and writes the second. A rank has none where the transfer gives it no such bytes.
///
/// # Safety
///
/// The arrays have the sizes that the transfer describes, and overlap only as it allows. The second may be written.
pub unsafe fn communicate(
    link: &Arc<dyn Link>,
    transfer: Transfer,
    arrays: [Option<&Strided>; 2],
    labels: [Label; 2],
) -> Result<()> {
    let bytes = |array: &Strided| {
        let layout = array.layout();
        assert!(
            array.device() == link.scratch().device()
                && (layout.is_contiguous() || layout.is_empty())
        );
        Bytes { address: array.address(), len: layout.len() * array.dtype().size() }
    };
    let [from, to] = arrays.map(|array| array.map(bytes).unwrap_or_default());
    let uses = arrays.into_iter().zip([false, true]);
    let uses: SmallVec<[_; 2]> =
        uses.filter_map(|(array, writes)| Some(Use { buffer: array?.buffer(), writes })).collect();
    // SAFETY: the caller vouches for the sizes, and the bytes lie in those buffers, on the link's device.
    unsafe { ranks::communicate(link, Call { transfer, from, to, labels }, &uses) }
}
