use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::RwLock;

use super::contents::Contents;
use super::kept::Kept;
use super::order::{Effects, ordered, ordered_with};
use super::pooled::Pooled;
use super::temporaries::Temporaries;
use super::{Device, Owner, Stream, Use, recording};
use crate::{Result, bail};

/// Initialised bytes on a device, shared by all clones. Every access is put in order with the others, so accesses
/// never race with each other or with the final free.
#[derive(Clone)]
pub struct Buffer(Arc<Shared>);

struct Shared {
    device: Device,
    address: usize,
    len: usize,
    provenance: Provenance,
    /// The lock is held while work runs on the host, and while work is being queued on a GPU.
    state: RwLock<State>,
    /// How many [`Claim`]s only read it, and how many write it.
    claims: [AtomicUsize; 2],
    /// The list of the capture that made it, if one did.
    temporaries: Option<Weak<Temporaries>>,
}

pub(crate) struct State {
    pub memory: Memory,
    pub contents: Contents,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Provenance {
    Pool,
    /// The memory is the host's, and a GPU can copy it at its own pace. Without a GPU it is ordinary memory.
    Pinned,
    Foreign,
}

pub(crate) enum Memory {
    /// Empty, or somebody else's.
    Untracked,
    Pooled(Pooled),
    Kept(Kept),
}

/// Holds a buffer for a graph or another library, which may use it at any time.
pub(crate) struct Claim {
    buffer: Buffer,
    writes: bool,
}

impl Claim {
    pub(crate) fn new(Use { buffer, writes }: Use) -> Self {
        buffer.claims(writes).fetch_add(1, Ordering::AcqRel);
        Self { buffer: buffer.clone(), writes }
    }

    pub(crate) fn as_use(&self) -> Use<'_> {
        Use { buffer: &self.buffer, writes: self.writes }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.buffer.claims(self.writes).fetch_sub(1, Ordering::AcqRel);
    }
}

#[expect(clippy::len_without_is_empty, reason = "no caller asks that")]
impl Buffer {
    /// `len` bytes with unspecified contents.
    pub fn new(stream: &Stream, len: usize) -> Result<Self> {
        let from_pool = |temporaries| Self::from_pool(stream, len, temporaries);
        if recording::is_on() {
            let buffer = recording::temporaries(stream.device())?
                .allocate(len, |list| from_pool(Some(list)))?;
            buffer.state().write().contents = Contents::AWAITS_REPLAY;
            return Ok(buffer);
        }
        match stream.queue().filter(|queue| queue.is_capturing()) {
            Some(queue) => {
                queue.foreign_graph()?.temporaries.allocate(len, |list| from_pool(Some(list)))
            }
            None => from_pool(None),
        }
    }

    #[inline]
    fn from_pool(stream: &Stream, len: usize, list: Option<Weak<Temporaries>>) -> Result<Self> {
        let (address, memory) = match len {
            0 => (0, Memory::Untracked),
            _ => {
                let pooled = stream.backend().allocate(len)?;
                (pooled.address(), Memory::Pooled(pooled))
            }
        };
        Ok(Self::of(stream.device(), address, len, Provenance::Pool, memory, list))
    }

    /// `len` bytes on `cpu` that `partner` can copy while the host goes on. They are not initialised
    /// until the caller has cleared them.
    pub(crate) fn pinned(partner: Device, len: usize) -> Result<Self> {
        let (address, owner) =
            if len == 0 { (0, Owner::new(())) } else { partner.backend().pinned(len)? };
        let memory = Memory::Kept(Kept::new(owner, None));
        Ok(Self::of(Device::cpu(), address, len, Provenance::Pinned, memory, None))
    }

    /// `len` bytes from outside the pool, which other processes can map. Returns `None` where the pool's memory
    /// will do: on the host, and for no bytes at all.
    pub fn unpooled(device: Device, len: usize) -> Result<Option<Self>> {
        let memory = if len == 0 { None } else { device.backend().unpooled(len)? };
        // SAFETY: the owner holds that many bytes on the device, and nothing else knows of them.
        Ok(memory
            .map(|(address, owner)| unsafe { Self::foreign(device, address, len, Some(owner)) }))
    }

    /// Memory that is not xp's own, such as another library's or a module's variable. With an `owner` its uses
    /// are put in order, from the current stream's work on, and the owner is dropped once they have run.
    ///
    /// # Safety
    ///
    /// The bytes are initialised and valid on `device`: while `owner` lives, or without an owner until all work on
    /// the buffer has run and every graph with such work is gone. The caller orders that work against every
    /// access that does not go through this buffer.
    pub unsafe fn foreign(
        device: Device,
        address: usize,
        len: usize,
        owner: Option<Owner>,
    ) -> Self {
        let kept = |owner| Memory::Kept(Kept::new(owner, device.stream().queue()));
        Self::of(
            device,
            address,
            len,
            Provenance::Foreign,
            owner.map_or(Memory::Untracked, kept),
            None,
        )
    }

    #[inline]
    fn of(
        device: Device,
        address: usize,
        len: usize,
        provenance: Provenance,
        memory: Memory,
        temporaries: Option<Weak<Temporaries>>,
    ) -> Self {
        let contents =
            if provenance == Provenance::Pool { Contents::default() } else { Contents::FILLED };
        let (state, claims) = (RwLock::new(State { memory, contents }), Default::default());
        Self(Arc::new(Shared { device, address, len, provenance, state, claims, temporaries }))
    }

    #[inline]
    pub(crate) fn state(&self) -> &RwLock<State> {
        &self.0.state
    }

    /// The device that holds the bytes.
    #[inline]
    pub fn device(&self) -> Device {
        self.0.device
    }

    /// The address of the first byte, on the device.
    #[inline]
    pub fn address(&self) -> usize {
        self.0.address
    }

    /// The number of bytes.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Whether the bytes are the host's, and a GPU can copy them while the host goes on.
    #[inline]
    pub fn is_pinned(&self) -> bool {
        self.0.provenance == Provenance::Pinned
    }

    /// A number that all clones of the buffer share, and no other living buffer has.
    #[inline]
    pub(crate) fn id(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    /// Whether the buffer is the pool's memory, and has no clone.
    #[inline]
    pub fn is_sole(&self) -> bool {
        self.0.provenance == Provenance::Pool && Arc::strong_count(&self.0) == 1
    }

    /// Makes the buffer a new array, however many steps have written it: if one fails, it stays unreadable.
    pub fn renew(&self) {
        self.state().write().contents.renew();
    }

    /// Marks the buffer as scratch memory: a failure of one launch that uses it does not spoil the results of the
    /// next.
    pub fn use_as_scratch(&self) {
        self.state().write().contents = Contents::SCRATCH;
    }

    fn claims(&self, writes: bool) -> &AtomicUsize {
        &self.0.claims[usize::from(writes)]
    }

    /// Runs `work` on the host once all queued work on the buffer is done, unless a graph or another library holds
    /// the buffer for a use that conflicts.
    pub fn when_idle(&self, writes: bool, work: impl FnOnce() -> Result<()>) -> Result<()> {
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
    pub(crate) fn lend(&self, stream: &Stream, writes: bool) -> Result<()> {
        recording::refuse("handing an array to another library")?;
        let devices = [self.device(), stream.device()];
        let are_hosts = devices.iter().all(|device| device.ordinal().is_none());
        if devices[0] != devices[1] && !are_hosts && !self.is_pinned() {
            bail!(Device, "the array is on {} and the stream on {}", devices[0], devices[1]);
        }
        self.share_with_peers();
        let is_in_doubt = || self.state().write().contents.is_in_doubt();
        if stream.queue().is_some_and(|queue| is_in_doubt() && !queue.is_capturing()) {
            let effects = Effects { is_awaited: true, ..Effects::default() };
            ordered_with(stream, &mut [Use { buffer: self, writes: false }], effects, || {
                stream.backend().wait()
            })?;
        }
        self.note_use(stream, writes)
    }

    /// Makes `stream` wait for the uses that conflict, and counts it as a user: the next use on another
    /// stream, and the free, wait for all that it has by then.
    pub(crate) fn note_use(&self, stream: &Stream, writes: bool) -> Result<()> {
        ordered(stream, &mut [Use { buffer: self, writes }], || Ok(()))
    }

    /// Lets other GPUs reach the buffer, before its address leaves xp.
    pub fn share_with_peers(&self) {
        if self.0.provenance == Provenance::Pool {
            self.device().backend().share_with_peers();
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
