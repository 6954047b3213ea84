//! A large stack, for making and printing a function's IR. The passes follow its blocks and calls by recursion. And the
//! host evaluates its constants, and may hold several copies of each, which for a large table would overflow the stack
//! of the calling thread.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use corosensei::stack::DefaultStack;

use crate::{Result, error};

/// Far more than the constants of any source within `limits::TEXT` take. Only the pages that are used cost memory.
const BYTES: usize = 256 << 20;

pub(crate) fn with_large_stack<R>(work: impl FnOnce() -> Result<R>) -> Result<R> {
    let stack = DefaultStack::new(BYTES).map_err(|why| {
        error!(OutOfMemory, "cannot reserve {} MiB of addresses for a stack: {why}", BYTES >> 20)
    })?;
    // A user's constant may panic, and a panic cannot pass from one stack to another by itself.
    let outcome = corosensei::on_stack(stack, || catch_unwind(AssertUnwindSafe(work)));
    outcome.unwrap_or_else(|panic| resume_unwind(panic))
}
