//! The id by which processes find each other without MPI.

use std::fmt;
use std::str::FromStr;

use xp_jit::ranks::nccl::{self, ID_BYTES};
use xp_jit::{Error, Result, error};

/// What the ranks of one group [join](super::Group::join) with. One process makes it and passes it to the others, as the text
/// that it displays as and parses from. It serves one group.
#[derive(Clone, PartialEq, Eq)]
pub struct GroupId(pub(crate) [u8; ID_BYTES]);

impl GroupId {
    /// A new id. It holds an address at which this process listens until all ranks have joined.
    ///
    /// # Errors
    ///
    /// If NCCL is missing, or finds no network.
    pub fn new() -> Result<Self> {
        nccl::new_id().map(Self)
    }
}

impl fmt::Display for GroupId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

impl fmt::Debug for GroupId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GroupId({self})")
    }
}

/// White space around the text is ignored, so it may come from a file.
impl FromStr for GroupId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let digits: Option<Vec<_>> = text.trim().chars().map(|digit| digit.to_digit(16)).collect();
        let digits = digits.filter(|digits| digits.len() == 2 * ID_BYTES).ok_or_else(|| {
            error!(
                Argument,
                "the text is not a group's id, which is {} hexadecimal digits",
                2 * ID_BYTES
            )
        })?;
        Ok(Self(std::array::from_fn(|at| (16 * digits[2 * at] + digits[2 * at + 1]) as u8)))
    }
}
