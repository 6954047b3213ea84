//! Collective calls between several GPUs, which are queued in a stream as kernels are.
//!
//! Start at [`Group`].

mod calls;
mod id;
mod reduction;

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::{fmt, panic, thread};

use xp_jit::ranks::{Breakdown, Link, OnDrop, nccl};
use xp_jit::{Device, Error, Result, bail, error};

#[cfg(feature = "mpi")]
pub(crate) use calls::expect_writable;
pub use id::GroupId;
pub use xp_jit::ranks::Op;

/// One rank's place in a group whose ranks exchange arrays. NCCL carries them between NVIDIA's GPUs, and MPI elsewhere.
///
/// Each call is work on the current stream of the group's [device](Self::device). Over NCCL the host does not wait for it. It
/// can be [captured](xp_jit::Graph::capture). All ranks make the same collective calls, in the same order.
///
/// # Errors
///
/// If the ranks disagree in a call, or one dies or keeps the others waiting for five minutes, the group is broken for good.
/// The results of its unfinished calls are then errors to read, as is whatever is made of them, and so is each later call.
/// `XP_GROUP_TIMEOUT` gives that time in seconds.
pub struct Group {
    link: Arc<dyn Link>,
    rank: usize,
    size: usize,
    device: Device,
    /// How many of this rank's collective calls have returned an error.
    refusals: AtomicU64,
}

impl Group {
    /// The link's own device is `device`, or else `cpu`, through which the arrays then pass.
    pub(crate) fn over(link: Arc<dyn Link>, rank: usize, size: usize, device: Device) -> Self {
        Self { link, rank, size, device, refusals: AtomicU64::new(0) }
    }

    /// Joins the group that has this id, on the [current](Device::current) device, and waits for the other ranks. Each
    /// has a GPU of its own, and a different `rank` below `size`.
    ///
    /// # Errors
    ///
    /// If the device is not one of NVIDIA's GPUs, NCCL is missing or fails, or the others do not come in time.
    pub fn join(id: &GroupId, rank: usize, size: usize) -> Result<Self> {
        if rank >= size || i32::try_from(size).is_err() {
            bail!(
                Argument,
                "there is no rank {rank} in a group of {size}; a group has 1 to 2^31 - 1 ranks, numbered from 0"
            );
        }
        let device = Device::current()?;
        Ok(Self::over(nccl::join(device, id.0, rank, size)?, rank, size, device))
    }

    /// Makes a group of these GPUs, and runs `work` for each on a thread of its own, with that GPU as its current device.
    /// It waits for the GPUs, and gives each rank's result.
    ///
    /// # Errors
    ///
    /// The first of `work`, which also breaks the group; if a GPU is named twice; or as for [`join`](Self::join).
    pub fn on_each<R: Send>(
        devices: &[Device],
        work: impl Fn(&Self) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        for (at, &device) in devices.iter().enumerate() {
            nccl::expect_usable(device)?;
            if devices[..at].contains(&device) {
                bail!(Argument, "{device} is named twice, but each rank needs a GPU of its own");
            }
        }
        if devices.is_empty() {
            bail!(Argument, "a group needs at least one GPU");
        }
        let (id, team) = (GroupId::new()?, Team::default());
        let play = |rank: usize| {
            let group =
                Self::join(&id, rank, devices.len()).inspect_err(|why| team.fail(why.clone()))?;
            // Within one process, NCCL may reach into another rank's arrays.
            group.link.scratch().share_with_peers();
            team.enrol(&group);
            let _on_panic = OnDrop(|| {
                if thread::panicking() {
                    team.fail(error!(Mpi, "rank {rank} has panicked"));
                }
            });
            let outcome =
                work(&group).and_then(|result| group.device.synchronize().map(|()| result));
            outcome.inspect_err(|why| team.fail(why.clone()))
        };
        let outcomes: Vec<_> = thread::scope(|scope| {
            let start = |(rank, &device): (usize, &Device)| {
                scope.spawn(move || device.scope(|| play(rank)))
            };
            let threads: Vec<_> = devices.iter().enumerate().map(start).collect();
            threads
                .into_iter()
                .map(|one| one.join().unwrap_or_else(|payload| panic::resume_unwind(payload)))
                .collect()
        });
        team.failure.into_inner().map_or_else(|| outcomes.into_iter().collect(), Err)
    }

    /// This rank's number, from 0.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The device that this rank's arrays are on.
    pub fn device(&self) -> Device {
        self.device
    }

    /// Whether NCCL carries the calls. Otherwise MPI does, and the host waits for each.
    pub fn uses_nccl(&self) -> bool {
        nccl::serves(self.link.scratch().device())
    }
}

/// The ranks of one process. A failure of one breaks the links of all, so that none waits for it.
#[derive(Default)]
struct Team {
    links: Mutex<Vec<Arc<dyn Breakdown>>>,
    failure: OnceLock<Error>,
}

impl Team {
    fn enrol(&self, group: &Group) {
        self.links.lock().unwrap_or_else(PoisonError::into_inner).extend(group.link.breakdown());
        self.failure.get().cloned().into_iter().for_each(|why| self.fail(why));
    }

    fn fail(&self, why: Error) {
        let first = self.failure.get_or_init(|| why);
        for link in self.links.lock().unwrap_or_else(PoisonError::into_inner).iter() {
            link.fail(first.clone());
        }
    }
}

impl fmt::Debug for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Group(rank {} of {}, on {})", self.rank, self.size, self.device)
    }
}
