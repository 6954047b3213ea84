//! What is known about a buffer's bytes: whether they are the values that the program asked for.

use std::sync::Arc;

use crate::checks::verdict::{Causes, Verdict};
use crate::{Result, bail};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Stage {
    /// The next work that writes the buffer makes a new array.
    #[default]
    Blank,
    /// The work that was to fill the buffer went into a graph, which has not run.
    AwaitsReplay,
    Filled,
    /// Launches leave nothing in the buffer that later ones make their results from.
    Scratch,
}

#[derive(Default)]
pub(crate) struct Contents {
    stage: Stage,
    /// The verdict on the work that made the array. If that has failed, the array can never be read.
    made_by: Option<Arc<Verdict>>,
    /// The verdict on the work that has updated it since. If that has failed, the array can be read again once
    /// the failure has been returned.
    updated_by: Option<Arc<Verdict>>,
}

impl Contents {
    pub(crate) const FILLED: Self = Self { stage: Stage::Filled, made_by: None, updated_by: None };
    pub(crate) const SCRATCH: Self =
        Self { stage: Stage::Scratch, made_by: None, updated_by: None };
    pub(crate) const AWAITS_REPLAY: Self =
        Self { stage: Stage::AwaitsReplay, made_by: None, updated_by: None };

    /// Whether work that writes the buffer may pass on the verdict of its `cause`: the buffer is new, or has
    /// that verdict already.
    pub(crate) fn can_share(&self, cause: &Arc<Verdict>) -> bool {
        let mut own = self.made_by.iter().chain(&self.updated_by);
        self.stage != Stage::Filled || own.any(|verdict| Arc::ptr_eq(verdict, cause))
    }

    /// Whether the buffer can be used without a look at any verdict.
    #[inline]
    pub(crate) fn is_plain(&self) -> bool {
        self.stage != Stage::AwaitsReplay && self.made_by.is_none() && self.updated_by.is_none()
    }

    /// Whether work that has failed, or still may, has had a part in them.
    pub(crate) fn is_in_doubt(&mut self) -> bool {
        self.made_by.take_if(|verdict| verdict.has_passed());
        self.updated_by.take_if(|verdict| verdict.has_passed() || verdict.is_returned());
        self.made_by.is_some() || self.updated_by.is_some()
    }

    /// Adds the verdicts that may spoil the results of work that is about to use the buffer.
    pub(crate) fn add_doubts(&mut self, causes: &mut Causes) -> Result<()> {
        if self.stage == Stage::AwaitsReplay {
            bail!(
                Device,
                "an array that was made in `Graph::capture` has no values until its graph is replayed, and \
                 never gets any if the capture failed"
            );
        }
        if !self.is_in_doubt() {
            return Ok(());
        }
        for verdict in self.made_by.iter().chain(&self.updated_by) {
            // A repeat does no harm, so work on very many arrays is spared the whole search.
            if !causes.iter().rev().take(8).any(|known| Arc::ptr_eq(known, verdict)) {
                causes.push(verdict.clone());
            }
        }
        Ok(())
    }

    /// Returns the failure that has spoilt the buffer. The host calls this once the work on the buffer has ended.
    pub(crate) fn verify(&mut self) -> Result<()> {
        self.add_doubts(&mut Causes::new())?;
        let lasting = self.made_by.as_ref().and_then(Verdict::settle);
        let passing = self.updated_by.as_ref().and_then(Verdict::settle);
        let passing = passing.filter(|failure| !failure.is_returned());
        let errors = [lasting, passing].map(|failure| Some(failure?.hand_over()));
        errors.into_iter().flatten().next().map_or(Ok(()), Err)
    }

    /// Notes work that writes the buffer. Its verdict has taken in the buffer's own doubts.
    #[inline]
    pub(crate) fn note_write(&mut self, verdict: Option<&Arc<Verdict>>) {
        match self.stage {
            Stage::Blank => *self = Self { made_by: verdict.cloned(), ..Self::FILLED },
            Stage::Filled if verdict.is_some() => self.updated_by = verdict.cloned(),
            _ => {}
        }
    }

    /// Counts the updates so far as part of making the array.
    pub(crate) fn renew(&mut self) {
        self.made_by = self.updated_by.take().or(self.made_by.take());
    }
}
