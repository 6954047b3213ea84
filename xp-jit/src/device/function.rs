use std::ffi::c_void;

use smallvec::SmallVec;

use super::buffer::ordered;
use super::{Device, Kind, Stream, Use, cuda, host};
use crate::Result;

/// A kernel that is loaded on a device, for the rest of the process.
#[derive(Clone, Copy)]
pub(crate) enum Function {
    Cuda(cuda::Function),
    Host(host::Function),
}

/// How many threads a launch has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Grid {
    pub blocks: u32,
    pub threads: u32,
}

/// The bytes of a C++ struct, built field by field.
#[derive(Default)]
pub(crate) struct Params {
    /// Words of 16 bytes give the struct the largest alignment that a field can ask for.
    words: SmallVec<[u128; 32]>,
    len: usize,
}

impl Params {
    /// Appends a field whose alignment is its size, as that of every dtype is.
    #[inline]
    pub(crate) fn push_bytes(&mut self, bytes: &[u8]) {
        let start = self.len.next_multiple_of(bytes.len());
        self.len = start + bytes.len();
        if self.len > 16 * self.words.len() {
            self.words.push(0);
        }
        bytemuck::cast_slice_mut(&mut self.words)[start..self.len].copy_from_slice(bytes);
    }

    /// Appends 8-byte fields: pointers, extents and strides.
    #[inline]
    pub(crate) fn push_words(&mut self, words: impl IntoIterator<Item = usize>) {
        words.into_iter().for_each(|word| self.push_bytes(&(word as u64).to_ne_bytes()));
    }
}

impl Function {
    /// Loads `binary`, which was compiled for the device's target, and finds `symbol` in it.
    pub(crate) fn load(device: Device, binary: &[u8], symbol: &str) -> Result<Self> {
        match device.0 {
            Kind::Cuda(gpu) => cuda::Function::load(gpu, binary, symbol).map(Self::Cuda),
            Kind::Cpu | Kind::Sim => host::Function::load(binary).map(Self::Host),
        }
    }

    /// Queues the kernel; on the host, runs it.
    ///
    /// # Safety
    ///
    /// The function was loaded on the stream's device, and `params` is its one parameter. It calls
    /// `xp::await_stream` first, and with this grid it touches only the buffers in `uses`.
    pub(crate) unsafe fn launch(
        self,
        stream: &Stream,
        grid: Grid,
        params: &Params,
        uses: &mut [Use],
    ) -> Result<()> {
        let params = [params.words.as_ptr().cast::<c_void>()];
        // SAFETY: the caller vouches for the kernel, and `ordered` keeps others off its buffers.
        ordered(stream, uses, || unsafe {
            match (self, stream.queue()) {
                (Self::Cuda(function), Some(queue)) => function.launch(queue, grid, &params),
                (Self::Host(function), None) => function.launch(grid, &params),
                _ => unreachable!("a function is launched on the device that loaded it"),
            }
        })
    }
}
