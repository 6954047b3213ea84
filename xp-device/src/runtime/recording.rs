//! What a thread's work turns into while it captures a [`Graph`](super::Graph).
//!
//! Nothing reaches a stream meanwhile. So the closure may compile, allocate and free as at any other
//! time, and all devices share these rules.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::buffer::Claim;
use super::order::ordered;
use super::temporaries::Temporaries;
use super::{Device, Scratch, Stream, Use};
use crate::checks::outcome::Check;
use crate::{OnDrop, Result, bail};

/// Does or queues one piece of work. Its caller has put the work's uses in order.
pub type Command = Box<dyn Fn(&Stream) -> Result<()> + Send + Sync>;

/// A capture that has ended.
pub(crate) struct Recording {
    pub commands: Vec<Command>,
    /// The buffers that the commands use.
    pub claims: Vec<Claim>,
    /// The ids of the buffers that every replay fills anew: those that were made during the capture, or
    /// during that of a graph which it replays.
    pub refills: FxHashSet<usize>,
}

/// A capture that is going on.
struct Recorder {
    device: Device,
    commands: Vec<Command>,
    temporaries: Arc<Temporaries>,
    /// The other buffers, by their ids.
    held: FxHashMap<usize, Claim>,
    refills: FxHashSet<usize>,
    scratch: Arc<Mutex<Option<Scratch>>>,
}

thread_local! {
    /// The checks of the launches that commands have just queued, on a GPU that replays a graph command by command.
    pub(super) static COMMAND_CHECKS: RefCell<Vec<Check>> = const { RefCell::new(Vec::new()) };
    static IS_ON: Cell<bool> = const { Cell::new(false) };
    static CURRENT: RefCell<Option<Recorder>> = const { RefCell::new(None) };
}

impl Recording {
    /// Records what `work` does on this thread.
    pub(crate) fn of<R>(device: Device, work: impl FnOnce() -> Result<R>) -> Result<(Self, R)> {
        refuse("beginning another capture")?;
        let (commands, temporaries, held, refills, scratch) = Default::default();
        CURRENT.set(Some(Recorder { device, commands, temporaries, held, refills, scratch }));
        IS_ON.set(true);
        let _end = OnDrop(|| {
            IS_ON.set(false);
            drop(CURRENT.take());
        });
        let result = work()?;
        let Recorder { commands, temporaries, held, mut refills, .. } =
            CURRENT.take().expect("it was set above");
        let made = temporaries.all();
        refills.extend(made.iter().map(|buffer| buffer.id()));
        let made = made.iter().map(|buffer| Claim::new(Use { buffer, writes: true }));
        Ok((Self { commands, claims: held.into_values().chain(made).collect(), refills }, result))
    }
}

impl Recorder {
    fn expect_device(&self, device: Device) -> Result<()> {
        if device != self.device {
            bail!(Device, "a graph is being captured on {}, not on {device}", self.device);
        }
        Ok(())
    }

    fn hold(&mut self, used: Use) {
        let known = self.held.get(&used.buffer.id());
        if known.is_none_or(|claim| used.writes && !claim.as_use().writes)
            && !self.temporaries.has_made(used.buffer)
        {
            self.held.insert(used.buffer.id(), Claim::new(used));
        }
    }
}

/// Whether this thread is capturing a graph.
#[inline]
pub fn is_on() -> bool {
    IS_ON.get()
}

fn with<R>(change: impl FnOnce(&mut Recorder) -> R) -> R {
    CURRENT.with_borrow_mut(|current| change(current.as_mut().expect("a recording is on")))
}

/// Runs `work` for real, whether or not the thread is recording.
pub fn unrecorded<R>(work: impl FnOnce() -> R) -> R {
    let was_on = IS_ON.replace(false);
    let _restore = OnDrop(|| IS_ON.set(was_on));
    work()
}

/// Refuses an action that cannot be part of a graph, if this thread is capturing one.
pub(crate) fn refuse(doing: &str) -> Result<()> {
    if is_on() {
        bail!(
            Device,
            "{doing} is not possible while a graph is captured: nothing runs until a replay"
        );
    }
    Ok(())
}

/// Runs `command` after all earlier conflicting uses, or records it.
pub(crate) fn submit(
    stream: &Stream,
    uses: &mut [Use],
    command: impl Fn(&Stream) -> Result<()> + Send + Sync + 'static,
) -> Result<()> {
    submit_borrowed(stream, uses, command, |command| command(stream), |command| Box::new(command))
}

/// Runs work on borrowed `data` after all earlier conflicting uses. During a capture, `keep` copies the data into a
/// command instead.
#[inline]
pub fn submit_borrowed<D>(
    stream: &Stream,
    uses: &mut [Use],
    data: D,
    run: impl FnOnce(D) -> Result<()>,
    keep: impl FnOnce(D) -> Command,
) -> Result<()> {
    match is_on() {
        true => record(stream.device(), uses, keep(data)),
        false => ordered(stream, uses, || run(data)),
    }
}

/// Adds a command to the thread's capture.
#[cold]
pub(crate) fn record(device: Device, uses: &[Use], command: Command) -> Result<()> {
    with(|recorder| {
        recorder.expect_device(device)?;
        uses.iter().for_each(|&used| recorder.hold(used));
        recorder.commands.push(command);
        Ok(())
    })
}

/// Notes that the next command fills these buffers anew. Those that an earlier command uses must have
/// values before a replay all the same.
#[cold]
pub(crate) fn note_refills(ids: &FxHashSet<usize>) {
    with(|Recorder { held, refills, .. }| {
        refills.extend(ids.iter().filter(|id| !held.contains_key(id)));
    });
}

/// Where the thread's capture gets its new buffers from.
#[cold]
pub(crate) fn temporaries(device: Device) -> Result<Arc<Temporaries>> {
    with(|recorder| recorder.expect_device(device).map(|()| recorder.temporaries.clone()))
}

/// The graph's own scratch memory, which `get` finds or makes.
#[cold]
pub(crate) fn scratch(
    get: impl FnOnce(&Mutex<Option<Scratch>>) -> Result<Scratch>,
) -> Result<Scratch> {
    let kept = with(|recorder| recorder.scratch.clone());
    let scratch = unrecorded(|| get(&kept))?;
    with(|recorder| recorder.hold(scratch.as_use()));
    Ok(scratch)
}
