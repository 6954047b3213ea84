//! Starting and ending MPI, what it allows, and the device that a rank takes.

use std::ffi::{CStr, c_int, c_void};
use std::mem::{self, ManuallyDrop};
use std::ptr::NonNull;

use mpi::traits::Communicator;
use mpi::{Threading, ffi};
use xp_jit::{Device, Error, Result, bail, error};

use super::Comm;
use super::abort::{self, Starter};

/// Starts MPI, [selects the device](select_device), runs `work` with all ranks of the job, and
/// finalises MPI. Without `mpirun` the job has one rank.
///
/// If `work` fails or panics, MPI is not finalised, since that would wait for ranks which may be
/// waiting for this one. The whole job is aborted when this process exits, so return the error from
/// `main`. If `work` returns while other ranks make a collective call with the same [`Comm`], that
/// call is an error.
///
/// # Errors
///
/// Those of `work`, [`select_device`] and [`Comm::new`]; or if MPI has been started before.
pub fn run<R, E: From<Error>>(work: impl FnOnce(&Comm) -> Result<R, E>) -> Result<R, E> {
    // Kernels on the host have threads, which never call MPI.
    let Some((universe, _)) = mpi::initialize_with_threading(Threading::Funneled) else {
        let why = "MPI can be started only once; where it is running, use `Comm::new`";
        return Err(error!(Mpi, "{why}").into());
    };
    let universe = ManuallyDrop::new(universe);
    abort::on_failure(Starter::Xp);
    select_device(&universe.world())?;
    let world = Comm::new(&universe.world())?;
    let result = work(&world)?;
    world.leave()?;
    drop(ManuallyDrop::into_inner(universe));
    Ok(result)
}

/// Gives each rank its own GPU, as the [current](Device::current) device of all its threads. All ranks
/// of `world` call this, before they make an array.
///
/// The ranks on a node take its GPUs in turn, and open no other. They do so too if `XP_DEVICE` is
/// `cuda`; any other value holds for all of them. Without a GPU the device is `cpu`.
///
/// # Errors
///
/// If the device cannot be had, the process has settled on another already, or as for [`Comm::new`].
pub fn select_device(world: &impl Communicator) -> Result<Device> {
    join(world)?;
    Device::take_turn(world.split_shared(world.rank()).rank() as usize)
}

pub(super) fn expect_running() -> Result<()> {
    if mpi::is_finalized() {
        bail!(Mpi, "MPI has been finalised");
    }
    Ok(())
}

/// After this, the thread may call MPI until that is finalised, and a failure of the process ends the job.
pub(super) fn join(communicator: &impl Communicator) -> Result<()> {
    if !mpi::is_initialized() {
        bail!(Mpi, "MPI has not been started; use `xp::mpi::run`");
    }
    expect_running()?;
    let mut is_main = 0;
    // SAFETY: MPI is running, any thread may ask this, and the call fills in its argument.
    unsafe { ffi::MPI_Is_thread_main(&mut is_main) };
    // `Serialized` would take a lock that the rest of the program shares.
    if is_main == 0 && mpi::environment::threading_support() != Threading::Multiple {
        bail!(Mpi, "only the thread that started MPI may use it, without `Threading::Multiple`");
    } else if communicator.test_inter() {
        bail!(Argument, "the communicator joins two groups; `merge` makes one of them");
    }
    abort::on_failure(Starter::Program);
    Ok(())
}

/// Whether MPI takes a GPU's addresses. It is running.
pub(super) fn is_cuda_aware() -> Result<bool> {
    match std::env::var_os("XP_MPI_CUDA").filter(|value| !value.is_empty()) {
        None => Ok(says_it_is_cuda_aware()),
        Some(value) if value == "0" || value == "1" => Ok(value == "1"),
        Some(value) => bail!(Environment, "XP_MPI_CUDA is {value:?}; use 0 or 1"),
    }
}

fn says_it_is_cuda_aware() -> bool {
    let Some(query) = symbol(c"MPIX_Query_cuda_support") else { return false };
    // SAFETY: every MPI that has this function declares it so, and allows the call while it runs.
    let answer = unsafe { mem::transmute::<NonNull<c_void>, extern "C" fn() -> c_int>(query)() };
    // Open MPI 4 tells only how it was built. This setting turns that off, as conda-forge's does.
    let setting = symbol(c"opal_cuda_support");
    // SAFETY: it is a C `bool`, which is set while MPI starts.
    answer == 1 && setting.is_none_or(|setting| unsafe { setting.cast::<u8>().read() } != 0)
}

/// Looks for what is not part of the standard, and so cannot be linked.
fn symbol(name: &CStr) -> Option<NonNull<c_void>> {
    // SAFETY: the name ends in a NUL, and the look-up loads nothing.
    NonNull::new(unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) })
}
