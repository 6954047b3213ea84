use std::fmt;
use std::ptr::{self, NonNull};
use std::sync::Arc;

use parking_lot::{RwLock, RwLockReadGuard, RwLockWriteGuard};
use smallvec::SmallVec;

use super::{Device, Stream, cuda, host};
use crate::Result;

/// Initialised bytes on a device, shared by all clones. Accesses go through [`ordered`], so they
/// never race with each other or with the final free.
#[derive(Clone)]
pub(crate) struct Buffer(Arc<Shared>);

struct Shared {
    device: Device,
    address: usize,
    len: usize,
    /// On the host this is held while work runs; on a GPU, while it is being queued.
    memory: RwLock<Memory>,
}

enum Memory {
    /// Empty, or somebody else's.
    Untracked,
    Host {
        _block: host::Block,
    },
    Cuda(cuda::Block),
}

/// A buffer that some work touches.
#[derive(Clone, Copy)]
pub(crate) struct Use<'a> {
    pub buffer: &'a Buffer,
    pub writes: bool,
}

/// Runs `work`, which does or queues something on `stream`, after all earlier conflicting uses.
pub(crate) fn ordered(
    stream: &Stream,
    uses: &mut [Use],
    work: impl FnOnce() -> Result<()>,
) -> Result<()> {
    // One order for all threads rules out deadlock. A buffer's writing use sorts first.
    uses.sort_unstable_by_key(|used| (Arc::as_ptr(&used.buffer.0), !used.writes));
    let mut shared = SmallVec::<[RwLockReadGuard<_>; 8]>::new();
    let mut exclusive = SmallVec::<[RwLockWriteGuard<_>; 8]>::new();
    for same in uses.chunk_by(|a, b| Arc::ptr_eq(&a.buffer.0, &b.buffer.0)) {
        let Use { buffer, writes } = same[0];
        if stream.queue().is_none() && !writes {
            shared.push(buffer.0.memory.read());
            continue;
        }
        let mut memory = buffer.0.memory.write();
        if let (Memory::Cuda(block), Some(queue)) = (&mut *memory, stream.queue()) {
            block.prepare(queue, writes)?;
        }
        exclusive.push(memory);
    }
    work()
}

impl Buffer {
    /// `len` bytes with unspecified contents.
    pub(crate) fn new(stream: &Stream, len: usize) -> Result<Self> {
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
        Ok(Self::of(stream.device(), address, len, memory))
    }

    /// A module's variable, or memory for which the caller of [`crate::Strided::from_raw_parts`]
    /// vouches.
    pub(crate) fn foreign(device: Device, address: usize, len: usize) -> Self {
        Self::of(device, address, len, Memory::Untracked)
    }

    fn of(device: Device, address: usize, len: usize, memory: Memory) -> Self {
        Self(Arc::new(Shared { device, address, len, memory: RwLock::new(memory) }))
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

    /// Runs whichever of the two suits the device, unless the buffer is empty.
    fn access(
        &self,
        stream: &Stream,
        writes: bool,
        on_gpu: impl FnOnce(&cuda::Queue) -> Result<()>,
        on_host: impl FnOnce(*mut u8),
    ) -> Result<()> {
        assert_eq!(stream.device(), self.device());
        ordered(stream, &mut [Use { buffer: self, writes }], || match stream.queue() {
            _ if self.len() == 0 => Ok(()),
            Some(queue) => on_gpu(queue),
            None => {
                on_host(ptr::with_exposed_provenance_mut(self.address()));
                Ok(())
            }
        })
    }

    /// Zeroes the first `len` bytes.
    pub(crate) fn clear(&self, stream: &Stream, len: usize) -> Result<()> {
        assert!(len <= self.len());
        // SAFETY: both write just the buffer's own bytes, to which `access` gives sole access.
        unsafe {
            let on_gpu = |queue: &cuda::Queue| queue.clear(self.address(), len);
            self.access(stream, true, on_gpu, |memory| memory.write_bytes(0, len))
        }
    }

    /// Fills the whole buffer.
    pub(crate) fn write(&self, stream: &Stream, bytes: &[u8]) -> Result<()> {
        assert_eq!(bytes.len(), self.len());
        // SAFETY: as in `clear`.
        unsafe {
            let on_gpu = |queue: &cuda::Queue| queue.upload(self.address(), bytes);
            self.access(stream, true, on_gpu, |memory| {
                memory.copy_from(bytes.as_ptr(), bytes.len())
            })
        }
    }

    /// Copies `len` bytes from `start` on, and waits for them.
    ///
    /// # Safety
    ///
    /// `target` is valid for writing `len` bytes.
    pub(crate) unsafe fn read(
        &self,
        stream: &Stream,
        start: usize,
        target: NonNull<u8>,
        len: usize,
    ) -> Result<()> {
        assert!(start + len <= self.len());
        let target = target.as_ptr();
        // SAFETY: the source is in bounds, `access` keeps writers off it, and the caller vouches
        // for the target.
        unsafe {
            let on_gpu = |queue: &cuda::Queue| queue.download(self.address() + start, target, len);
            self.access(stream, false, on_gpu, |memory| target.copy_from(memory.add(start), len))
        }
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes at {:#x} on {}", self.len(), self.address(), self.device())
    }
}
