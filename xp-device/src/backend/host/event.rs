//! An event on the host, where the work before it is always done.

use std::any::Any;
use std::time::{Duration, Instant};

use crate::Result;
use crate::runtime::interface::BackendEvent;

pub(super) struct Event(Instant);

impl Event {
    pub(super) fn now() -> Self {
        Self(Instant::now())
    }
}

impl BackendEvent for Event {
    fn is_done(&self) -> Result<bool> {
        Ok(true)
    }

    fn synchronize(&self) -> Result<()> {
        super::synchronize()
    }

    fn duration_since(&self, earlier: &dyn BackendEvent) -> Result<Duration> {
        let earlier: &dyn Any = earlier;
        let Self(start) = earlier.downcast_ref().expect("both events are of one device");
        Ok(self.0.duration_since(*start))
    }
}
