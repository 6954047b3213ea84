//! Runs one block of CUDA threads on one thread of the host.
//!
//! A fiber runs the threads one after another until one of them pauses, at a barrier or a warp
//! function; then a new fiber carries on with the rest. So a kernel that never pauses is a plain
//! loop. When all threads have paused or ended, those that have met go on. `Thread` mirrors the
//! struct in xp-jit/include/host/threads.h.

use std::cell::Cell;
use std::ffi::c_void;
use std::mem;

use corosensei::{Coroutine, CoroutineResult, Yielder};

use super::meet::{Pause, Paused, meet, tell_of_meetings};
use super::order::Order;
use super::stacks::Stacks;
use super::{races, shared};
use crate::grid::{coordinates, place};
use crate::{Grid, Result};

thread_local! {
    /// Whether this thread is running a block.
    pub(super) static IN_KERNEL: Cell<bool> = const { Cell::new(false) };
}

pub(super) type Entry = unsafe extern "C" fn(*const *const c_void, *const Thread);

#[derive(Clone, Copy)]
pub(super) struct Kernel {
    pub entry: Entry,
    pub params: *const *const c_void,
    pub grid: Grid,
    /// The lanes of a warp.
    pub warp: u32,
    /// Whether to report what a GPU would let pass.
    pub strict: bool,
    /// The seed of the order of each block's threads, if that order is random.
    pub seed: Option<u32>,
}

// SAFETY: the parameters are only read, and only by `Runner::run`, whose caller vouches for them.
unsafe impl Send for Kernel {}
// SAFETY: as above.
unsafe impl Sync for Kernel {}

#[repr(C)]
pub(super) struct Thread {
    thread: [u32; 3],
    block: [u32; 3],
    block_dim: [u32; 3],
    grid_dim: [u32; 3],
    dynamic_shared: *mut u8,
    fiber: *const Running<'static>,
    suspend: unsafe extern "C" fn(*const Running, *mut Pause),
}

struct Running<'a> {
    yielder: &'a Yielder<(), (u32, *mut Pause)>,
    thread: u32,
}

unsafe extern "C" fn suspend(running: *const Running, pause: *mut Pause) {
    // SAFETY: the kernel passes back `Thread::fiber`, which is further up this fiber's stack.
    let running = unsafe { &*running };
    running.yielder.suspend((running.thread, pause));
}

type Fiber = Coroutine<(), (u32, *mut Pause), ()>;

/// A paused thread. `pause` points into the stack of `fiber`.
struct Waiting {
    fiber: Fiber,
    thread: u32,
    pause: *mut Pause,
}

impl Paused for Waiting {
    fn thread(&self) -> u32 {
        self.thread
    }

    fn pause(&self) -> &Pause {
        // SAFETY: the fiber is suspended, so its stack stays as it is.
        unsafe { &*self.pause }
    }

    fn pause_mut(&mut self) -> &mut Pause {
        // SAFETY: as above, and this is the only pointer in use.
        unsafe { &mut *self.pause }
    }
}

#[derive(Default)]
pub(super) struct Runner {
    pub stacks: Stacks,
    waiting: Vec<Waiting>,
}

impl Runner {
    /// # Safety
    ///
    /// The kernel's parameters are valid, and this block is safe to run.
    pub(super) unsafe fn run(&mut self, kernel: &Kernel, block: u64) -> Result<()> {
        IN_KERNEL.set(true);
        races::with(|watch| watch.begin_block());
        let outcome = shared::with(kernel.grid.shared as usize, kernel.strict, |shared| {
            // SAFETY: the caller promises the same.
            unsafe { self.run_to_end(kernel, block, shared) }
        });
        IN_KERNEL.set(false);
        for mut abandoned in self.waiting.drain(..) {
            // SAFETY: the fiber's Rust frames own nothing, and a failed kernel runs no destructors.
            unsafe { abandoned.fiber.force_reset() };
            self.stacks.put_back(abandoned.fiber.into_stack());
        }
        // A race may well be the cause of any other failure.
        races::with(|watch| watch.end_block()).transpose()?;
        outcome.map_err(|why| {
            let block = place(coordinates(block, kernel.grid.blocks));
            why.restated(why.kind(), format!("{why}, in block {block}"))
        })
    }

    /// # Safety
    ///
    /// As for `run`. Fibers left in `waiting` must not be resumed.
    unsafe fn run_to_end(
        &mut self,
        kernel: &Kernel,
        block: u64,
        dynamic_shared: *mut u8,
    ) -> Result<()> {
        let grid = &kernel.grid;
        let (threads, block_index) = (grid.thread_count(), coordinates(block, grid.blocks));
        let mut order = kernel.seed.map(|seed| Order::new(seed, block));
        let shuffled = order.as_mut().map(|order| order.shuffled((0..threads).collect()));
        let (started, is_watched) = (Cell::new(0), races::with(|_| ()).is_some());
        let run_threads = |yielder: &Yielder<_, _>, ()| {
            while started.get() < threads {
                let turn = started.replace(started.get() + 1);
                let thread = shuffled.as_ref().map_or(turn, |threads| threads[turn as usize]);
                if is_watched {
                    races::with(|watch| watch.switch_to(thread));
                }
                let running = Running { yielder, thread };
                let thread = Thread {
                    thread: coordinates(thread.into(), grid.threads),
                    block: block_index,
                    block_dim: grid.threads,
                    grid_dim: grid.blocks,
                    dynamic_shared,
                    fiber: (&raw const running).cast(),
                    suspend,
                };
                // SAFETY: the caller vouches for the kernel.
                unsafe { (kernel.entry)(kernel.params, &thread) };
            }
        };
        while started.get() < threads {
            let stack = self.stacks.take(threads)?;
            // SAFETY: no fiber is resumed after this function returns, so the borrows hold.
            let fiber = unsafe { Fiber::with_stack_unchecked(stack, run_threads) };
            self.resume(fiber, grid)?;
        }
        while !self.waiting.is_empty() {
            self.waiting.sort_by_key(|waiting| waiting.thread);
            let ready = meet(&mut self.waiting, grid, kernel.warp, kernel.strict)?;
            if is_watched {
                tell_of_meetings(&self.waiting, kernel.warp, &ready);
            }
            let mut turns: Vec<_> = mem::take(&mut self.waiting).into_iter().zip(ready).collect();
            if let Some(order) = &mut order {
                turns = order.shuffled(turns);
            }
            let mut outcome = Ok(());
            for (waiting, ready) in turns {
                if ready && outcome.is_ok() {
                    races::with(|watch| watch.switch_to(waiting.thread));
                    outcome = self.resume(waiting.fiber, grid);
                } else {
                    self.waiting.push(waiting);
                }
            }
            outcome?;
        }
        Ok(())
    }

    fn resume(&mut self, mut fiber: Fiber, grid: &Grid) -> Result<()> {
        let CoroutineResult::Yield((thread, pause)) = fiber.resume(()) else {
            self.stacks.put_back(fiber.into_stack());
            return Ok(());
        };
        let waiting = Waiting { fiber, thread, pause };
        let outcome = waiting.outcome(grid);
        self.waiting.push(waiting);
        outcome
    }
}
