//! What a thread's work turns into while it captures a [`Graph`](super::Graph).
//!
//! Nothing reaches a stream meanwhile. So the closure may compile, allocate and free as at any other
//! time, and all devices share these rules.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::buffer::{Claim, ordered};
use super::check::Record;
use super::{Buffer, Device, OnDrop, Scratch, Stream, Use};
use crate::{Result, bail};

/// Does or queues one piece of work. Its caller has put the work's uses in order.
pub(super) type Command = Box<dyn Fn(&Stream) -> Result<()> + Send + Sync>;

pub(super) struct Recording {
    pub device: Device,
    pub commands: Vec<Command>,
    /// By their ids.
    held: FxHashMap<usize, Held>,
    /// Where kernels on the host report, since a replay may be on any thread.
    pub record: Box<Record>,
    scratch: Arc<Mutex<Option<Scratch>>>,
}

struct Held {
    claim: Claim,
    /// Whether the closure allocated it, so that every replay fills it anew.
    is_temporary: bool,
}

thread_local! {
    static IS_ON: Cell<bool> = const { Cell::new(false) };
    static CURRENT: RefCell<Option<Recording>> = const { RefCell::new(None) };
}

impl Recording {
    /// Records what `work` does on this thread.
    pub(super) fn of<R>(device: Device, work: impl FnOnce() -> Result<R>) -> Result<(Self, R)> {
        refuse("beginning another capture")?;
        CURRENT.set(Some(Self {
            device,
            commands: Vec::new(),
            held: FxHashMap::default(),
            record: Box::new(Record::new()),
            scratch: Arc::default(),
        }));
        IS_ON.set(true);
        let _end = OnDrop(|| {
            IS_ON.set(false);
            drop(CURRENT.take());
        });
        let result = work()?;
        Ok((CURRENT.take().expect("it was set above"), result))
    }

    pub(super) fn uses(&self) -> Vec<Use<'_>> {
        self.held.values().map(|held| held.claim.as_use()).collect()
    }

    fn hold(&mut self, used: Use, is_temporary: bool) {
        let known = self.held.get(&used.buffer.id());
        if known.is_none_or(|held| used.writes && !held.claim.as_use().writes) {
            self.held.insert(used.buffer.id(), Held { claim: Claim::new(used), is_temporary });
        }
    }
}

#[inline]
pub(crate) fn is_on() -> bool {
    IS_ON.get()
}

fn with<R>(change: impl FnOnce(&mut Recording) -> R) -> R {
    CURRENT.with_borrow_mut(|current| change(current.as_mut().expect("a recording is on")))
}

/// Runs `work` for real, whether or not the thread is recording.
pub(crate) fn unrecorded<R>(work: impl FnOnce() -> R) -> R {
    let was_on = IS_ON.replace(false);
    let _restore = OnDrop(|| IS_ON.set(was_on));
    work()
}

/// For what cannot be part of a graph.
pub(super) fn refuse(doing: &str) -> Result<()> {
    if is_on() {
        bail!(
            Device,
            "{doing} is not possible while a graph is captured: nothing runs until a replay"
        );
    }
    Ok(())
}

/// Runs `command` after all earlier conflicting uses, or records it.
pub(super) fn submit(
    stream: &Stream,
    uses: &mut [Use],
    command: impl Fn(&Stream) -> Result<()> + Send + Sync + 'static,
) -> Result<()> {
    submit_borrowed(stream, uses, command, |command| command(stream), |command| Box::new(command))
}

/// As [`submit`], for work on borrowed `data`, which `keep` copies into a command.
#[inline]
pub(crate) fn submit_borrowed<D>(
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

#[cold]
fn record(device: Device, uses: &[Use], command: Command) -> Result<()> {
    with(|recording| {
        if device != recording.device {
            bail!(Device, "a graph is being captured on {}, not on {device}", recording.device);
        }
        uses.iter().for_each(|&used| recording.hold(used, false));
        recording.commands.push(command);
        Ok(())
    })
}

/// A temporary that the closure has dropped, or else a new one.
#[cold]
pub(super) fn allocate(
    stream: &Stream,
    len: usize,
    new: impl FnOnce() -> Result<Buffer>,
) -> Result<Buffer> {
    let fits = |buffer: &&Buffer| {
        buffer.len() == len && buffer.device() == stream.device() && buffer.is_sole()
    };
    let spare = with(|recording| {
        let temporaries = recording.held.values().filter(|held| held.is_temporary);
        temporaries.map(|held| held.claim.as_use().buffer).find(fits).cloned()
    });
    let buffer = spare.map_or_else(new, Ok)?;
    with(|recording| recording.hold(Use { buffer: &buffer, writes: true }, true));
    Ok(buffer)
}

/// The graph's own scratch memory, which `get` finds or makes.
#[cold]
pub(super) fn scratch(
    get: impl FnOnce(&Mutex<Option<Scratch>>) -> Result<Scratch>,
) -> Result<Scratch> {
    let kept = with(|recording| recording.scratch.clone());
    let scratch = unrecorded(|| get(&kept))?;
    with(|recording| recording.hold(scratch.as_use(), false));
    Ok(scratch)
}

#[cold]
pub(super) fn record_address() -> usize {
    with(|recording| recording.record.address())
}
