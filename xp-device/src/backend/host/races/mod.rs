//! The race detector of `sim`.
//!
//! A kernel that is compiled to be watched tells the host of each access to memory (xp-jit/include/host/races.h). Its blocks
//! then run one after another, on the calling thread. An access races with an earlier one to the same byte if one of the two
//! writes, and nothing has put them in order.
//!
//! | module | knows |
//! |---|---|
//! | `binary` | where a library's variables lie, and the line of each instruction |
//! | `clock` | which accesses are in order |
//! | `shadow` | the latest accesses to each byte |
//! | `watch` | which memory is looked at, and which pairs of accesses conflict |

mod binary;
mod clock;
mod shadow;
mod watch;

use std::cell::RefCell;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

pub(super) use binary::Binary;
use watch::Watch;

use crate::environment::variable;
use crate::{Grid, OnDrop, Result, bail};

/// Which kernels `sim` looks for races in. `XP_RACES` sets it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RaceMode {
    /// None.
    Off,
    /// Those in which the user's code chooses what a thread writes.
    On,
    /// Also those in which only a mistake of xp's could make a race.
    All,
}

impl RaceMode {
    /// The mode of this process.
    ///
    /// # Errors
    ///
    /// If `XP_RACES` is malformed.
    pub fn current() -> Result<Self> {
        static MODE: LazyLock<Result<RaceMode>> = LazyLock::new(|| match variable("XP_RACES") {
            None => Ok(RaceMode::On),
            Some(text) if text == "0" => Ok(RaceMode::Off),
            Some(text) if text == "1" => Ok(RaceMode::On),
            Some(text) if text == "all" => Ok(RaceMode::All),
            Some(text) => bail!(Environment, "XP_RACES is {text:?}; use 0, 1 or all"),
        });
        MODE.clone()
    }
}

/// What a thread is about to do. Mirrors the enum in xp-jit/include/host/races.h.
#[repr(u32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(dead_code, reason = "C++ makes the values")]
enum Event {
    #[default]
    Read,
    Write,
    VolatileRead,
    VolatileWrite,
    AtomicRead,
    AtomicWrite,
    /// An atomic operation that programs begin with a plain read: a compare-and-swap, a minimum or a maximum.
    AtomicExchange,
    CopyBegun,
    CopiesCommitted,
    CopiesAwaited,
    Fence,
    BlockFence,
}

thread_local! {
    /// The watch over the launch that this thread is running.
    static WATCH: RefCell<Option<Watch>> = const { RefCell::new(None) };
}

/// What a watched kernel calls. `caller` is an address just after the instruction that does so.
extern "C" fn notice(event: Event, at: usize, count: usize, caller: usize) {
    with(|watch| watch.notice(event, at, count, caller));
}

/// Calls `tell` if a launch is being watched on this thread.
#[inline]
pub(super) fn with<T>(tell: impl FnOnce(&mut Watch) -> T) -> Option<T> {
    WATCH.with_borrow_mut(|watch| watch.as_mut().map(tell))
}

/// Runs a launch under a watch. The launch may write the memory in `written`.
pub(super) fn watching(
    binary: &Arc<Binary>,
    grid: &Grid,
    warp: u32,
    written: &[Range<usize>],
    launch: impl FnOnce() -> Result<()>,
) -> Result<()> {
    WATCH.set(Some(Watch::new(binary.clone(), *grid, warp, written)?));
    let _end = OnDrop(|| WATCH.set(None));
    launch()?;
    with(|watch| watch.end_launch()).expect("the watch has been set")
}
