//! What the ranks of one process share.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use xp_jit::ranks::{Breakdown, Label, Transfer, disagreement};
use xp_jit::{Error, Result};

/// A sequence of calls: the messages from one rank to another, or for `None` the collective calls.
type Channel = Option<[usize; 2]>;

/// A failure of one rank breaks the links of all, so that none waits for it.
#[derive(Default)]
pub(super) struct Team {
    links: Mutex<Vec<Arc<dyn Breakdown>>>,
    failure: OnceLock<Error>,
    calls: Mutex<Calls>,
}

#[derive(Default)]
struct Calls {
    /// How many calls a rank has made in a channel. A receiver has `true`, since a rank may send to itself.
    counts: HashMap<(Channel, usize, bool), u64>,
    /// The hash of each call that some ranks have made, and how many have yet to.
    open: HashMap<(Channel, u64), (u64, usize)>,
}

impl Team {
    pub(super) fn enrol(&self, link: Option<Arc<dyn Breakdown>>) {
        self.links.lock().unwrap_or_else(PoisonError::into_inner).extend(link);
        self.failure().into_iter().for_each(|why| _ = self.fail(why));
    }

    /// Gives the team's first failure.
    pub(super) fn fail(&self, why: Error) -> Error {
        let first = self.failure.get_or_init(|| why);
        for link in self.links.lock().unwrap_or_else(PoisonError::into_inner).iter() {
            link.fail(first.clone());
        }
        first.clone()
    }

    pub(super) fn failure(&self) -> Option<Error> {
        self.failure.get().cloned()
    }

    /// Compares a rank's labels with those of the ranks that have made the call before it, and waits for none.
    ///
    /// Within a process NCCL writes straight into another rank's array, and so past its end if that is smaller. The comparison
    /// on the GPUs would come too late for that.
    pub(super) fn compare(
        &self,
        rank: usize,
        size: usize,
        transfer: Transfer,
        [told, expected]: &[Label; 2],
    ) -> Result<()> {
        let mut calls = self.calls.lock().unwrap_or_else(PoisonError::into_inner);
        let mut note = |channel: Channel, receives: bool, label: &Label| {
            let count = *calls
                .counts
                .entry((channel, rank, receives))
                .and_modify(|count| *count += 1)
                .or_default();
            let (hash, missing) = calls
                .open
                .entry((channel, count))
                .or_insert((label.hash, channel.map_or(size, |_| 2)));
            if *hash != label.hash {
                return Err(self.fail(disagreement(rank, &label.text)));
            }
            *missing -= 1;
            if *missing == 0 {
                calls.open.remove(&(channel, count));
            }
            Ok(())
        };
        let Transfer::Message([to, from]) = transfer else { return note(None, false, told) };
        to.map_or(Ok(()), |to| note(Some([rank, to]), false, told))?;
        from.map_or(Ok(()), |from| note(Some([from, rank]), true, expected))
    }
}

#[test]
fn the_later_of_two_ranks_that_differ_is_refused() {
    let team = Team::default();
    let call = |rank, transfer, text: &str| {
        team.compare(rank, 3, transfer, &[(); 2].map(|()| Label::new(text.into(), 0)))
    };
    // One rank may be ahead of the others, and messages are counted apart from collective calls.
    call(0, Transfer::Message([Some(1), None]), "a").unwrap();
    for rank in 0..3 {
        call(rank, Transfer::AllGather, "b")
            .and_then(|()| call(rank, Transfer::AllToAll, "c"))
            .unwrap();
    }
    call(1, Transfer::Message([None, Some(0)]), "a").unwrap();
    call(2, Transfer::Message([Some(2); 2]), "d").unwrap();
    assert!(team.calls.lock().unwrap().open.is_empty() && team.failure().is_none());

    call(1, Transfer::AllGather, "e").unwrap();
    let error = call(2, Transfer::AllGather, "f").unwrap_err().to_string();
    assert!(error.starts_with("the ranks disagree: rank 2 is in f"), "{error}");
    assert_eq!(team.failure().unwrap().to_string(), error);
}
