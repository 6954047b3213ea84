//! Spans for `tracing`, which are NVTX ranges too while one of NVIDIA's profilers is attached.

use std::fmt::Display;
use std::sync::LazyLock;

use tracing::span::EnteredSpan;
use tracing::{Span, info_span, trace_span};

use crate::Grid;
use crate::environment::variable;

/// A profiler names its library in this variable.
static IS_PROFILED: LazyLock<bool> = LazyLock::new(|| variable("NVTX_INJECTION64_PATH").is_some());

/// A span and its NVTX range, which both end when this is dropped.
pub struct Traced {
    _span: EnteredSpan,
}

impl Traced {
    /// Enters the span, and a range with this label.
    #[inline]
    pub fn new(span: Span, label: impl Display) -> Self {
        if *IS_PROFILED {
            nvtx::range_push!("{}", label.to_string().replace('\0', " "));
        }
        Self { _span: span.entered() }
    }
}

impl Drop for Traced {
    #[inline]
    fn drop(&mut self) {
        if *IS_PROFILED {
            nvtx::range_pop!();
        }
    }
}

/// Runs `work` in an NVTX range with this name, which Nsight Systems shows above the kernels that it
/// launches, and in a `tracing` span `range`.
pub fn range<R>(name: &str, work: impl FnOnce() -> R) -> R {
    let _entered = Traced::new(info_span!(target: "xp", "range", name), name);
    work()
}

#[inline]
pub(super) fn launch(kernel: &str, grid: &Grid) -> Traced {
    let span =
        trace_span!(target: "xp", "launch", kernel, blocks = ?grid.blocks, threads = ?grid.threads);
    Traced::new(span, kernel)
}

#[inline]
pub(super) fn replay() -> Traced {
    Traced::new(trace_span!(target: "xp", "replay"), "replay")
}
