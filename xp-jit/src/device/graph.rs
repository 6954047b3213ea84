use std::fmt;
use std::sync::Arc;

use super::copy::refuse_foreign_capture;
use super::recording::{Recording, submit_borrowed};
use super::{Device, Kind, Log, Stream, cuda};
use crate::{Result, trace};

/// Work that was captured once, to be replayed with one call. On a GPU it is a CUDA graph.
///
/// A capture freezes scalars, shapes and addresses. What changes between replays goes in an array,
/// which may have no axes. The graph keeps every array that it uses alive. Clones share the work.
#[derive(Clone)]
pub struct Graph(Arc<Captured>);

struct Captured {
    /// `None` on the host, and where there is no work.
    compiled: Option<cuda::Graph>,
    recording: Recording,
}

impl Graph {
    /// Records what `work` has xp do on this thread, for the [current](Device::current) device, and
    /// runs none of it. Arrays that `work` makes hold their values after each replay.
    ///
    /// # Errors
    ///
    /// Those of `work`. Within it, waiting, reading an array on the host and working on another device
    /// are errors.
    pub fn capture<R>(work: impl FnOnce() -> Result<R>) -> Result<(Self, R)> {
        let device = Device::current()?;
        let (recording, result) = Recording::of(device, work)?;
        let compiled = match device.0 {
            Kind::Cuda(_) if !recording.commands.is_empty() => {
                let stream = Stream::new(device)?;
                let queue = stream.queue().expect("it is a GPU's");
                Some(cuda::Graph::capture(queue, || recording.run(&stream))?)
            }
            _ => None,
        };
        Ok((Self(Arc::new(Captured { compiled, recording })), result))
    }

    /// Queues the work on the current stream of its device, in order with all other uses of its
    /// arrays, as one launch would be.
    pub fn replay(&self) -> Result<()> {
        let Captured { compiled, recording } = &*self.0;
        let (_span, stream) = (trace::replay(), recording.device.stream());
        let run = |()| match (compiled, stream.queue()) {
            // One graph cannot be launched into the capture of another.
            (Some(graph), Some(queue)) if !queue.is_capturing() => graph.launch(queue),
            _ => {
                if stream.is_capturing()
                    && recording.uses().iter().any(|used| used.buffer.is_pinned())
                {
                    refuse_foreign_capture(&stream)?;
                }
                recording.run(&stream)
            }
        };
        submit_borrowed(&stream, &mut recording.uses(), (), run, |()| {
            let inner = self.0.clone();
            Box::new(move |stream| inner.recording.run(stream))
        })?;
        stream.after_launch()
    }

    /// The device that it runs on.
    pub fn device(&self) -> Device {
        self.0.recording.device
    }
}

impl Recording {
    /// Runs or queues the commands one by one.
    fn run(&self, stream: &Stream) -> Result<()> {
        let outcome = self.commands.iter().try_for_each(|command| command(stream));
        if stream.queue().is_none() {
            Log::of(stream)?.print();
        }
        outcome.or_else(|why| self.record.take().and(Err(why)))
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Graph({} steps on {})", self.0.recording.commands.len(), self.device())
    }
}
