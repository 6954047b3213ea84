//! The back end of `cpu` and `sim`: kernels built by the host's C++ compiler, run as a grid of
//! blocks on all cores. The two devices differ only in the schedules that they are given.

mod block;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod division;
#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
#[path = "no_traps.rs"]
mod division;
pub(super) mod fork;
mod function;
mod grid;
mod meet;
mod memory;
mod module;
mod order;
mod properties;
mod shared;
mod stacks;
mod threads;

pub(crate) use function::Function;
pub(super) use memory::{Block, pool_usage};
pub(crate) use module::Module;
pub(super) use properties::properties;
pub(super) use threads::thread_count;

/// Gives the memory and the stacks that are kept for reuse back to the system.
pub(super) fn release_memory() {
    memory::release();
    stacks::release();
}

/// Launches are over when they return. What they printed appears now, as it would on a GPU.
pub(super) fn synchronize() -> crate::Result<()> {
    // SAFETY: a null argument flushes all of C's output streams.
    unsafe { libc::fflush(std::ptr::null_mut()) };
    Ok(())
}
