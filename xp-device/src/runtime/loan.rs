//! Lending a buffer to another library.

use super::buffer::Claim;
use super::{Buffer, Stream, Use};
use crate::{Result, peeking};

/// Memory that another library uses. It is freed only after the loan is dropped, and behind the
/// borrower's work.
pub struct Loan {
    /// The borrower's, if it is known.
    stream: Option<Stream>,
    claim: Claim,
}

impl Loan {
    /// Makes the buffer ready on `stream`, or else on its device's current one.
    pub fn new(buffer: &Buffer, stream: Option<&Stream>, writes: bool) -> Result<Self> {
        let stream = stream.map(Stream::here);
        buffer.lend(stream.as_ref().unwrap_or(&buffer.device().stream()), writes)?;
        Ok(Self { stream, claim: Claim::new(Use { buffer, writes }) })
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let Use { buffer, writes } = self.claim.as_use();
        let is_reachable =
            |stream: &&Stream| stream.queue().is_none_or(|queue| queue.is_reachable());
        match self.stream.as_ref().filter(is_reachable) {
            // A write by xp since the loan began has made the buffer forget the stream.
            Some(stream) => drop(peeking(|| buffer.note_use(stream, writes))),
            None => drop(buffer.device().backend().drain()),
        }
    }
}
