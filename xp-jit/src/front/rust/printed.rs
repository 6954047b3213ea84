//! Reads the values of a message back from the bytes that a kernel has sent (include/xp/rust/messages.cuh).

use crate::{Complex, Storable, bf16, f8e4m3, f8e5m2, f16};

/// The values of a message.
pub struct Reader<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Reader<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0 }
    }

    /// The next value, which begins a word.
    pub fn next<T>(&mut self, read: fn(&mut Self) -> T) -> T {
        self.at = self.at.next_multiple_of(8);
        read(self)
    }

    /// The next bytes, as they are.
    pub fn take<T: Storable>(&mut self) -> T {
        let bytes = &self.bytes[self.at..][..size_of::<T>()];
        self.at += bytes.len();
        let mut bytes = bytes.to_vec();
        // SAFETY: they are the bytes of one `T`, and any are a value once its bools are normalised.
        unsafe {
            crate::storable::normalise_bools(T::DTYPE, bytes.as_mut_ptr(), 1);
            bytes.as_ptr().cast::<T>().read_unaligned()
        }
    }
}

/// A type that can be among the values of a message.
#[diagnostic::on_unimplemented(
    message = "device code cannot print `{Self}`",
    note = "print numbers, arrays of them, and structs with `#[derive(xp::Storable)]`"
)]
pub trait Printed {
    /// The type without any references around it.
    type Read: 'static;

    /// Takes one value from the message.
    fn read(reader: &mut Reader) -> Self::Read;
}

macro_rules! printed {
    ($($ty:ty $(as $sent:ty)?),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Printed for $ty {
            type Read = Self;

            fn read(reader: &mut Reader) -> Self {
                reader.take$(::<$sent>)?() $(as $sent as Self)?
            }
        }
    )*};
}

printed!(bool, i8, i16, i32, i64, u8, u16, u32, u64, isize as i64, usize as u64);
printed!(f8e4m3, f8e5m2, f16, bf16, f32, f64, Complex<f32>, Complex<f64>);

#[diagnostic::do_not_recommend]
impl<T: Printed<Read = T> + 'static, const N: usize> Printed for [T; N] {
    type Read = Self;

    fn read(reader: &mut Reader) -> Self {
        std::array::from_fn(|_| T::read(reader))
    }
}

macro_rules! references {
    ($($reference:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Printed> Printed for $reference {
            type Read = T::Read;

            fn read(reader: &mut Reader) -> T::Read {
                T::read(reader)
            }
        }
    )*};
}

references!(&T, &mut T);
