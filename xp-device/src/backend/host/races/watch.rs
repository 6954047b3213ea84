//! The watch over one launch, which keeps the first race that it finds.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use super::clock::Clock;
use super::shadow::{Access, Cell, Kind, Shadow};
use super::{Binary, Event};
use crate::backend::host::shared;
use crate::grid::{coordinates, place};
use crate::{Grid, Result, bail};

#[derive(Clone, Copy)]
struct Race {
    accesses: [Access; 2],
    is_shared: bool,
}

/// One thread's asynchronous copies that are under way, each with the number of its group, and how many groups it has closed.
#[derive(Clone, Default)]
struct Copies {
    pending: Vec<(usize, Range<usize>)>,
    groups: usize,
}

pub(in crate::backend::host) struct Watch {
    binary: Arc<Binary>,
    grid: Grid,
    /// The memory that is looked at, in the order of its addresses, with whether it is shared.
    regions: Vec<(Range<usize>, bool)>,
    /// The address of the dynamic shared memory.
    dynamic: usize,
    clock: Clock,
    shadow: Shadow,
    copies: Vec<Copies>,
    /// Two writes of the same value do no harm. So where the latest write meets only other writes, this has the bytes from
    /// before it, to be compared once it has happened.
    doubts: Vec<(Range<usize>, u32, Race)>,
    /// A plain read is a harmless guess if it leads to a compare-and-swap, a minimum or a maximum, or spares one. These are the
    /// places in the library whose read has once been followed by such an operation of the same thread.
    guesses: BTreeSet<u32>,
    /// For each place whose read has met another thread's operation of that kind, the race that it is unless it is a guess.
    suspects: BTreeMap<u32, Race>,
    found: Option<Race>,
}

/// The value of at most four bytes of watched memory.
fn value_of(bytes: &Range<usize>) -> u32 {
    let mut value = [0; 4];
    // SAFETY: watched memory is alive during the launch, and the only thread that may write it is this one.
    unsafe {
        value.as_mut_ptr().copy_from(std::ptr::with_exposed_provenance(bytes.start), bytes.len())
    };
    u32::from_ne_bytes(value)
}

/// The plain read, if the other access is one that a guess may meet.
fn possible_guess(accesses: [Access; 2]) -> Option<Access> {
    match accesses.map(|access| access.kind) {
        [Kind::Read, Kind::AtomicExchange] => Some(accesses[0]),
        [Kind::AtomicExchange, Kind::Read] => Some(accesses[1]),
        _ => None,
    }
}

impl Watch {
    pub(super) fn new(
        binary: Arc<Binary>,
        grid: Grid,
        warp: u32,
        written: &[Range<usize>],
    ) -> Result<Self> {
        let (dynamic, threads) =
            (shared::area()?.expose_provenance(), grid.thread_count() as usize);
        let shared = binary
            .shared()
            .chain(Some(dynamic..dynamic + grid.shared as usize))
            .map(|bytes| (bytes, true));
        let global = written.iter().chain(&binary.globals).map(|bytes| (bytes.clone(), false));
        let mut regions: Vec<_> =
            shared.chain(global).filter(|(bytes, _)| !bytes.is_empty()).collect();
        regions.sort_by_key(|(bytes, _)| bytes.start);
        regions.dedup_by(|(later, _), (earlier, _)| {
            let overlaps = later.start < earlier.end;
            earlier.end = if overlaps { earlier.end.max(later.end) } else { earlier.end };
            overlaps
        });
        let (clock, shadow, copies) = (
            Clock::new(threads, warp as usize),
            Shadow::default(),
            vec![Copies::default(); threads],
        );
        Ok(Self {
            binary,
            grid,
            regions,
            dynamic,
            clock,
            shadow,
            copies,
            doubts: Vec::new(),
            guesses: BTreeSet::new(),
            suspects: BTreeMap::new(),
            found: None,
        })
    }

    /// The blocks run in the order of their numbers.
    pub(in crate::backend::host) fn begin_block(&mut self) {
        self.clock.begin_block();
        self.copies.iter_mut().for_each(|copies| copies.pending.clear());
    }

    /// The thread of this rank begins, or goes on.
    pub(in crate::backend::host) fn switch_to(&mut self, thread: u32) {
        self.settle_doubts();
        self.clock.thread = thread as u16;
    }

    pub(in crate::backend::host) fn pass_barrier(&mut self) {
        self.clock.pass_barrier();
    }

    /// See [`Clock::meet`].
    pub(in crate::backend::host) fn meet(&mut self, warp: u32, met: u64, is_whole: bool) {
        self.clock.meet(warp as usize, met, is_whole);
    }

    /// See [`Clock::exchange`].
    pub(in crate::backend::host) fn exchange(&mut self, warp: u32) {
        self.clock.exchange(warp as usize);
    }

    /// An error if there has been a race.
    pub(in crate::backend::host) fn end_block(&mut self) -> Result<()> {
        self.settle_doubts();
        self.found.map_or(Ok(()), |race| self.report(race))
    }

    /// An error if a read that has met an atomic operation has turned out to be no guess.
    pub(super) fn end_launch(&mut self) -> Result<()> {
        self.suspects.retain(|place, _| !self.guesses.contains(place));
        if self.suspects.is_empty() {
            return Ok(());
        }
        // The compiler may have made several reads of one line's, as by unrolling a loop.
        let lines: BTreeSet<_> =
            self.guesses.iter().map(|&place| self.binary.line_of(place)).collect();
        let mut races = self
            .suspects
            .iter()
            .filter(|(place, _)| !lines.contains(&self.binary.line_of(**place)));
        races.next().map_or(Ok(()), |(_, &race)| self.report(race))
    }

    fn report(&self, Race { accesses: [first, second], is_shared }: Race) -> Result<()> {
        let blocks = [first, second].map(|access| self.clock.block_at(access.time));
        let [earlier, later] = [(first, blocks[0]), (second, blocks[1])].map(|(access, block)| {
            let verb = match access.kind {
                Kind::Read => "reads it",
                Kind::Write => "writes it",
                Kind::AtomicRead => "reads it atomically",
                Kind::AtomicWrite | Kind::AtomicExchange => "changes it atomically",
                Kind::Copying => "begins a copy to it",
            };
            let thread = place(coordinates(access.thread.into(), self.grid.threads));
            let block = place(coordinates(block as u64, self.grid.blocks));
            format!("thread {thread} of block {block} {verb}{}", self.binary.line_of(access.caller))
        });
        let (memory, advice) = (
            if is_shared { "shared memory" } else { "global memory" },
            match first.kind {
                Kind::Copying => "wait for the copy first",
                _ if blocks[0] == blocks[1] => "put a barrier between the two, or use atomics",
                _ => {
                    "blocks run in any order, so use a second launch, atomics, or a fence before an atomic"
                }
            },
        );
        bail!(Fault, "a race for a place in {memory}: {earlier}, and {later}; {advice}")
    }

    /// For the events of copies, `count` is that of the groups which may stay under way. Otherwise it is that of the bytes.
    pub(super) fn notice(&mut self, event: Event, at: usize, count: usize, caller: usize) {
        let thread = usize::from(self.clock.thread);
        match event {
            Event::Fence | Event::BlockFence => return self.clock.fence(event == Event::Fence),
            Event::CopiesCommitted => return self.copies[thread].groups += 1,
            Event::CopiesAwaited => return self.finish_copies(count),
            _ => {}
        }
        let region = self.regions.partition_point(|(bytes, _)| bytes.start <= at).checked_sub(1);
        let Some((region, is_shared)) =
            region.map(|region| &self.regions[region]).filter(|(bytes, _)| at < bytes.end)
        else {
            return;
        };
        let (bytes, is_shared) = (at..region.end.min(at.saturating_add(count)), *is_shared);
        let (time, caller) = (self.clock.tick(), caller.wrapping_sub(self.binary.base) as u32);
        let access =
            Access { time, caller, thread: thread as u16, kind: Kind::of(event, is_shared) };
        // The compiler announces the two sides of a copy before it makes the copy, so a read settles nothing.
        if access.writes() {
            self.settle_doubts();
        }
        if access.kind == Kind::Copying {
            let Copies { pending, groups } = &mut self.copies[thread];
            pending.push((*groups, bytes.clone()));
        }
        if self.found.is_none() {
            self.record(access, bytes, is_shared);
        }
    }

    fn record(&mut self, access: Access, bytes: Range<usize>, is_shared: bool) {
        let Self { clock, doubts, guesses, suspects, found, dynamic, .. } = self;
        // Each `extern __shared__` array is a reference, which the first thread to come by sets for all.
        let is_reference = |all: &Range<usize>| {
            let halves = [all.start..all.start + 4, all.start + 4..all.end];
            all.len() == 8
                && bytemuck::cast::<_, usize>(halves.map(|half| value_of(&half))) == *dynamic
        };
        self.shadow.for_each(bytes.clone(), |Cell { write, plain_write, reads }, own| {
            // A block's shared memory is new, although it lies where that of the last block did.
            let is_open = |clock: &Clock, earlier: &Access| {
                earlier.time != 0
                    && (!is_shared || clock.is_in_this_block(earlier.time))
                    && (earlier.kind == Kind::Copying || !clock.is_before(earlier))
            };
            let rivals = reads.iter().filter(|_| access.writes()).chain([&*write, plain_write]);
            let conflicts = |earlier: &&Access| {
                !(earlier.is_atomic() && access.is_atomic()) && is_open(clock, earlier)
            };
            for &earlier in rivals.filter(conflicts).filter(|_| !is_reference(&bytes)) {
                let race = Race { accesses: [earlier, access], is_shared };
                match (possible_guess(race.accesses), [earlier.kind, access.kind]) {
                    (Some(read), _) => _ = suspects.entry(read.caller).or_insert(race),
                    (_, [Kind::Write, Kind::Write]) => {
                        doubts.push((own.clone(), value_of(&own), race))
                    }
                    _ => _ = found.get_or_insert(race),
                }
            }
            if access.kind == Kind::AtomicExchange {
                guesses.extend(
                    reads
                        .iter()
                        .filter(|read| clock.is_own_and_recent(read))
                        .map(|read| read.caller),
                );
            }
            if access.is_atomic() && write.is_atomic() {
                clock.acquire(write.time);
            }
            if !access.writes() {
                reads[usize::from(is_open(clock, &reads[0]))] = access;
            } else if access.is_atomic() && write.is_atomic() {
                *write = access;
            } else {
                (*plain_write, *write) =
                    (if access.is_atomic() { *write } else { Access::default() }, access);
            }
        });
    }

    fn settle_doubts(&mut self) {
        for (bytes, before, race) in self.doubts.drain(..) {
            if value_of(&bytes) != before {
                self.found.get_or_insert(race);
            }
        }
    }

    /// The running thread has waited for its copies, except for so many of the latest groups. They count as its writes from now.
    fn finish_copies(&mut self, left: usize) {
        let time = self.clock.tick();
        let Copies { pending, groups } = &mut self.copies[usize::from(self.clock.thread)];
        for (_, bytes) in pending.extract_if(.., |(group, _)| *groups - *group > left) {
            self.shadow.for_each(bytes, |cell, _| {
                cell.write = Access { time, kind: Kind::Write, ..cell.write }
            });
        }
    }
}
