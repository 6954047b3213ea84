use std::fmt;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::buffer::Claim;
use super::copy::refuse_foreign_capture;
use super::interface::BackendGraph;
use super::order::{Effects, ordered_with};
use super::recording::{self, Command, Recording};
use super::retired::InUse;
use super::{Device, Log, Stream, trace};
use crate::Result;
use crate::checks::outcome::Check;

/// Work that was captured once, to be replayed with one call. On NVIDIA's GPUs it is a CUDA graph.
///
/// A capture freezes scalars, shapes and addresses. What changes between replays goes in an array,
/// which may have no axes. The graph keeps every array that it uses alive. Clones share the work.
#[derive(Clone)]
pub struct Graph(Arc<Captured>);

struct Captured {
    device: Device,
    /// `None` on a device without graphs of its own, and where there is no work.
    compiled: Option<Box<dyn BackendGraph>>,
    /// The commands hold the kernels and plans that the compiled graph runs.
    commands: Arc<[Command]>,
    in_use: InUse,
    /// The `claims` and `refills` are those of the [`Recording`].
    claims: Vec<Claim>,
    refills: FxHashSet<usize>,
}

impl Drop for Captured {
    fn drop(&mut self) {
        // NCCL does not close a communicator, which a command may own, while a graph still refers to it.
        self.compiled = None;
        self.in_use.retire(std::mem::take(&mut self.commands));
    }
}

impl Graph {
    /// Records what `work` has xp do on this thread, for the [current](Device::current) device, and
    /// runs none of it. Arrays that `work` makes hold their values after each replay, and using one
    /// before the first is an error.
    ///
    /// # Errors
    ///
    /// Those of `work`. Within it, waiting, reading an array on the host and working on another device
    /// are errors.
    pub fn capture<R>(work: impl FnOnce() -> Result<R>) -> Result<(Self, R)> {
        let device = Device::current()?;
        let (Recording { commands, claims, refills }, result) = Recording::of(device, work)?;
        let queue_work = |state| run(&commands, &Stream::of(device, state));
        let compiled =
            if commands.is_empty() { None } else { device.backend().build_graph(&queue_work)? };
        let (commands, in_use) = (commands.into(), InUse::default());
        Ok((
            Self(Arc::new(Captured { device, compiled, commands, in_use, claims, refills })),
            result,
        ))
    }

    /// Queues the work on the current stream of its device, in order with all other uses of its
    /// arrays, as one launch would be.
    pub fn replay(&self) -> Result<()> {
        let Captured { device, compiled, commands, in_use, claims, refills } = &*self.0;
        let (_span, stream) = (trace::replay(), device.stream());
        let mut uses: Vec<_> = claims.iter().map(Claim::as_use).collect();
        if recording::is_on() {
            let commands = commands.clone();
            recording::note_refills(refills);
            return recording::record(*device, &uses, Box::new(move |on| run(&commands, on)));
        }
        let mut effects = Effects { refills: Some(refills), ..Effects::default() };
        match (compiled, stream.queue()) {
            // One graph cannot be launched into the capture of another.
            (Some(graph), Some(queue)) if !queue.is_capturing() => {
                effects.check = graph.check();
                in_use.note(queue);
                ordered_with(&stream, &mut uses, effects, || graph.launch(&stream))?;
            }
            _ => {
                if uses.iter().any(|used| used.buffer.is_pinned()) {
                    refuse_foreign_capture(&stream)?;
                }
                let checks = Arc::default();
                effects.check = stream.queue().map(|_| Check::of_all(Arc::clone(&checks)));
                ordered_with(&stream, &mut uses, effects, || {
                    let outcome = run(commands, &stream);
                    *checks.lock() = recording::COMMAND_CHECKS.take();
                    outcome
                })?;
            }
        }
        stream.after_launch()
    }

    /// The device that it runs on.
    pub fn device(&self) -> Device {
        self.0.device
    }
}

/// Runs or queues the commands one by one.
fn run(commands: &[Command], stream: &Stream) -> Result<()> {
    let outcome = commands.iter().try_for_each(|command| command(stream));
    if stream.queue().is_none() {
        Log::of(stream)?.print();
    }
    outcome
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Graph({} steps on {})", self.0.commands.len(), self.device())
    }
}
