//! Makes text of the numbers that a kernel sends (include/xp/rust/report.cuh): first the line and
//! the reason, then values.

use xp_device::Payload;

use crate::{Complex, Storable, bf16, f16};

/// A place that can send some.
pub(super) enum Site {
    /// All checks that Rust makes by itself in one function.
    Checks { file: &'static str },
    /// A panic in this file, or else something to print.
    Message { file: Option<&'static str>, format: Box<dyn Fn(&mut Reader) -> String + Send + Sync> },
}

/// In the order of `rs::Reason`. Letters in braces stand for the values.
const REASONS: [&str; 12] = [
    "",
    "index {a} is out of range for length {b}",
    "index {a} is out of range for length {b} along axis {c}",
    "{a}..{b} is no range within length {c}",
    "the divisor is zero",
    "the quotient overflows",
    "`unwrap` was called on `None`",
    "`clamp` needs a minimum that is at most its maximum",
    "the step is zero",
    "the logarithm needs a positive integer",
    "the square root needs an integer that is not negative",
    "a slice of length {a} cannot be copied into one of length {b}",
];

impl Site {
    pub(super) fn prints(&self) -> bool {
        matches!(self, Self::Message { file: None, .. })
    }

    pub(super) fn describe(&self, kernel: &str, payload: &Payload) -> String {
        let (line, reason) = (payload[0] as u32, (payload[0] >> 32) as usize);
        let (file, text) = match self {
            Self::Checks { file } => {
                let values = ["{a}", "{b}", "{c}"].into_iter().zip(&payload[1..]);
                let text = REASONS.get(reason).copied().unwrap_or_default().to_owned();
                (Some(*file), values.fold(text, |text, (at, n)| text.replace(at, &n.to_string())))
            }
            Self::Message { file, format } => {
                (*file, format(&mut Reader { bytes: bytemuck::cast_slice(&payload[1..]), at: 0 }))
            }
        };
        match file {
            // The mistake is then in the arguments of an array operation, not on that line.
            Some(file) if is_in_xp_array(file) => format!("kernel `{kernel}`: {text}"),
            Some(file) => format!("kernel `{kernel}`: {text}, at {file}:{line}"),
            None => text,
        }
    }
}

/// A file is named from its crate's folder on, whose name has a version if it is from a registry.
fn is_in_xp_array(file: &str) -> bool {
    let is_version = |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit());
    file.starts_with("xp-array/") || file.strip_prefix("xp-array-").is_some_and(is_version)
}

/// The values of a message.
pub struct Reader<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl Reader<'_> {
    /// Each begins a word.
    pub fn next<T>(&mut self, read: fn(&mut Self) -> T) -> T {
        self.at = self.at.next_multiple_of(8);
        read(self)
    }

    /// The next bytes, as they are.
    pub fn take<T: Storable>(&mut self) -> T {
        let bytes = &self.bytes[self.at..][..size_of::<T>()];
        self.at += bytes.len();
        let bytes = if T::DTYPE == crate::DType::Bool { &[u8::from(bytes[0] != 0)] } else { bytes };
        // SAFETY: there are enough bytes, and any are a value of a `Storable` type but a bool's.
        unsafe { bytes.as_ptr().cast::<T>().read_unaligned() }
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

    /// Takes one.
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
printed!(f16, bf16, f32, f64, Complex<f32>, Complex<f64>);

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

#[test]
fn a_crate_with_a_similar_name_is_not_xp_array() {
    assert!(is_in_xp_array("xp-array/src/index.rs"));
    assert!(is_in_xp_array("xp-array-0.1.0/src/index.rs"));
    assert!(!is_in_xp_array("xp-array-tools/src/index.rs"));
    assert!(!is_in_xp_array("xp-arrays/src/index.rs"));
}
