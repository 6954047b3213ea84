//! Puts the uses of buffers in order, and passes on to each result the doubts about what it is made from.

use std::sync::Arc;

use parking_lot::{RwLockReadGuard, RwLockWriteGuard};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::buffer::{Memory, State};
use super::contents::Contents;
use super::interface::BackendQueue;
use super::{Buffer, Stream};
use crate::Result;
use crate::checks::failure::LaunchOrigin;
use crate::checks::outcome::Check;
use crate::checks::verdict::{Causes, Verdict};

/// A buffer that some work touches.
#[derive(Clone, Copy)]
pub struct Use<'a> {
    /// The buffer that the work touches.
    pub buffer: &'a Buffer,
    /// Whether the work may write the buffer.
    pub writes: bool,
}

/// What some work does besides using its buffers.
#[derive(Default)]
pub(crate) struct Effects<'a> {
    /// What will tell whether it has failed a check on a GPU.
    pub check: Option<Check>,
    /// The ids of the buffers that it fills anew whatever they held, as a replay does.
    pub refills: Option<&'a FxHashSet<usize>>,
    /// Whether the work waits for its stream, so that the host learns at once if its buffers were spoilt.
    pub is_awaited: bool,
}

struct Locked<'a> {
    state: RwLockWriteGuard<'a, State>,
    writes: bool,
    is_refilled: bool,
}

/// Runs `work`, which does or queues something on `stream`, after all earlier conflicting uses.
#[inline]
pub(crate) fn ordered(
    stream: &Stream,
    uses: &mut [Use],
    work: impl FnOnce() -> Result<()>,
) -> Result<()> {
    ordered_with(stream, uses, Effects::default(), work)
}

/// Does what [`ordered`] does, for work with more effects.
#[inline]
pub(crate) fn ordered_with(
    stream: &Stream,
    uses: &mut [Use],
    effects: Effects,
    work: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let queue = stream.queue();
    let _no_fork = stream.device().postpone_forks();
    let foreign_graph = queue.filter(|queue| queue.is_capturing());
    let foreign_graph = foreign_graph.map(|queue| queue.foreign_graph()).transpose()?;
    // One order for all threads rules out deadlock. A buffer's writing use sorts first.
    uses.sort_unstable_by_key(|used| (used.buffer.id(), !used.writes));
    let mut shared = SmallVec::<[RwLockReadGuard<_>; 8]>::new();
    let mut locked = SmallVec::<[Locked; 8]>::new();
    let mut causes = Causes::new();
    for same in uses.chunk_by(|a, b| a.buffer.id() == b.buffer.id()) {
        let Use { buffer, writes } = same[0];
        if queue.is_none() && !writes {
            let state = buffer.state().read();
            let is_in_use = matches!(&state.memory, Memory::Kept(kept) if !kept.users.is_empty());
            if !is_in_use && state.contents.is_plain() {
                shared.push(state);
                continue;
            }
        }
        let mut state = buffer.state().write();
        match (&mut state.memory, queue) {
            (Memory::Pooled(pooled), Some(queue)) => {
                pooled.users().map_or(Ok(()), |users| users.prepare(queue, writes))?;
            }
            (Memory::Kept(kept), Some(queue)) => kept.users.prepare(queue, writes)?,
            (Memory::Kept(kept), None) => kept.users.settle()?,
            _ => {}
        }
        let is_refilled = effects.refills.is_some_and(|ids| ids.contains(&buffer.id()));
        if !is_refilled && !state.contents.is_plain() {
            match queue {
                Some(_) => state.contents.add_doubts(&mut causes)?,
                None => state.contents.verify()?,
            }
        }
        foreign_graph.iter().for_each(|graph| graph.hold(buffer));
        // Nothing orders the uses of an empty buffer, so a read of it would settle a verdict too early.
        locked.push(Locked { state, writes: writes && buffer.len() > 0, is_refilled });
    }
    if foreign_graph.is_some() {
        // No verdict can follow the work into another library's graph.
        causes
            .iter()
            .find_map(|cause| cause.failure())
            .map_or(Ok(()), |failure| Err(failure.hand_over()))?;
    }
    let outcome = work();
    for one in locked.iter_mut().filter(|one| one.is_refilled) {
        one.state.contents = Contents::default();
        if let Err(why) = &outcome {
            one.state.contents.note_write(Some(&Verdict::failed(why.clone())));
        }
    }
    outcome?;
    let published = queue.map_or(Ok(()), |queue| queue.publish());
    let is_pending = foreign_graph.is_none() && !effects.is_awaited;
    let verdict = match queue {
        Some(queue) if is_pending && (effects.check.is_some() || !causes.is_empty()) => {
            Some(judge(queue, effects.check, causes, &locked))
        }
        _ => None,
    };
    for one in &mut locked {
        if one.writes {
            one.state.contents.note_write(verdict.as_ref());
        } else if effects.is_awaited && !one.state.contents.is_plain() {
            one.state.contents.verify()?;
        }
    }
    published
}

/// The verdict on work that has just been queued.
fn judge(
    queue: &dyn BackendQueue,
    check: Option<Check>,
    mut causes: Causes,
    locked: &[Locked],
) -> Arc<Verdict> {
    // Work with no check and one cause fails just when that does. But an array that it updates from elsewhere
    // needs a failure of its own, since the cause's may be returned to somebody else, or have been already.
    let needs_its_own = |one: &Locked| one.writes && !one.state.contents.can_share(&causes[0]);
    if check.is_none() && causes.len() == 1 && !locked.iter().any(needs_its_own) {
        return causes.remove(0);
    }
    let verdict = Verdict::new(check, causes, LaunchOrigin::here(queue.id()));
    queue.watch(verdict.clone());
    verdict
}
