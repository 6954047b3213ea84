//! Why the threads of a block pause, and which of them may go on. `Pause` mirrors the struct in
//! xp-jit/include/host/threads.h.

use std::ffi::{CStr, c_char};

use super::races;
use crate::grid::{coordinates, place};
use crate::{Grid, Result, Target, bail};

const LARGEST_WARP: usize = Target::Sim64.warp_size();

#[repr(u32)]
#[derive(Clone, Copy, PartialEq)]
#[expect(dead_code, reason = "C++ makes the values")]
enum Reason {
    BlockBarrier,
    WarpBarrier,
    Convergence,
    Failure,
    GpuOnly,
}

#[repr(C)]
pub(super) struct Pause {
    reason: Reason,
    mask: u64,
    value: u64,
    message: *const c_char,
    file: *const c_char,
    line: u32,
    met: u64,
    values: [u64; LARGEST_WARP],
}

impl Pause {
    fn text(&self, string: *const c_char) -> Option<String> {
        // SAFETY: each string is null, a literal, or on the stack of the fiber, as this struct is.
        (!string.is_null()).then(|| unsafe { CStr::from_ptr(string) }.to_string_lossy().into())
    }

    /// ` at file:line`, if that is known.
    fn at(&self) -> String {
        let file = self.text(self.file);
        file.map(|file| format!(" at {}:{}", file.trim_start_matches("./"), self.line))
            .unwrap_or_default()
    }

    fn is_at_same_place(&self, other: &Self) -> bool {
        self.line == other.line && (self.file == other.file || self.at() == other.at())
    }
}

/// A thread that has paused.
pub(super) trait Paused {
    /// The thread's rank in its block.
    fn thread(&self) -> u32;
    fn pause(&self) -> &Pause;
    fn pause_mut(&mut self) -> &mut Pause;

    /// An error if it cannot go on at all.
    fn outcome(&self, grid: &Grid) -> Result<()> {
        let pause = self.pause();
        let details = || {
            (pause.text(pause.message).unwrap_or_default(), pause.at(), name(self.thread(), grid))
        };
        match pause.reason {
            Reason::Failure => {
                let (message, at, thread) = details();
                bail!(Fault, "{message}{at}, by thread {thread}")
            }
            Reason::GpuOnly => {
                let (what, at, thread) = details();
                bail!(
                    Unsupported,
                    "{what} runs only on a GPU; it was reached{at}, by thread {thread}"
                )
            }
            _ => Ok(()),
        }
    }
}

fn name(thread: u32, grid: &Grid) -> String {
    place(coordinates(thread.into(), grid.threads))
}

fn lane_bit(one: &impl Paused, size: u32) -> u64 {
    1 << (one.thread() & (size - 1))
}

/// A mask as the source gave it. On `sim64`, that of a warp of 32 may be in the upper half.
fn as_given(mask: u64) -> u64 {
    if mask as u32 == 0 { mask >> 32 } else { mask }
}

/// Says which threads may go on, and tells them what they met. `waiting` holds, in order, every
/// thread that has not ended. As on a GPU nobody waits for one that has, but `strict` reports it.
/// A warp has `size` lanes.
pub(super) fn meet<P: Paused>(
    waiting: &mut [P],
    grid: &Grid,
    size: u32,
    strict: bool,
) -> Result<Vec<bool>> {
    if waiting.iter().all(|one| one.pause().reason == Reason::BlockBarrier) {
        if strict {
            check_barrier(waiting, grid)?;
        }
        let (met, votes) =
            (waiting.len() as u64, waiting.iter().map(|one| one.pause().value).sum());
        for pause in waiting.iter_mut().map(P::pause_mut) {
            (pause.met, pause.values[0]) = (met, votes);
        }
        return Ok(vec![true; waiting.len()]);
    }
    let mut ready = Vec::with_capacity(waiting.len());
    for warp in waiting.chunk_by_mut(|a, b| a.thread() / size == b.thread() / size) {
        let mut values = [0; LARGEST_WARP];
        warp.iter().for_each(|one| values[(one.thread() % size) as usize] = one.pause().value);
        let alive: u64 = warp.iter().map(|one| lane_bit(one, size)).sum();
        // The lanes that wait for the same thing as the last one looked at.
        let mut met = 0;
        for lane in 0..warp.len() {
            let (&Pause { reason, mask, value, .. }, bit) =
                (warp[lane].pause(), lane_bit(&warp[lane], size));
            if strict && reason == Reason::WarpBarrier && mask & bit == 0 {
                let (thread, mask) = (name(warp[lane].thread(), grid), as_given(mask));
                bail!(
                    Fault,
                    "the mask {mask:#x} of a warp function leaves out its caller, thread {thread}"
                );
            }
            if met & bit == 0 {
                // At `__activemask` the value tells by which calls a lane has come.
                let alike = |one: &&P| {
                    let other = one.pause();
                    (other.reason, other.mask) == (reason, mask)
                        && (reason != Reason::Convergence || other.value == value)
                };
                met = warp.iter().filter(alike).map(|one| lane_bit(one, size)).sum();
            }
            // `__activemask` has the mask 0, so it waits for nobody.
            ready.push(reason != Reason::BlockBarrier && mask & alive & !met == 0);
            let pause = warp[lane].pause_mut();
            pause.met = met;
            pause.values[..size as usize].copy_from_slice(&values[..size as usize]);
        }
    }
    if !ready.contains(&true) {
        return deadlock(waiting, grid, size);
    }
    Ok(ready)
}

/// Tells the race detector of the order that [`meet`] has found between the threads that are `ready`.
pub(super) fn tell_of_meetings(waiting: &[impl Paused], size: u32, mut ready: &[bool]) {
    races::with(|watch| {
        if waiting.iter().all(|one| one.pause().reason == Reason::BlockBarrier) {
            return watch.pass_barrier();
        }
        for warp in waiting.chunk_by(|a, b| a.thread() / size == b.thread() / size) {
            let (alive, mut told): (u64, u64) =
                (warp.iter().map(|one| lane_bit(one, size)).sum(), 0);
            for (one, &is_ready) in
                warp.iter().zip(ready.split_off(..warp.len()).expect("there is one for each"))
            {
                let Pause { reason, mask, met, message, .. } = *one.pause();
                if is_ready && reason == Reason::WarpBarrier && told & lane_bit(one, size) == 0 {
                    told |= met & mask;
                    // Of the warp's functions, only `__syncwarp` has a message.
                    match message.is_null() {
                        true => watch.exchange(one.thread() / size),
                        false => watch.meet(one.thread() / size, met & mask, met & mask == alive),
                    }
                }
            }
        }
    });
}

/// Checks that all threads are at one and the same barrier.
fn check_barrier(waiting: &[impl Paused], grid: &Grid) -> Result<()> {
    let first = &waiting[0];
    let fault = if let Some(other) =
        waiting.iter().find(|one| !one.pause().is_at_same_place(first.pause()))
    {
        format!("thread {} waits at another{}", name(other.thread(), grid), other.pause().at())
    } else if waiting.len() < grid.thread_count() as usize {
        let ended = (0..).zip(waiting).take_while(|(rank, one)| one.thread() == *rank).count();
        format!("thread {} has ended without it", name(ended as u32, grid))
    } else {
        return Ok(());
    };
    let (at, thread) = (first.pause().at(), name(first.thread(), grid));
    bail!(Fault, "not all threads reach the barrier{at}: thread {thread} waits there, but {fault}")
}

/// The error for a thread that waits in a warp function for another thread that waits elsewhere.
fn deadlock<P: Paused>(waiting: &[P], grid: &Grid, size: u32) -> Result<Vec<bool>> {
    let describe = |one: &P| {
        let (thread, pause) = (name(one.thread(), grid), one.pause());
        match pause.reason {
            Reason::BlockBarrier => format!("thread {thread} at the barrier{}", pause.at()),
            _ => format!(
                "thread {thread} in a warp function with the mask {:#x}",
                as_given(pause.mask)
            ),
        }
    };
    let stuck = waiting.iter().find(|one| one.pause().reason == Reason::WarpBarrier);
    let awaited = stuck.and_then(|stuck| {
        let named = |one: &&P| {
            one.thread() / size == stuck.thread() / size
                && stuck.pause().mask & lane_bit(*one, size) != 0
        };
        waiting.iter().filter(named).find(|one| one.pause().mask != stuck.pause().mask)
    });
    let both: Vec<_> = stuck.into_iter().chain(awaited).map(describe).collect();
    bail!(Fault, "threads wait for each other for ever: {}", both.join(", and "))
}
