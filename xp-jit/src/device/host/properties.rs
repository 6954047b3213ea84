//! The host's processor and memory, as Linux describes them.

use std::fs;

use super::{shared, thread_count};
use crate::Properties;

/// The value in the first line `key: value` of a file.
fn entry(path: &str, key: &str) -> Option<String> {
    let text = fs::read_to_string(path).ok()?;
    let mut pairs = text.lines().filter_map(|line| line.split_once(':'));
    Some(pairs.find(|pair| pair.0.trim() == key)?.1.trim().into())
}

pub(in crate::device) fn properties() -> Properties {
    let kilobytes = |key| entry("/proc/meminfo", key)?.strip_suffix(" kB")?.parse::<usize>().ok();
    Properties {
        name: entry("/proc/cpuinfo", "model name").unwrap_or(std::env::consts::ARCH.into()),
        memory_bytes: 1024 * kilobytes("MemTotal").unwrap_or(0),
        free_bytes: 1024 * kilobytes("MemAvailable").unwrap_or(0),
        processors: thread_count(),
        max_shared_bytes: shared::LIMIT,
        compute_capability: None,
        l2_bytes: None,
        cuda_version: None,
    }
}
