//! The latest accesses to each byte that a launch has touched.

use std::collections::hash_map::Entry;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Event;

const PAGE: usize = 1024;
/// Once the records take this many bytes, memory that has not been touched yet is not watched.
const MOST_BYTES: usize = 1 << 30;

/// One access. That of the time 0 stands for none.
#[derive(Clone, Copy, Default)]
pub(super) struct Access {
    pub time: u64,
    /// The place in the library that the detector's call returns to.
    pub caller: u32,
    /// The thread's rank in its block.
    pub thread: u16,
    pub kind: Kind,
}

/// What an access does.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Kind {
    #[default]
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
    /// See [`Event::AtomicExchange`].
    AtomicExchange,
    /// The write of an asynchronous copy that its thread has not waited for.
    Copying,
}

impl Kind {
    /// `volatile` is how CUDA reads and writes flags in global memory. In shared memory it is the mark of code that counts on a
    /// warp's lockstep, which does not hold.
    pub(super) fn of(event: Event, is_shared: bool) -> Self {
        match event {
            Event::VolatileRead if is_shared => Self::Read,
            Event::VolatileWrite if is_shared => Self::Write,
            Event::Read => Self::Read,
            Event::AtomicRead | Event::VolatileRead => Self::AtomicRead,
            Event::AtomicWrite | Event::VolatileWrite => Self::AtomicWrite,
            Event::AtomicExchange => Self::AtomicExchange,
            Event::CopyBegun => Self::Copying,
            _ => Self::Write,
        }
    }
}

impl Access {
    pub(super) fn is_atomic(&self) -> bool {
        matches!(self.kind, Kind::AtomicRead | Kind::AtomicWrite | Kind::AtomicExchange)
    }

    pub(super) fn writes(&self) -> bool {
        !matches!(self.kind, Kind::Read | Kind::AtomicRead)
    }
}

/// What is known of a byte or a word. With two reads, a thread's own read does not hide that of another.
#[derive(Clone, Copy, Default)]
pub(super) struct Cell {
    pub write: Access,
    /// The latest write that was not atomic, if atomic ones have followed it. They do not hide it from other threads.
    pub plain_write: Access,
    pub reads: [Access; 2],
}

/// A page has a cell for each word, until an access to part of a word gives it one for each byte.
#[derive(Default)]
pub(super) struct Shadow {
    pages: FxHashMap<usize, Vec<Cell>>,
    cells: usize,
}

impl Shadow {
    /// Calls `visit` for each cell of some bytes, with the bytes that the cell stands for.
    #[inline]
    pub(super) fn for_each(
        &mut self,
        bytes: Range<usize>,
        mut visit: impl FnMut(&mut Cell, Range<usize>),
    ) {
        let needs_bytes = !(bytes.start | bytes.end).is_multiple_of(4);
        for number in bytes.start / PAGE..bytes.end.div_ceil(PAGE) {
            let page = match self.pages.entry(number) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(_) if self.cells * size_of::<Cell>() >= MOST_BYTES => continue,
                Entry::Vacant(room) => {
                    self.cells += PAGE / 4;
                    room.insert(vec![Cell::default(); PAGE / 4])
                }
            };
            if needs_bytes && page.len() < PAGE {
                self.cells += PAGE - page.len();
                *page = page.iter().flat_map(|&cell| [cell; 4]).collect();
            }
            let (start, shift) = (number * PAGE, if page.len() < PAGE { 2 } else { 0 });
            let cells =
                (bytes.start.max(start) - start) >> shift..(bytes.end - start).min(PAGE) >> shift;
            for (at, cell) in cells.clone().zip(&mut page[cells]) {
                visit(cell, start + (at << shift)..start + ((at + 1) << shift));
            }
        }
    }
}
