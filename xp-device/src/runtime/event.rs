use std::any::Any;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::device::host_wait;
use super::interface::BackendEvent;
use super::{Device, Stream, recording};
use crate::{Result, bail};

/// A point in a stream's work, made by [`Stream::record`].
#[derive(Clone)]
pub struct Event {
    device: Device,
    point: Arc<dyn BackendEvent>,
}

impl Stream {
    /// Marks the end of the work that is queued so far.
    pub fn record(&self) -> Result<Event> {
        recording::refuse("recording an event")?;
        Ok(Event { device: self.device(), point: self.here().backend().record()? })
    }

    /// Makes later work on this stream wait for the event, which may be of any device. Work on xp's
    /// own arrays needs no such help.
    pub fn wait(&self, event: &Event) -> Result<()> {
        recording::refuse("waiting for an event")?;
        self.here().backend().wait_for(event)
    }
}

impl Event {
    /// Whether the work before it is done. This does not wait.
    pub fn is_done(&self) -> Result<bool> {
        self.point.is_done()
    }

    /// Waits until the work before it is done.
    ///
    /// # Errors
    ///
    /// If some of that work failed.
    pub fn synchronize(&self) -> Result<()> {
        host_wait("waiting for an event", || self.point.synchronize())
    }

    /// Waits for both events, and gives the time between them on the device's clock. That is zero if
    /// `earlier` came later.
    ///
    /// # Errors
    ///
    /// If the two are of different devices.
    pub fn duration_since(&self, earlier: &Self) -> Result<Duration> {
        if self.device != earlier.device {
            bail!(Device, "the events are of {} and of {}", earlier.device, self.device);
        } else if self.device.ordinal().is_some() {
            earlier.synchronize().and(self.synchronize())?;
        }
        self.point.duration_since(&*earlier.point)
    }

    /// The event as the type that its back end gave it, if that type is `E`.
    pub(crate) fn downcast<E: BackendEvent>(&self) -> Option<&E> {
        let point: &dyn Any = &*self.point;
        point.downcast_ref()
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Event({})", self.device)
    }
}
