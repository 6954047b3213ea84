//! Collective calls between several GPUs, which are queued in a stream as kernels are.
//!
//! Start at [`Group`].

mod calls;
mod id;
mod reduction;
mod team;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::{fmt, panic, thread};

use xp_jit::ranks::{Link, OnDrop, nccl};
use xp_jit::{Device, Result, bail, error};

use self::team::Team;
#[cfg(feature = "mpi")]
pub(crate) use calls::{expect_rank, expect_writable, refuse_waiting_for_itself};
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
    /// The same for its messages to each rank, and for those from that rank.
    refused_messages: Vec<[AtomicU64; 2]>,
    /// The other ranks, if they are threads of this process.
    team: Option<Arc<Team>>,
}

impl Group {
    /// The link's own device is `device`, or else `cpu`, through which the arrays then pass.
    pub(crate) fn over(link: Arc<dyn Link>, rank: usize, size: usize, device: Device) -> Self {
        let refused_messages = (0..size).map(|_| Default::default()).collect();
        Self { link, rank, size, device, refusals: AtomicU64::new(0), refused_messages, team: None }
    }

    /// Joins the group that has this id, on the [current](Device::current) device, and waits for the other ranks. Each
    /// has chosen a GPU of its own, and a different `rank` below `size`.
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
        let (id, team) = (GroupId::new()?, Arc::new(Team::default()));
        let play = |rank: usize| {
            let mut group = Self::join(&id, rank, devices.len()).map_err(|why| team.fail(why))?;
            group.team = Some(team.clone());
            // Within one process, NCCL may reach into another rank's arrays.
            group.link.scratch().share_with_peers();
            team.enrol(group.link.breakdown());
            let _on_panic = OnDrop(|| {
                if thread::panicking() {
                    team.fail(error!(Mpi, "rank {rank} has panicked"));
                }
            });
            let outcome =
                work(&group).and_then(|result| group.device.synchronize().map(|()| result));
            outcome.map_err(|why| team.fail(why))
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
        team.failure().map_or_else(|| outcomes.into_iter().collect(), Err)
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

impl fmt::Debug for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Group(rank {} of {}, on {})", self.rank, self.size, self.device)
    }
}
