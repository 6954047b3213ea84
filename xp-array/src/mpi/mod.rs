//! Arrays between the ranks of an MPI job, each of which has its own GPU. It needs the feature `mpi`.
//!
//! Start at [`run`], or at [`select_device`] and [`Comm::new`] in a program that starts MPI itself. A
//! [`Group`](crate::group::Group) has calls that the host does not wait for.

mod abort;
mod collective;
mod job;
mod label;
mod link;
mod message;
mod op;
mod staging;
mod wire;

use std::cell::RefCell;
use std::fmt;

use xp_jit::{Device, Result};

/// The `mpi` crate, for making communicators and for all that is not about arrays.
pub use ::mpi as rsmpi;
pub use job::{run, select_device};
pub use xp_jit::ranks::Op;

use rsmpi::traits::Communicator;
use staging::{Reach, Staging};
use wire::Wire;

/// A group of ranks that exchange arrays, of any layout and on any device.
///
/// Each call comes after the work that is queued on its arrays, on any stream, and before later work
/// on them. It returns once this rank has done its part. A `Comm` stays on the thread that made it, and
/// keeps the buffers that its arrays pass through.
///
/// # Errors
///
/// Any call is an error within [`Graph::capture`](xp_jit::Graph::capture), or once MPI is finalised. A
/// failure within MPI itself, such as a lost connection, ends the job.
pub struct Comm {
    wire: Wire,
    is_cuda_aware: bool,
    outgoing: RefCell<Staging>,
    incoming: RefCell<Staging>,
}

impl Comm {
    /// The ranks of `communicator`, all of which make this call. It is duplicated, so the messages of
    /// the two never meet. From now on the job is aborted if this process fails before MPI is finalised.
    ///
    /// # Errors
    ///
    /// If MPI is not running or does not allow calls from this thread, `communicator` joins two
    /// groups, or `XP_MPI_CUDA` is neither 0 nor 1.
    pub fn new(communicator: &impl Communicator) -> Result<Self> {
        job::join(communicator)?;
        let (wire, is_cuda_aware) = (Wire::new(communicator), job::is_cuda_aware()?);
        Ok(Self { wire, is_cuda_aware, outgoing: RefCell::default(), incoming: RefCell::default() })
    }

    /// This process's number, from 0.
    pub fn rank(&self) -> usize {
        self.wire.rank
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.wire.size
    }

    /// Whether messages and broadcasts stay in the GPU's memory, instead of passing through the host's.
    /// MPI is asked, unless `XP_MPI_CUDA` is 0 or 1.
    pub fn is_cuda_aware(&self) -> bool {
        self.is_cuda_aware
    }

    fn reach(&self) -> Reach {
        if self.is_cuda_aware { Reach::Device } else { Reach::Host }
    }
}

/// A graph would repeat the copies, and not the communication between them.
fn refuse_captures(device: Device) -> Result<()> {
    device.stream().refuse_captures("communicating with other ranks")
}

impl fmt::Debug for Comm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Comm(rank {} of {})", self.rank(), self.size())
    }
}
