//! What ranks tell each other of a call, before any element moves.

use std::fmt::{self, Write};

use xp_jit::{ErrorKind, Strided};

/// The most bytes that one has. Only the end of a struct's name or of an error can be cut off.
pub(super) const LONGEST: usize = 1024;

/// Lines of text: the call, and for an array its size in bytes, its shape and its dtype. Ranks whose
/// labels are equal can go ahead.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Label(String);

impl Label {
    pub(super) fn new(call: fmt::Arguments, array: Option<&Strided>) -> Self {
        let mut text = String::with_capacity(96);
        let _ = text.write_fmt(call);
        if let Some(array) = array {
            let (layout, dtype) = (array.layout(), array.dtype());
            let _ = write!(text, "\n{}\n{:?}\n{dtype}", byte_len(array), layout.shape());
        }
        while text.len() > LONGEST {
            text.pop();
        }
        Self(text)
    }

    /// From a buffer that has zeros after it.
    pub(super) fn read(buffer: &[u8]) -> Self {
        let len = buffer.iter().position(|&byte| byte == 0).unwrap_or(buffer.len());
        Self(String::from_utf8_lossy(&buffer[..len]).into())
    }

    pub(super) fn text(&self) -> &str {
        &self.0
    }

    fn lines(&self) -> [&str; 4] {
        let mut lines = self.0.split('\n');
        [(); 4].map(|()| lines.next().unwrap_or_default())
    }

    pub(super) fn call(&self) -> &str {
        self.lines()[0]
    }

    /// The size of the array.
    pub(super) fn byte_len(&self) -> usize {
        self.lines()[1].parse().unwrap_or(0)
    }

    pub(super) fn array(&self) -> String {
        let [_, _, shape, dtype] = self.lines();
        format!("shape {shape} of {dtype}")
    }

    /// The kind of error that it is for the two to differ.
    pub(super) fn difference(&self, other: &Self) -> ErrorKind {
        let ([call, _, shape, dtype], other) = (self.lines(), other.lines());
        if call != other[0] {
            ErrorKind::Argument
        } else if dtype == other[3] && shape != other[2] {
            ErrorKind::Shape
        } else {
            ErrorKind::DType
        }
    }
}

/// A shape may be far larger than memory, since a view can repeat its elements.
pub(super) fn byte_len(array: &Strided) -> usize {
    array.layout().len().saturating_mul(array.dtype().size())
}
