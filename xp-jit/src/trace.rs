//! Spans for `tracing`, which are NVTX ranges too while one of NVIDIA's profilers is attached.

use std::fmt::Display;
use std::sync::LazyLock;

use tracing::span::EnteredSpan;
use tracing::{Span, debug_span, info_span, trace_span};

use crate::compile::variable;
use crate::device::{Grid, Target};

/// A profiler names its library in this variable.
static IS_PROFILED: LazyLock<bool> = LazyLock::new(|| variable("NVTX_INJECTION64_PATH").is_some());

/// Ends both when it is dropped.
pub(crate) struct Entered {
    _span: EnteredSpan,
}

impl Entered {
    #[inline]
    fn new(span: Span, label: impl Display) -> Self {
        if *IS_PROFILED {
            nvtx::range_push!("{}", label.to_string().replace('\0', " "));
        }
        Self { _span: span.entered() }
    }
}

impl Drop for Entered {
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
    let _entered = Entered::new(info_span!(target: "xp", "range", name), name);
    work()
}

pub(crate) fn compile(subject: &str, target: Target) -> Entered {
    let span = debug_span!(target: "xp", "compile", subject, %target);
    Entered::new(span, format_args!("compile {subject}"))
}

#[inline]
pub(crate) fn launch(kernel: &str, grid: &Grid) -> Entered {
    let span =
        trace_span!(target: "xp", "launch", kernel, blocks = ?grid.blocks, threads = ?grid.threads);
    Entered::new(span, kernel)
}

#[inline]
pub(crate) fn replay() -> Entered {
    Entered::new(trace_span!(target: "xp", "replay"), "replay")
}
