//! Runs one block of CUDA threads on one thread of the host.
//!
//! A fiber runs the threads one after another until one of them pauses, at a barrier or a warp
//! function; then a new fiber carries on with the rest. So a kernel that never pauses is a plain
//! loop. When all threads have paused or ended, those that have met go on. `Thread` and `Pause`
//! mirror the structs in include/host/threads.h.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_void};
use std::mem;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};
use parking_lot::Mutex;

use crate::device::Grid;
use crate::{Result, bail, error};

/// A CUDA thread may have 512 KB of local memory. Only the pages that are touched cost anything.
const STACK_SIZE: usize = 1 << 20;
const WARP: u32 = 32;

static SPARE_STACKS: Mutex<Vec<DefaultStack>> = Mutex::new(Vec::new());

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
    fiber: *const Running<'static>,
    suspend: unsafe extern "C" fn(*const Running, *mut Pause),
}

#[repr(u32)]
#[derive(Clone, Copy, PartialEq)]
#[expect(dead_code, reason = "C++ makes the values")]
enum Reason {
    BlockBarrier,
    WarpBarrier,
    Convergence,
    Failure,
}

#[repr(C)]
struct Pause {
    reason: Reason,
    mask: u32,
    value: u64,
    message: *const c_char,
    met: u32,
    values: [u64; WARP as usize],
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

impl Waiting {
    fn pause(&self) -> &Pause {
        // SAFETY: the fiber is suspended, so its stack stays as it is.
        unsafe { &*self.pause }
    }

    fn pause_mut(&mut self) -> &mut Pause {
        // SAFETY: as above, and this is the only pointer in use.
        unsafe { &mut *self.pause }
    }

    fn lane_bit(&self) -> u32 {
        1 << (self.thread % WARP)
    }
}

#[derive(Default)]
pub(super) struct Runner {
    stacks: Vec<DefaultStack>,
    waiting: Vec<Waiting>,
}

impl Runner {
    /// # Safety
    ///
    /// The kernel's parameters are valid, and this block is safe to run.
    pub(super) unsafe fn run(&mut self, kernel: &Kernel, block: u32) -> Result<()> {
        IN_KERNEL.set(true);
        // SAFETY: the caller promises the same.
        let outcome = unsafe { self.run_to_end(kernel, block) };
        IN_KERNEL.set(false);
        for mut abandoned in self.waiting.drain(..) {
            // SAFETY: the fiber's Rust frames own nothing, and a failed kernel runs no destructors.
            unsafe { abandoned.fiber.force_reset() };
            self.stacks.push(abandoned.fiber.into_stack());
        }
        outcome.map_err(|why| crate::Error::new(why.kind(), format!("{why} in block {block}")))
    }

    /// # Safety
    ///
    /// As for `run`. Fibers left in `waiting` must not be resumed.
    unsafe fn run_to_end(&mut self, kernel: &Kernel, block: u32) -> Result<()> {
        let Grid { blocks, threads } = kernel.grid;
        let started = Cell::new(0);
        let run_threads = |yielder: &Yielder<_, _>, ()| {
            while started.get() < threads {
                let running = Running { yielder, thread: started.replace(started.get() + 1) };
                let thread = Thread {
                    thread: [running.thread, 0, 0],
                    block: [block, 0, 0],
                    block_dim: [threads, 1, 1],
                    grid_dim: [blocks, 1, 1],
                    fiber: (&raw const running).cast(),
                    suspend,
                };
                // SAFETY: the caller vouches for the kernel.
                unsafe { (kernel.entry)(kernel.params, &thread) };
            }
        };
        while started.get() < threads {
            // SAFETY: no fiber is resumed after this function returns, so the borrows hold.
            let fiber = unsafe { Fiber::with_stack_unchecked(self.stack()?, run_threads) };
            self.resume(fiber)?;
        }
        while !self.waiting.is_empty() {
            self.waiting.sort_by_key(|waiting| waiting.thread);
            let ready = meet(&mut self.waiting)?;
            let mut outcome = Ok(());
            for (waiting, ready) in mem::take(&mut self.waiting).into_iter().zip(ready) {
                if ready && outcome.is_ok() {
                    outcome = self.resume(waiting.fiber);
                } else {
                    self.waiting.push(waiting);
                }
            }
            outcome?;
        }
        Ok(())
    }

    fn stack(&mut self) -> Result<DefaultStack> {
        let spare = self.stacks.pop().or_else(|| SPARE_STACKS.lock().pop());
        let stack = spare.map_or_else(|| DefaultStack::new(STACK_SIZE), Ok);
        stack.map_err(|why| error!(OutOfMemory, "no stack could be made ({why}) for a thread"))
    }

    fn resume(&mut self, mut fiber: Fiber) -> Result<()> {
        let CoroutineResult::Yield((thread, pause)) = fiber.resume(()) else {
            self.stacks.push(fiber.into_stack());
            return Ok(());
        };
        let waiting = Waiting { fiber, thread, pause };
        let &Pause { reason, message, .. } = waiting.pause();
        self.waiting.push(waiting);
        if reason == Reason::Failure {
            // SAFETY: `xp::host::fail` is given string literals.
            let message = unsafe { CStr::from_ptr(message) }.to_string_lossy();
            bail!(Fault, "{message}, for thread {thread}");
        }
        Ok(())
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        SPARE_STACKS.lock().append(&mut self.stacks);
    }
}

/// Says which threads may go on, and tells them what they met. `waiting` holds, in order, every
/// thread that has not ended; as on a GPU, nobody waits for one that has.
fn meet(waiting: &mut [Waiting]) -> Result<Vec<bool>> {
    if waiting.iter().all(|one| one.pause().reason == Reason::BlockBarrier) {
        let (met, votes) =
            (waiting.len() as u32, waiting.iter().map(|one| one.pause().value).sum());
        for pause in waiting.iter_mut().map(Waiting::pause_mut) {
            (pause.met, pause.values[0]) = (met, votes);
        }
        return Ok(vec![true; waiting.len()]);
    }
    let mut ready = Vec::with_capacity(waiting.len());
    for warp in waiting.chunk_by_mut(|a, b| a.thread / WARP == b.thread / WARP) {
        let mut values = [0; WARP as usize];
        warp.iter().for_each(|one| values[(one.thread % WARP) as usize] = one.pause().value);
        let alive: u32 = warp.iter().map(Waiting::lane_bit).sum();
        for lane in 0..warp.len() {
            let &Pause { reason, mask, .. } = warp[lane].pause();
            let alike = |one: &&Waiting| (one.pause().reason, one.pause().mask) == (reason, mask);
            let met: u32 = warp.iter().filter(alike).map(Waiting::lane_bit).sum();
            // `__activemask` has the mask 0, so it waits for nobody.
            ready.push(reason != Reason::BlockBarrier && mask & alive & !met == 0);
            let pause = warp[lane].pause_mut();
            (pause.met, pause.values) = (met, values);
        }
    }
    if !ready.contains(&true) {
        bail!(Fault, "threads wait for each other at different barriers");
    }
    Ok(ready)
}
