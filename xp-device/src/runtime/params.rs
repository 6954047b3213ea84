use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::{Result, Sites, limits};

/// The largest alignment that a struct can have.
const WIDEST: usize = 64;

/// Where one of a kernel's parameters is.
#[derive(Clone, Copy)]
pub enum ParamPlace<'a> {
    /// The parameter is in the [`Params`], from where [`Params::begin`] said.
    Packed(usize),
    /// A struct stays where the caller has it.
    Borrowed(&'a [MaybeUninit<u8>]),
}

/// The places of a kernel that takes all of the [`Params`] as one struct.
pub const WHOLE: &[ParamPlace] = &[ParamPlace::Packed(0)];

/// The bytes of kernel parameters, built field by field as C++ lays out a struct.
#[derive(Clone, Default)]
pub struct Params {
    /// Words of 16 bytes give the whole the largest alignment that a field can ask for.
    words: SmallVec<[u128; 32]>,
    len: usize,
    /// Which 8-byte fields are to hold the address of a record for failed checks. The launch fills them in.
    records: SmallVec<[u32; 4]>,
    /// The sites that such a record may name, unless they are there for good.
    pub(crate) sites: Option<Arc<Sites>>,
}

#[expect(clippy::len_without_is_empty, reason = "no caller asks that")]
impl Params {
    /// Appends a field whose alignment is its size, as that of every dtype is.
    #[inline(always)]
    pub fn push_bytes(&mut self, bytes: &[u8]) {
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
    pub fn push_words(&mut self, words: impl IntoIterator<Item = usize>) {
        for word in words {
            let at = self.len.div_ceil(8);
            self.len = 8 * at + 8;
            match self.words.get_mut(at / 2) {
                Some(pair) => bytemuck::cast_mut::<_, [usize; 2]>(pair)[at % 2] = word,
                None => self.words.push(bytemuck::cast([word, 0])),
            }
        }
    }

    /// Appends an `xp::Record*`.
    #[inline]
    pub fn push_record(&mut self) {
        self.records.push(self.len.div_ceil(8) as u32);
        self.push_words([0]);
    }

    /// Keeps the kernel's `sites` until a failed check of this launch has been read, even if the kernel is dropped
    /// before that.
    #[inline]
    pub fn keep_sites(&mut self, sites: &Arc<Sites>) {
        self.sites.get_or_insert_with(|| sites.clone());
    }

    #[inline]
    pub(crate) fn wants_record(&self) -> bool {
        !self.records.is_empty()
    }

    #[inline]
    pub(crate) fn set_record(&mut self, address: usize) {
        let words: &mut [usize] = bytemuck::cast_slice_mut(&mut self.words);
        self.records.iter().for_each(|&at| words[at as usize] = address);
    }

    /// The number of bytes so far.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Pads with zeros to a multiple of a power of two.
    #[inline]
    pub fn align(&mut self, alignment: usize) {
        self.len = (self.len + alignment - 1) & !(alignment - 1);
        while self.len > 16 * self.words.len() {
            self.words.push(0);
        }
    }

    /// Replaces the 8-byte fields from position `first` on.
    #[inline]
    pub fn replace<const N: usize>(&mut self, first: usize, words: [usize; N]) {
        bytemuck::cast_slice_mut(&mut self.words)[first..first + N].copy_from_slice(&words);
    }

    /// Begins another parameter, and returns where it starts. The one before is padded with zeros.
    #[inline]
    pub fn begin(&mut self) -> usize {
        self.len = 16 * self.words.len();
        self.words.len()
    }

    /// Checks that this struct can be passed to a kernel, once so many more 8-byte fields are in it.
    #[inline]
    pub fn check_size(&self, words_to_come: usize) -> Result<()> {
        let len = self.len.next_multiple_of(8) + 8 * words_to_come;
        limits::PARAMETER_BYTES.check("the call", len.next_multiple_of(WIDEST))
    }

    /// The address of each parameter. They are valid until this value changes or moves.
    #[inline]
    pub(crate) fn addresses(&mut self, places: &[ParamPlace]) -> SmallVec<[*const c_void; 8]> {
        // A struct may end in padding, which is read along with it.
        self.align(WIDEST);
        let address = |place: &ParamPlace| match *place {
            ParamPlace::Packed(start) => self.words[start..].as_ptr().cast(),
            ParamPlace::Borrowed(bytes) => bytes.as_ptr().cast(),
        };
        places.iter().map(address).collect()
    }
}
