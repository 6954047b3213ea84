use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::RwLock;

use super::contents::Contents;
use super::cuda::{self, ForeignGraph};
use super::order::{Effects, ordered, ordered_with};
use super::temporaries::Temporaries;
use super::{Device, Kind, Owner, Stream, Use, host, recording};
use crate::{Result, bail};

/// Initialised bytes on a device, shared by all clones. Accesses go through [`ordered`], so they
/// never race with each other or with the final free.
#[derive(Clone)]
pub(crate) struct Buffer(Arc<Shared>);

struct Shared {
    device: Device,
    address: usize,
    len: usize,
    origin: Origin,
    /// On the host this is held while work runs; on a GPU, while it is being queued.
    state: RwLock<State>,
    /// How many [`Claim`]s only read it, and how many write it.
    claims: [AtomicUsize; 2],
    /// The list of the capture that made it, if one did.
    temporaries: Option<Weak<Temporaries>>,
}

pub(super) struct State {
    pub memory: Memory,
    pub contents: Contents,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Pool,
    /// On the host, for a GPU to copy at its own pace. Without a GPU it is ordinary memory.
    Pinned,
    Foreign,
}

pub(super) enum Memory {
    /// Empty, or somebody else's.
    Untracked,
    Host {
        _block: host::Block,
    },
    Cuda(cuda::Block),
    Kept(cuda::Kept),
}

/// Holds a buffer for a graph or another library, which may use it at any time.
pub(super) struct Claim {
    buffer: Buffer,
    writes: bool,
}

impl Claim {
    pub(super) fn new(Use { buffer, writes }: Use) -> Self {
        buffer.claims(writes).fetch_add(1, Ordering::AcqRel);
        Self { buffer: buffer.clone(), writes }
    }

    pub(super) fn as_use(&self) -> Use<'_> {
        Use { buffer: &self.buffer, writes: self.writes }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.buffer.claims(self.writes).fetch_sub(1, Ordering::AcqRel);
    }
}

impl Buffer {
    /// `len` bytes with unspecified contents.
    pub(crate) fn new(stream: &Stream, len: usize) -> Result<Self> {
        let from_pool = |temporaries| Self::from_pool(stream, len, temporaries);
        if recording::is_on() {
            let buffer = recording::temporaries(stream.device())?
                .allocate(len, |list| from_pool(Some(list)))?;
            buffer.state().write().contents = Contents::AWAITS_REPLAY;
            return Ok(buffer);
        }
        match stream.queue().filter(|queue| queue.is_capturing()) {
            Some(queue) => {
                ForeignGraph::of(queue)?.temporaries.allocate(len, |list| from_pool(Some(list)))
            }
            None => from_pool(None),
        }
    }

    #[inline]
    fn from_pool(stream: &Stream, len: usize, list: Option<Weak<Temporaries>>) -> Result<Self> {
        let (address, memory) = match stream.queue() {
            _ if len == 0 => (0, Memory::Untracked),
            Some(queue) => {
                let block = cuda::Block::new(queue, len)?;
                (block.address(), Memory::Cuda(block))
            }
            None => {
                let block = host::Block::new(len)?;
                (block.address(), Memory::Host { _block: block })
            }
        };
        Ok(Self::of(stream.device(), address, len, Origin::Pool, memory, list))
    }

    /// `len` bytes on `cpu` that `partner` can copy while the host goes on. They are not initialised
    /// until the caller has cleared them.
    pub(super) fn pinned(partner: Device, len: usize) -> Result<Self> {
        let (address, owner) = match partner.0 {
            _ if len == 0 => (0, Owner::new(())),
            Kind::Cuda(gpu) => {
                cuda::Pinned::new(gpu, len).map(|pages| (pages.address, Owner::new(pages)))?
            }
            _ => host::Block::new(len).map(|block| (block.address(), Owner::new(block)))?,
        };
        let memory = Memory::Kept(cuda::Kept::new(owner, None));
        Ok(Self::of(Device::cpu(), address, len, Origin::Pinned, memory, None))
    }

    /// A module's variable, or memory for which the caller of [`crate::Strided::from_raw_parts`]
    /// vouches. With an owner its uses are put in order, from the current stream's work on.
    pub(crate) fn foreign(
        device: Device,
        address: usize,
        len: usize,
        owner: Option<Owner>,
    ) -> Self {
        let kept = |owner| Memory::Kept(cuda::Kept::new(owner, device.stream().queue()));
        Self::of(device, address, len, Origin::Foreign, owner.map_or(Memory::Untracked, kept), None)
    }

    #[inline]
    fn of(
        device: Device,
        address: usize,
        len: usize,
        origin: Origin,
        memory: Memory,
        temporaries: Option<Weak<Temporaries>>,
    ) -> Self {
        let contents = if origin == Origin::Pool { Contents::default() } else { Contents::FILLED };
        let (state, claims) = (RwLock::new(State { memory, contents }), Default::default());
        Self(Arc::new(Shared { device, address, len, origin, state, claims, temporaries }))
    }

    pub(super) fn state(&self) -> &RwLock<State> {
        &self.0.state
    }

    pub(crate) fn device(&self) -> Device {
        self.0.device
    }

    pub(crate) fn address(&self) -> usize {
        self.0.address
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len
    }

    pub(crate) fn is_pinned(&self) -> bool {
        self.0.origin == Origin::Pinned
    }

    /// The same for all clones.
    pub(super) fn id(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    /// Whether it is the pool's memory, and has no clone.
    pub(crate) fn is_sole(&self) -> bool {
        self.0.origin == Origin::Pool && Arc::strong_count(&self.0) == 1
    }

    /// Makes the buffer a new array, however many steps have written it: if one fails, it stays unreadable.
    pub(crate) fn renew(&self) {
        self.state().write().contents.renew();
    }

    /// From now on, a failure of one launch that uses the buffer does not spoil the results of the next.
    pub(crate) fn use_as_scratch(&self) {
        self.state().write().contents = Contents::SCRATCH;
    }

    fn claims(&self, writes: bool) -> &AtomicUsize {
        &self.0.claims[usize::from(writes)]
    }

    /// Runs `work` on the host once all queued work on the buffer is done, unless a [`Claim`]
    /// conflicts with such a use.
    pub(crate) fn when_idle(&self, writes: bool, work: impl FnOnce() -> Result<()>) -> Result<()> {
        recording::refuse("using an array on the host")?;
        let held = |writes| self.claims(writes).load(Ordering::Acquire) > 0;
        if self.device().ordinal().is_some() {
            bail!(Device, "the array is on {}, not on the host", self.device());
        } else if held(true) || (writes && held(false)) {
            bail!(
                Argument,
                "a graph or another library holds the array, and could race with the host"
            );
        }
        let uses = &mut [Use { buffer: self, writes: true }];
        ordered(&self.device().stream(), uses, work)
    }

    /// Hands the buffer to work on `stream` that xp does not see. The borrower would never hear of a failed
    /// check, so if the contents are in doubt the host waits for the verdict.
    pub(super) fn lend(&self, stream: &Stream, writes: bool) -> Result<()> {
        recording::refuse("handing an array to another library")?;
        let devices = [self.device(), stream.device()];
        if devices[0].ordinal() != devices[1].ordinal() && !self.is_pinned() {
            bail!(Device, "the array is on {} and the stream on {}", devices[0], devices[1]);
        }
        self.share_with_peers();
        let is_in_doubt = || self.state().write().contents.is_in_doubt();
        if let Some(queue) = stream.queue().filter(|queue| is_in_doubt() && !queue.is_capturing()) {
            let effects = Effects { is_awaited: true, ..Effects::default() };
            ordered_with(stream, &mut [Use { buffer: self, writes: false }], effects, || {
                queue.wait()
            })?;
        }
        self.note_use(stream, writes)
    }

    /// Makes `stream` wait for the uses that conflict, and counts it as a user: the next use on another
    /// stream, and the free, wait for all that it has by then.
    pub(super) fn note_use(&self, stream: &Stream, writes: bool) -> Result<()> {
        ordered(stream, &mut [Use { buffer: self, writes }], || Ok(()))
    }

    /// For an address that leaves xp, and may be given to another GPU.
    pub(crate) fn share_with_peers(&self) {
        if let (Kind::Cuda(gpu), Origin::Pool) = (self.device().0, self.0.origin) {
            gpu.share_with_peers();
        }
    }
}

impl Drop for Buffer {
    #[inline]
    fn drop(&mut self) {
        // The other clone is then the list's own.
        if let Some(list) = &self.0.temporaries
            && Arc::strong_count(&self.0) == 2
            && let Some(list) = list.upgrade()
        {
            list.note_drop(self);
        }
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes at {:#x} on {}", self.len(), self.address(), self.device())
    }
}
