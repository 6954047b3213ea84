//! Lending an array's memory to another library.

use super::buffer::Claim;
use super::{Kind, Use, peeking};
use crate::{Result, Stream, Strided};

/// Memory that another library uses. It is freed only after the loan is dropped, and behind the
/// borrower's work.
pub struct Loan {
    pub(super) array: Strided,
    /// The borrower's, if it is known.
    stream: Option<Stream>,
    claim: Claim,
}

impl Loan {
    /// Makes the array ready on `stream`, or else on its device's current one.
    pub fn new(array: &Strided, stream: Option<&Stream>, writes: bool) -> Result<Self> {
        let buffer = array.buffer();
        let stream = stream.map(Stream::here);
        buffer.lend(stream.as_ref().unwrap_or(&array.device().stream()), writes)?;
        Ok(Self { array: array.clone(), stream, claim: Claim::new(Use { buffer, writes }) })
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let Use { buffer, writes } = self.claim.as_use();
        let is_reachable =
            |stream: &&Stream| stream.queue().is_none_or(|queue| queue.is_reachable());
        match (self.stream.as_ref().filter(is_reachable), self.array.device().0) {
            // A write by xp since the loan began has made the buffer forget the stream.
            (Some(stream), _) => drop(peeking(|| buffer.note_use(stream, writes))),
            (None, Kind::Cuda(gpu)) => drop(gpu.drain()),
            (None, _) => {}
        }
    }
}
