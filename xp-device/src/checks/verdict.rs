//! Whether some queued work will turn out to have failed: by a check of its own, or since it read what failed
//! work had written.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::failure::{Failure, LaunchOrigin};
use super::outcome::Check;
use crate::Error;

/// The verdicts on the work whose results some other work reads.
pub(crate) type Causes = SmallVec<[Arc<Verdict>; 2]>;

/// The outcome of some queued work. A verdict is open until the host knows that the work has ended, and is then
/// settled. Each queue's journal sees to it that this happens soon, so chains of causes stay short.
pub(crate) struct Verdict {
    outcome: OnceLock<Option<Failure>>,
    /// `None` once it is settled.
    open: Mutex<Option<Open>>,
}

struct Open {
    check: Option<Check>,
    causes: Causes,
    origin: LaunchOrigin,
}

impl Verdict {
    pub(crate) fn new(check: Option<Check>, causes: Causes, origin: LaunchOrigin) -> Arc<Self> {
        let open = Mutex::new(Some(Open { check, causes, origin }));
        Arc::new(Self { outcome: OnceLock::new(), open })
    }

    /// The verdict on work whose own call returns `error`.
    pub(crate) fn failed(error: Error) -> Arc<Self> {
        Arc::new(Self { outcome: Some(Failure::returned(error)).into(), open: Mutex::new(None) })
    }

    pub(crate) fn has_passed(&self) -> bool {
        matches!(self.outcome.get(), Some(None))
    }

    /// The failure, if one has been found already.
    pub(crate) fn failure(&self) -> Option<&Failure> {
        self.outcome.get()?.as_ref()
    }

    /// Whether the work has failed, and somebody has been told.
    pub(crate) fn is_returned(&self) -> bool {
        self.failure().is_some_and(Failure::is_returned)
    }

    /// The work has ended, and so has that of its causes. Gives its failure, if it has one.
    pub(crate) fn settle(self: &Arc<Self>) -> Option<&Failure> {
        // Causes come first. They may be on other queues, and too many for a recursion.
        let mut stack = Causes::new();
        stack.extend(self.outcome.get().is_none().then(|| self.clone()));
        while let Some(verdict) = stack.pop() {
            let mut open = verdict.open.lock();
            let mut causes = open.iter().flat_map(|open| &open.causes);
            if let Some(cause) = causes.find(|cause| cause.outcome.get().is_none()) {
                stack.extend([verdict.clone(), cause.clone()]);
            } else if let Some(open) = open.take() {
                let _ = verdict.outcome.set(open.conclude());
            }
        }
        self.outcome.wait().as_ref()
    }
}

impl Open {
    /// A failure that was inherited explains any of the work's own, so it comes first.
    fn conclude(self) -> Option<Failure> {
        let own = self.check.and_then(|check| check.outcome().err());
        let inherited = self.causes.iter().find_map(|cause| cause.outcome.wait().as_ref());
        let error = inherited.map(|failure| failure.error().clone()).or(own)?;
        Some(Failure::found(error, self.origin))
    }
}
