//! The stacks of fibers. Each takes two of the 65,530 mappings that Linux allows a process, so their number
//! is bounded for the whole process.
//!
//! A thread of the host may always have one stack, which is all that a kernel without barriers needs. Before it
//! takes a second it waits for its share: enough for a whole block, so that it never waits again in the middle.

use corosensei::stack::DefaultStack;
use parking_lot::{Condvar, Mutex};

use crate::runtime::fork;
use crate::{Result, error};

/// The size of a stack, of which only the touched pages cost anything. xp-jit's `limits::STACK` keeps a kernel's
/// frames within it.
const SIZE: usize = 1 << 20;
/// The most stacks in all threads' shares together.
pub(super) const MOST: usize = 8192;

struct Store {
    spare: Vec<DefaultStack>,
    shared_out: usize,
}

static STORE: Mutex<Store> = Mutex::new(Store { spare: Vec::new(), shared_out: 0 });
static RETURNED: Condvar = Condvar::new();

/// Gives the stacks that are not in use back to the system.
pub(super) fn release() {
    let _no_fork = fork::postpone();
    STORE.lock().spare = Vec::new();
}

/// The stacks that one thread of the host has for one launch.
#[derive(Default)]
pub(super) struct Stacks {
    idle: Vec<DefaultStack>,
    has_one: bool,
    share: usize,
}

impl Stacks {
    /// A stack for one of the `threads` of a block.
    pub(super) fn take(&mut self, threads: u32) -> Result<DefaultStack> {
        if let Some(idle) = self.idle.pop() {
            return Ok(idle);
        }
        let mut store = STORE.lock();
        if std::mem::replace(&mut self.has_one, true) && self.share == 0 {
            self.share = threads as usize;
            RETURNED.wait_while(&mut store, |store| store.shared_out + self.share > MOST);
            store.shared_out += self.share;
        }
        let spare = store.spare.pop();
        drop(store);
        let stack = spare.map_or_else(|| DefaultStack::new(SIZE), Ok);
        stack.map_err(|why| {
            error!(OutOfMemory, "no stack could be made ({why}) for a thread").caused_by(why)
        })
    }

    pub(super) fn put_back(&mut self, stack: DefaultStack) {
        self.idle.push(stack);
    }

    /// Hands all stacks on to other launches. What is more than the cores can use at once is freed.
    pub(super) fn finish(mut self, cores: usize) {
        if self.has_one {
            let mut store = STORE.lock();
            let room = (cores * 1024).min(MOST).saturating_sub(store.spare.len());
            store.spare.extend(self.idle.drain(..room.min(self.idle.len())));
            self.idle.clear();
            store.shared_out -= self.share;
            if self.share > 0 {
                RETURNED.notify_all();
            }
        }
    }
}
