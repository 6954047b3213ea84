//! Which accesses of a launch are in order. Each event has a time of its own, counted from 1.
//!
//! The barriers of blocks and of warps are followed exactly. Fences and atomics are followed for a whole block at once: an access comes
//! before all that a block does after it has read an atomic which was written later, if the access's own block has had a fence
//! since. That may see an order where there is none, but it misses none.

use super::shadow::Access;

struct Block {
    start: u64,
    /// The time of its latest fence that other blocks see.
    fenced: u64,
}

pub(super) struct Clock {
    /// The lanes of a warp.
    warp_size: usize,
    now: u64,
    /// All blocks so far, in the order of their numbers. The last is running.
    blocks: Vec<Block>,
    /// The rank of the running thread.
    pub thread: u16,
    /// The time of the block's latest barrier.
    barrier: u64,
    /// The time of the block's latest fence of any kind.
    fenced: u64,
    /// The time of the latest atomic write whose value the block has read.
    acquired: u64,
    /// For each warp, when all its lanes last met.
    warps: Vec<u64>,
    /// For each warp, when some of its lanes last exchanged values, as by a shuffle or a vote.
    exchanges: Vec<u64>,
    /// For each thread and each lane of its warp, the time up to which it has learnt of that lane by smaller meetings.
    lanes: Vec<u64>,
}

impl Clock {
    pub(super) fn new(threads: usize, warp_size: usize) -> Self {
        let warps = vec![0; threads.div_ceil(warp_size)];
        let lanes = vec![0; warps.len() * warp_size * warp_size];
        Self {
            warp_size,
            now: 0,
            blocks: Vec::new(),
            thread: 0,
            barrier: 0,
            fenced: 0,
            acquired: 0,
            exchanges: warps.clone(),
            warps,
            lanes,
        }
    }

    pub(super) fn tick(&mut self) -> u64 {
        self.now += 1;
        self.now
    }

    pub(super) fn begin_block(&mut self) {
        let start = self.tick();
        self.blocks.push(Block { start, fenced: 0 });
        self.acquired = 0;
    }

    /// The number of the block that was running at a time.
    pub(super) fn block_at(&self, time: u64) -> usize {
        self.blocks.partition_point(|block| block.start <= time) - 1
    }

    pub(super) fn is_in_this_block(&self, time: u64) -> bool {
        self.blocks.last().is_some_and(|block| block.start <= time)
    }

    pub(super) fn pass_barrier(&mut self) {
        self.barrier = self.tick();
    }

    /// The lanes in the mask `met` of a warp have met. `is_whole` says that no other lane is left.
    pub(super) fn meet(&mut self, warp: usize, met: u64, is_whole: bool) {
        let now = self.tick();
        if is_whole {
            self.warps[warp] = now;
            return;
        }
        let size = self.warp_size;
        let lanes = &mut self.lanes[warp * size * size..][..size * size];
        let members = (0..size).filter(|lane| met >> lane & 1 == 1);
        let mut known = vec![0; size];
        for member in members.clone() {
            known
                .iter_mut()
                .zip(&lanes[member * size..])
                .for_each(|(all, &own)| *all = own.max(*all));
            known[member] = now;
        }
        members.for_each(|member| lanes[member * size..][..size].copy_from_slice(&known));
    }

    /// Lanes of a warp have exchanged values. What they have read until then is read, but their writes are not published.
    pub(super) fn exchange(&mut self, warp: usize) {
        self.exchanges[warp] = self.tick();
    }

    /// Whether the running thread has made an earlier access since the block's latest barrier.
    pub(super) fn is_own_and_recent(&self, earlier: &Access) -> bool {
        earlier.thread == self.thread
            && earlier.time > self.barrier
            && self.is_in_this_block(earlier.time)
    }

    pub(super) fn fence(&mut self, reaches_other_blocks: bool) {
        self.fenced = self.tick();
        if reaches_other_blocks {
            self.blocks.last_mut().expect("a block is running").fenced = self.fenced;
        }
    }

    /// The running thread reads what an atomic has written at this time.
    pub(super) fn acquire(&mut self, time: u64) {
        self.acquired = self.acquired.max(time);
    }

    /// Whether an earlier access comes before what the running thread does now, however the threads are run.
    #[inline]
    pub(super) fn is_before(&self, earlier: &Access) -> bool {
        let (time, its, own) =
            (earlier.time, usize::from(earlier.thread), usize::from(self.thread));
        if self.is_in_this_block(time) {
            let size = self.warp_size;
            let exchanged = if earlier.writes() { 0 } else { self.exchanges[own / size] };
            let has_met = || {
                time < self.warps[own / size]
                    .max(self.lanes[own * size + its % size])
                    .max(exchanged)
            };
            let is_published = time < self.acquired.min(self.fenced);
            return its == own
                || time < self.barrier
                || (its / size == own / size && has_met())
                || is_published;
        } else if earlier.is_atomic() && time <= self.acquired {
            // The last block to arrive may reset the counter of the arrivals.
            return true;
        }
        time < self.acquired && time < self.blocks[self.block_at(time)].fenced
    }
}
