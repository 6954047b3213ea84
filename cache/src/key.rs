use std::fmt;

use sha2::{Digest, Sha256};

/// The SHA-256 of everything that a value depends on. It displays as 64 hex digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key([u8; 32]);

impl Key {
    /// Hashes a list of fields. Their boundaries count: `["ab", "c"]` is not `["a", "bc"]`.
    pub fn of(fields: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let mut hasher = Sha256::new();
        for field in fields {
            let field = field.as_ref();
            hasher.update((field.len() as u64).to_le_bytes());
            hasher.update(field);
        }
        Self(hasher.finalize().into())
    }

    /// The key that displays as `text`.
    pub(crate) fn from_spelling(text: &str) -> Option<Self> {
        let digit = |byte| b"0123456789abcdef".iter().position(|&digit| digit == byte);
        let digits: Vec<_> = text.bytes().map(digit).collect::<Option<_>>()?;
        let digits: [_; 64] = digits.try_into().ok()?;
        Some(Self(std::array::from_fn(|at| (digits[2 * at] << 4 | digits[2 * at + 1]) as u8)))
    }
}

impl AsRef<[u8]> for Key {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}
