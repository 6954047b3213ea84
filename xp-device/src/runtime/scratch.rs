//! Memory in which the blocks of one launch meet. The kernel's side is `xp::Scratch` in
//! xp-jit/src/engine/reduce/schedules/fold.cuh.

use parking_lot::Mutex;

use super::{Buffer, Params, Stream, Use, recording};
use crate::Result;

/// Counters, which are zero whenever no kernel is running, and then room for partial results.
///
/// A GPU's stream or [`Graph`](super::Graph) keeps one, since its launches follow each other. Another
/// library's graph may be replayed on any stream, and on the host any number of threads launch at once,
/// so there each launch gets its own.
#[derive(Clone)]
pub struct Scratch(Buffer);

impl Scratch {
    /// The number of counters.
    pub const COUNTERS: usize = 4096;
    /// The room for partial results.
    pub const BYTES: usize = 2 << 20;
    /// The number of 8-byte fields in an `xp::Scratch`.
    pub const WORDS: usize = 3;
    const COUNTER_BYTES: usize = Self::COUNTERS * size_of::<u32>();

    /// The scratch memory for one launch on `stream`, which no launch on another stream uses.
    pub fn of(stream: &Stream) -> Result<Self> {
        match stream.kept_scratch() {
            None => Self::new(stream),
            Some(_) if recording::is_on() => recording::scratch(|kept| Self::kept_in(kept, stream)),
            Some(kept) => Self::kept_in(kept, stream),
        }
    }

    pub(crate) fn as_use(&self) -> Use<'_> {
        Use { buffer: &self.0, writes: true }
    }

    fn kept_in(kept: &Mutex<Option<Self>>, stream: &Stream) -> Result<Self> {
        // The lock keeps other threads' launches behind the clearing.
        let mut kept = kept.lock();
        match &*kept {
            Some(scratch) => Ok(scratch.clone()),
            None => Ok(kept.insert(Self::new(stream)?).clone()),
        }
    }

    fn new(stream: &Stream) -> Result<Self> {
        let buffer = Buffer::new(stream, Self::COUNTER_BYTES + Self::BYTES)?;
        buffer.clear(stream, Self::COUNTER_BYTES)?;
        buffer.use_as_scratch();
        Ok(Self(buffer))
    }

    /// Appends the `xp::Scratch` of a launch with this many outputs.
    #[inline]
    pub fn push(scratch: Option<&Self>, to: &mut Params, outputs: usize) {
        to.push_words(scratch.map_or([0; Self::WORDS], |Self(buffer)| {
            [buffer.address(), buffer.address() + Self::COUNTER_BYTES, Self::BYTES / outputs]
        }));
    }
}
