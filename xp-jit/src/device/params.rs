use std::mem::MaybeUninit;
use std::ptr;

use smallvec::SmallVec;

use crate::{Result, limits};

/// The most that a struct can be aligned to.
const WIDEST: usize = 64;

/// The bytes of one parameter, and maybe more after them.
pub(crate) type Param<'a> = &'a [MaybeUninit<u8>];

/// The bytes of kernel parameters, built field by field as C++ lays out a struct.
#[derive(Clone, Default)]
pub(crate) struct Params {
    /// Words of 16 bytes give the whole the largest alignment that a field can ask for.
    words: SmallVec<[u128; 32]>,
    len: usize,
}

impl Params {
    /// Appends a field whose alignment is its size, as that of every dtype is.
    #[inline(always)]
    pub(crate) fn push_bytes(&mut self, bytes: &[u8]) {
        // The size is a power of two.
        let start = (self.len + bytes.len() - 1) & !(bytes.len() - 1);
        self.len = start + bytes.len();
        if self.len > 16 * self.words.len() {
            self.words.push(0);
        }
        bytemuck::cast_slice_mut(&mut self.words)[start..self.len].copy_from_slice(bytes);
    }

    /// Appends 8-byte fields: pointers, extents and strides.
    #[inline]
    pub(crate) fn push_words(&mut self, words: impl IntoIterator<Item = usize>) {
        for word in words {
            let at = self.len.div_ceil(8);
            self.len = 8 * at + 8;
            match self.words.get_mut(at / 2) {
                Some(pair) => bytemuck::cast_mut::<_, [usize; 2]>(pair)[at % 2] = word,
                None => self.words.push(bytemuck::cast([word, 0])),
            }
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// Pads with zeros to a multiple of a power of two.
    #[inline]
    pub(crate) fn align(&mut self, alignment: usize) {
        self.len = (self.len + alignment - 1) & !(alignment - 1);
        while self.len > 16 * self.words.len() {
            self.words.push(0);
        }
    }

    /// Replaces the first 8-byte fields.
    #[inline]
    pub(crate) fn begin_with<const N: usize>(&mut self, words: [usize; N]) {
        bytemuck::cast_slice_mut(&mut self.words)[..N].copy_from_slice(&words);
    }

    /// Begins another parameter, and returns where it starts. The one before is padded with zeros.
    #[inline]
    pub(crate) fn begin(&mut self) -> usize {
        self.len = 16 * self.words.len();
        self.words.len()
    }

    /// Checks that this struct can be passed to a kernel, once so many more 8-byte fields are in it.
    #[inline]
    pub(crate) fn check_size(&self, words_to_come: usize) -> Result<()> {
        let len = self.len.next_multiple_of(8) + 8 * words_to_come;
        limits::PARAMETER_BYTES.check("the call", len.next_multiple_of(WIDEST))
    }

    /// A single struct. That may end in padding, which is read along with it.
    #[inline]
    pub(crate) fn whole(&mut self) -> Param<'_> {
        self.align(WIDEST);
        self.at(0)
    }

    /// The parameter that starts at `start`.
    #[inline]
    pub(crate) fn at(&self, start: usize) -> Param<'_> {
        let bytes: &[u8] = bytemuck::cast_slice(&self.words[start..]);
        // SAFETY: any byte is a `MaybeUninit<u8>`, and these are only read.
        unsafe { &*(ptr::from_ref(bytes) as *const [MaybeUninit<u8>]) }
    }
}
