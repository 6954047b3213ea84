//! Calls between the ranks of a group, as work on a stream. They are queued, ordered and captured as launches are.
//!
//! A [`Link`] carries them: NCCL's in this crate, and MPI's in xp-array. It moves contiguous bytes, and reduces only the
//! kinds of [`Word`]. xp-array brings all other layouts and dtypes to those.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;
use std::time::Duration;

use smallvec::SmallVec;

use super::order::{Effects, ordered_with};
use super::{Buffer, Stream, Use, recording};
pub use crate::checks::outcome::Breakdown;
use crate::checks::outcome::Check;
use crate::environment::variable;
use crate::{Error, Result, error};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);

/// How a reduction combines the ranks' elements. The result has their dtype.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Op {
    /// The sum. Integers wrap; for `bool` it is whether any is true.
    Sum,
    /// The product. Integers wrap; for `bool` it is whether all are true.
    Prod,
    /// The least, or NaN if there is one. Complex numbers are ordered by their real parts first.
    Min,
    /// The greatest, in the same way.
    Max,
}

/// The types that a link reduces. Floats are only added and multiplied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is Rust's type of that name")]
pub enum Word {
    I8,
    U8,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
}

impl Word {
    /// The size in bytes.
    pub fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }
}

/// What a call does with the bytes that it reads, `from`, and those that it writes, `to`.
#[derive(Clone, Copy, Debug)]
pub enum Transfer {
    /// Both have one length, and may be the same bytes.
    AllReduce(Word, Op),
    /// `from` has a part as long as `to` for each rank.
    ReduceScatter(Word, Op),
    /// `to` has a part as long as `from` for each rank.
    AllGather,
    /// Both have one length, and a part for each rank.
    AllToAll,
    /// The rank with this number has only `from`, and each other rank only `to`.
    Broadcast(usize),
    /// The rank that is sent to, and the one that is received from. Only those two take part.
    Message([Option<usize>; 2]),
}

/// Contiguous bytes on the link's device.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bytes {
    /// The address of the first.
    pub address: usize,
    /// How many there are.
    pub len: usize,
}

/// What a rank says of a call or of a message's array. Ranks compare these, and go ahead only if they are equal.
#[derive(Clone, Debug, Default)]
pub struct Label {
    /// The text, for errors.
    pub text: String,
    /// What is compared.
    pub hash: u64,
}

impl Label {
    /// `refusals` counts the rank's earlier calls of this sequence that never began. A rank that has left one out would
    /// else be taken to agree in its next call.
    pub fn new(text: String, refusals: u64) -> Self {
        Self {
            hash: BuildHasherDefault::<DefaultHasher>::default().hash_one((&text, refusals)),
            text,
        }
    }
}

/// One rank's part in a call.
#[derive(Clone, Debug)]
pub struct Call {
    /// What is done.
    pub transfer: Transfer,
    /// What this rank reads.
    pub from: Bytes,
    /// What this rank writes.
    pub to: Bytes,
    /// What this rank tells the others, and what it expects to hear. They differ only for a message.
    pub labels: [Label; 2],
}

/// One rank's connection to the others. After any failure it stays broken.
pub trait Link: Send + Sync {
    /// Queues the call on a stream of the link's device; on the host, makes it.
    ///
    /// # Safety
    ///
    /// The call's bytes are as its transfer describes them, and valid until it has run. Their uses, and that of the
    /// [`scratch`](Self::scratch), have been put in order.
    unsafe fn run(&self, stream: &Stream, call: &Call) -> Result<()>;

    /// How many bytes it needs for itself at the start of a message's `from` and `to`. Those are then aligned to 8 bytes, and
    /// the link may write both.
    fn heading_bytes(&self) -> usize;

    /// A buffer that each call writes. That also keeps the calls in order, whatever their streams.
    fn scratch(&self) -> &Buffer;

    /// What will tell whether queued calls have failed. A link that makes its calls at once has none.
    fn breakdown(&self) -> Option<Arc<dyn Breakdown>>;
}

/// Makes a call after all earlier conflicting uses, or records it.
///
/// # Safety
///
/// The call's bytes are as its transfer describes them. They lie on the link's device, in the buffers of `uses`.
pub unsafe fn communicate(link: &Arc<dyn Link>, call: Call, uses: &[Use]) -> Result<()> {
    let (stream, breakdown) = (link.scratch().device().stream(), link.breakdown());
    breakdown.iter().try_for_each(|breakdown| breakdown.outcome())?;
    let mut uses: SmallVec<[_; 3]> = uses.into();
    uses.push(Use { buffer: link.scratch(), writes: true });
    if recording::is_on() {
        let link = link.clone();
        // SAFETY: the caller vouches for the call, and the graph holds the buffers and puts their uses in order.
        return recording::record(
            stream.device(),
            &uses,
            Box::new(move |on| unsafe { link.run(on, &call) }),
        );
    }
    let effects = Effects { check: breakdown.map(Check::of_breakdown), ..Effects::default() };
    // SAFETY: the caller vouches for the call, and `ordered_with` keeps other work off its buffers.
    ordered_with(&stream, &mut uses, effects, || unsafe { link.run(&stream, &call) })?;
    stream.after_launch()
}

/// How long a rank waits for the others: the seconds in `XP_GROUP_TIMEOUT`, or else five minutes.
///
/// # Errors
///
/// If the variable holds no such number.
pub fn timeout() -> Result<Duration> {
    let Some(text) = variable("XP_GROUP_TIMEOUT") else { return Ok(DEFAULT_TIMEOUT) };
    let seconds = text.to_str().and_then(|text| text.trim().parse().ok());
    let timeout = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    timeout.filter(|timeout| !timeout.is_zero()).ok_or_else(|| {
        error!(Environment, "XP_GROUP_TIMEOUT is {text:?}; give a number of seconds above 0")
    })
}

/// The error of a rank that has waited for as long as it may.
pub fn no_answer(rank: usize, timeout: Duration) -> Error {
    error!(
        Mpi,
        "rank {rank} has waited {} s for other ranks, which have died or do not make the same call; \
         XP_GROUP_TIMEOUT sets that time",
        timeout.as_secs_f64()
    )
}

/// The error of a rank that has heard another label than this one.
pub fn disagreement(rank: usize, expected: &str) -> Error {
    error!(
        Mpi,
        "the ranks disagree: rank {rank} is in {expected}, but another has a different call, shape or dtype, or has \
         left out a call"
    )
}
