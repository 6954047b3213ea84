use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::failure::Wait;
use super::{Device, Stream, cuda, host, host_wait, recording};
use crate::{Result, bail};

/// A point in a stream's work, made by [`Stream::record`].
#[derive(Clone)]
pub struct Event {
    device: Device,
    point: Point,
}

#[derive(Clone)]
enum Point {
    /// With the place in its stream's journal.
    Cuda(Arc<(cuda::Event, cuda::Progress)>),
    Host(Instant),
}

impl Stream {
    /// Marks the end of the work that is queued so far.
    pub fn record(&self) -> Result<Event> {
        recording::refuse("recording an event")?;
        let point = match self.here().queue() {
            Some(queue) => {
                let progress = cuda::Progress::of(queue);
                Point::Cuda(Arc::new((cuda::Event::at_end_of(queue, true)?, progress)))
            }
            None => Point::Host(Instant::now()),
        };
        Ok(Event { device: self.device(), point })
    }

    /// Makes later work on this stream wait for the event, which may be of any device. Work on xp's
    /// own arrays needs no such help.
    pub fn wait(&self, event: &Event) -> Result<()> {
        recording::refuse("waiting for an event")?;
        match (self.here().queue(), &event.point) {
            (Some(queue), Point::Cuda(event)) => event.0.hold_up(queue, false),
            _ => event.synchronize(),
        }
    }
}

impl Event {
    /// Whether the work before it is done. This does not wait.
    pub fn is_done(&self) -> Result<bool> {
        match &self.point {
            Point::Cuda(event) => event.0.is_done(),
            Point::Host(_) => Ok(true),
        }
    }

    /// Waits until the work before it is done.
    ///
    /// # Errors
    ///
    /// If some of that work failed.
    pub fn synchronize(&self) -> Result<()> {
        host_wait("waiting for an event", || match &self.point {
            Point::Cuda(point) => {
                let (event, progress) = &**point;
                event.wait()?;
                progress.settle();
                progress.queue().gpu().report(Wait::Stream(progress.queue().id()))
            }
            Point::Host(_) => host::synchronize(),
        })
    }

    /// Waits for both events, and gives the time between them on the device's clock. That is zero if
    /// `earlier` came later.
    ///
    /// # Errors
    ///
    /// If the two are of different devices.
    pub fn duration_since(&self, earlier: &Self) -> Result<Duration> {
        match (&earlier.point, &self.point) {
            (Point::Cuda(start), Point::Cuda(end)) if self.device == earlier.device => {
                earlier.synchronize().and(self.synchronize())?;
                end.0.duration_since(&start.0)
            }
            (Point::Host(start), Point::Host(end)) if self.device == earlier.device => {
                Ok(end.duration_since(*start))
            }
            _ => bail!(Device, "the events are of {} and of {}", earlier.device, self.device),
        }
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Event({})", self.device)
    }
}
