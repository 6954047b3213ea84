//! The back end of `cpu` and `sim`: kernels built by the host's C++ compiler, run as a grid of
//! blocks on all cores. The two devices differ only in the schedules that they are given.

mod block;
mod device;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod division;
#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
#[path = "no_traps.rs"]
mod division;
mod event;
mod function;
mod grid;
mod math;
mod meet;
mod memory;
mod module;
mod order;
mod races;
mod shared;
mod stacks;
mod stream;
mod threads;

pub(super) use device::{CPU, Host, SIM, SIM64};
pub use races::RaceMode;

/// Gives the memory and the stacks that are kept for reuse back to the system.
fn release_memory() {
    memory::release();
    stacks::release();
}

/// Makes what launches have printed appear now, as it would on a GPU. The launches themselves were over when they
/// returned.
fn synchronize() -> crate::Result<()> {
    // SAFETY: a null argument flushes all of C's output streams.
    unsafe { libc::fflush(std::ptr::null_mut()) };
    Ok(())
}
