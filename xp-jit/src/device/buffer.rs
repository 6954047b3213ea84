use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::{RwLock, RwLockReadGuard, RwLockWriteGuard};
use smallvec::SmallVec;

use super::{Device, Kind, Owner, Stream, cuda, host, recording};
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
    memory: RwLock<Memory>,
    /// How many [`Claim`]s only read it, and how many write it.
    claims: [AtomicUsize; 2],
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Pool,
    /// On the host, for a GPU to copy at its own pace. Without a GPU it is ordinary memory.
    Pinned,
    Foreign,
}

enum Memory {
    /// Empty, or somebody else's.
    Untracked,
    Host {
        _block: host::Block,
    },
    Cuda(cuda::Block),
    Kept(cuda::Kept),
}

/// A buffer that some work touches.
#[derive(Clone, Copy)]
pub(crate) struct Use<'a> {
    pub buffer: &'a Buffer,
    pub writes: bool,
}

/// Runs `work`, which does or queues something on `stream`, after all earlier conflicting uses.
pub(super) fn ordered(
    stream: &Stream,
    uses: &mut [Use],
    work: impl FnOnce() -> Result<()>,
) -> Result<()> {
    // One order for all threads rules out deadlock. A buffer's writing use sorts first.
    uses.sort_unstable_by_key(|used| (used.buffer.id(), !used.writes));
    let mut shared = SmallVec::<[RwLockReadGuard<_>; 8]>::new();
    let mut exclusive = SmallVec::<[RwLockWriteGuard<_>; 8]>::new();
    for same in uses.chunk_by(|a, b| a.buffer.id() == b.buffer.id()) {
        let Use { buffer, writes } = same[0];
        if stream.queue().is_none() && !writes {
            let memory = buffer.0.memory.read();
            if !matches!(&*memory, Memory::Kept(kept) if !kept.users.is_empty()) {
                shared.push(memory);
                continue;
            }
        }
        let mut memory = buffer.0.memory.write();
        match (&mut *memory, stream.queue()) {
            (Memory::Cuda(block), Some(queue)) => block.users().prepare(queue, writes)?,
            (Memory::Kept(kept), Some(queue)) => kept.users.prepare(queue, writes)?,
            (Memory::Kept(kept), None) => kept.users.settle()?,
            _ => {}
        }
        exclusive.push(memory);
    }
    work()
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
        match recording::is_on() {
            true => recording::allocate(stream, len, || Self::from_pool(stream, len)),
            false => Self::from_pool(stream, len),
        }
    }

    #[inline]
    fn from_pool(stream: &Stream, len: usize) -> Result<Self> {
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
        Ok(Self::of(stream.device(), address, len, Origin::Pool, memory))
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
        Ok(Self::of(Device::cpu(), address, len, Origin::Pinned, memory))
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
        Self::of(device, address, len, Origin::Foreign, owner.map_or(Memory::Untracked, kept))
    }

    fn of(device: Device, address: usize, len: usize, origin: Origin, memory: Memory) -> Self {
        let (memory, claims) = (RwLock::new(memory), Default::default());
        Self(Arc::new(Shared { device, address, len, origin, memory, claims }))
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

    /// For work that xp does not see. Makes `stream` wait for the uses that conflict, and counts it as a
    /// user: the next use on another stream, and the free, wait for all that it has by then.
    pub(super) fn lend(&self, stream: &Stream, writes: bool) -> Result<()> {
        recording::refuse("handing an array to another library")?;
        let devices = [self.device(), stream.device()];
        if devices[0].ordinal() != devices[1].ordinal() && !self.is_pinned() {
            bail!(Device, "the array is on {} and the stream on {}", devices[0], devices[1]);
        }
        ordered(stream, &mut [Use { buffer: self, writes }], || Ok(()))
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes at {:#x} on {}", self.len(), self.address(), self.device())
    }
}
