//! The host's side of include/xp/guard.cuh, which checks the indices of arrays in C++.

use std::sync::Arc;

use xp_device::{CheckMode, Describe, Params, Sites};

use crate::Result;

/// Ends a message about an axis that is not there.
pub(crate) const MERGED_AXES: &str =
    "; the axes of a loop are merged unless the kernel has `reduce_dims(false)`";

/// The site of an array or an indexer; include/xp/guard.cuh sends its numbers.
fn indexed_site(name: String, is_merged: bool) -> Describe {
    const POSITION: i64 = -1;
    const AXIS: i64 = -2;
    Arc::new(move |payload| match [0, 1, 2].map(|at| payload[at] as i64) {
        [index, length, POSITION] => {
            format!("{name} has length {length}, but was given index {index}")
        }
        [axis, rank, AXIS] => {
            let advice = if is_merged { MERGED_AXES } else { "" };
            format!("{name} has rank {rank}, but was asked for axis {axis}{advice}")
        }
        [index, length, axis] => {
            format!("{name} has length {length} along axis {axis}, but was given index {index}")
        }
    })
}

/// What a kernel's arrays and indexers need in order to report a failed check.
#[derive(Debug)]
pub(crate) struct Guards(Arc<Sites>);

impl Guards {
    /// The size of an `xp::Guard`.
    pub(crate) const BYTES: usize = 16;

    /// `None` unless checks are on. `subjects` has how a message calls each array or indexer, and whether its
    /// axes may have been merged.
    pub(crate) fn new(kernel: &str, subjects: Vec<(String, bool)>) -> Result<Option<Self>> {
        let site =
            |(name, is_merged)| indexed_site(format!("kernel `{kernel}`: {name}"), is_merged);
        let sites = subjects.into_iter().map(site);
        Ok(CheckMode::current()?.is_on().then(|| Self(Arc::new(Sites::new(sites)))))
    }

    /// Appends the `xp::Guard` for the subject at this position. With `carry_on`, a failed check does not end
    /// its thread.
    pub(crate) fn push(&self, to: &mut Params, position: usize, carry_on: bool) {
        to.push_record();
        to.push_bytes(&(self.0.first() + position as u32).to_ne_bytes());
        to.push_bytes(&u32::from(carry_on).to_ne_bytes());
        to.keep_sites(&self.0);
    }
}
