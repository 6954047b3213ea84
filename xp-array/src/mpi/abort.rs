//! Ends the whole job when one rank fails. The other ranks may be waiting for that one, and a launcher
//! need not end them: by default Slurm's `srun` does not.
//!
//! The job is aborted as the process exits, and not where the failure arises. By then the program has
//! reported its error, run its destructors, and chosen its exit code.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::{process, ptr, thread};

use mpi::ffi;
use mpi::topology::SimpleCommunicator;
use mpi::traits::Communicator;

/// The exit code of a Rust program that panics.
const PANICKED: c_int = 101;

unsafe extern "C" {
    /// As `atexit`, and the function is told the exit code.
    fn on_exit(function: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

/// Who has started MPI, and so has to finalise it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Starter {
    Xp,
    /// The program may finalise MPI in an exit handler that comes after xp's.
    Program,
}

/// The rank's process, which a forked child is not, and who has started MPI in it.
static WATCHED: OnceLock<(u32, Starter)> = OnceLock::new();

/// From now on, a failure of this process aborts the job. MPI is running, and this thread may call it.
pub(super) fn on_failure(starter: Starter) {
    if SimpleCommunicator::world().size() == 1 || WATCHED.set((process::id(), starter)).is_err() {
        return;
    }
    let (nothing, mut key) = (ptr::null_mut(), 0);
    // SAFETY: the functions have the types that are asked for, and none of them reads its pointers.
    unsafe {
        on_exit(at_exit, nothing);
        // The first thing that `MPI_Finalize` does is to delete this communicator's attributes.
        ffi::MPI_Comm_create_keyval(Some(never_copy), Some(at_finalise), &mut key, nothing);
        ffi::MPI_Comm_set_attr(ffi::RSMPI_COMM_SELF, key, nothing);
    }
}

extern "C" fn at_exit(code: c_int, _: *mut c_void) {
    let Some(&(rank_process, starter)) = WATCHED.get() else { return };
    let has_failed = code != 0 || starter == Starter::Xp;
    if rank_process == process::id() && has_failed && !mpi::is_finalized() {
        abort(if code == 0 { 1 } else { code });
    }
}

/// A panic drops rsmpi's `Universe`, which finalises MPI, and that would wait for the other ranks.
extern "C" fn at_finalise(_: ffi::MPI_Comm, _: c_int, _: *mut c_void, _: *mut c_void) -> c_int {
    if thread::panicking() {
        abort(PANICKED);
    }
    0
}

unsafe extern "C" fn never_copy(
    _: ffi::MPI_Comm,
    _: c_int,
    _: *mut c_void,
    _: *mut c_void,
    _: *mut c_void,
    is_copied: *mut c_int,
) -> c_int {
    // SAFETY: MPI passes the address of its flag.
    unsafe { is_copied.write(0) };
    0
}

fn abort(code: c_int) {
    // SAFETY: null stands for all of C's streams, which the abort would not flush. MPI is running.
    unsafe {
        libc::fflush(ptr::null_mut());
        ffi::MPI_Abort(ffi::RSMPI_COMM_WORLD, code);
    }
}
