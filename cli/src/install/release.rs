//! Versions of CUDA, as the user names them and as they are installed.

use std::fmt;
use std::str::FromStr;

/// A version as it is asked for. Without a minor version, any release of the major one will do.
#[derive(Clone, Copy)]
pub struct Version {
    pub major: u32,
    pub minor: Option<u32>,
}

/// A release of the toolkit, such as 12.9.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Release {
    pub major: u32,
    pub minor: u32,
}

impl Release {
    /// Without a minor version, it is the release that xp is tested with.
    pub fn of(major: u32, minor: Option<u32>) -> Self {
        Self { major, minor: minor.unwrap_or(if major == 12 { 9 } else { 0 }) }
    }
}

impl FromStr for Version {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers: Result<Vec<u32>, _> = text.split('.').map(str::parse).collect();
        match numbers.as_deref() {
            // NVRTC 12.1 crashes on some kernels in Rust.
            Ok([..12, ..] | [12, ..2]) => Err("xp needs CUDA 12.2 or later"),
            Ok(&[major]) => Ok(Self { major, minor: None }),
            Ok(&[major, minor]) => Ok(Self { major, minor: Some(minor) }),
            _ => Err("give a version such as 12, 13 or 12.8"),
        }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}
