//! Ranks of a group that disagree, fall silent or die.

use xp::group::{Group, Op};
use xp::mpi::Comm;
use xp::{Array, Device, ErrorKind, Graph, Result};

use crate::common::assert_shows;
use crate::counting;
use crate::groups::group;
use crate::launch::Job;

/// The scenarios whose jobs do not simply succeed.
pub fn play(name: &str) -> Option<Result<()>> {
    Some(xp::mpi::run(match name {
        "silent" => keep_silent,
        "killed" => be_killed,
        "shared" => share_a_gpu,
        _ => return None,
    }))
}

/// The error comes from the call or from its result, and then from each later call.
#[track_caller]
fn breaks(group: &Group, result: Result<Array<i32>>, words: &str) -> Result<()> {
    let errors = [
        result.and_then(|array| array.to_vec()).err(),
        group.all_gather(&counting(0, &[1])?).err(),
    ];
    for error in errors.map(|error| error.expect("the group has not broken")) {
        assert_eq!(error.kind(), ErrorKind::Mpi, "{error}");
        assert_shows(&error.to_string(), words);
    }
    Ok(())
}

#[xp::fuse]
fn positive(x: i32) -> i32 {
    assert!(x > 0);
    x
}

pub fn a_disagreement_breaks_the_group(world: &Comm) -> Result<()> {
    let rank = world.rank();
    let x = counting(0, &[2, 3])?;
    type Mistake<'a> = &'a dyn Fn(&Group) -> Result<Array<i32>>;
    let mistakes: [Mistake; 6] = [
        &|group| group.all_reduce(&x, [Op::Sum, Op::Max][rank]),
        &|group| group.all_reduce(&counting(0, [&[2, 3], &[3, 2]][rank])?, Op::Sum),
        &|group| group.all_reduce(&counting(0, &[[1, 1 << 20][rank]])?, Op::Sum),
        &|group| if rank == 0 { group.all_gather(&x) } else { group.all_to_all(&x) },
        // Rank 0 leaves out a call, so its next one would meet the one before of rank 1.
        &|group| {
            assert!(rank == 1 || group.all_to_all(&counting(0, &[3])?).is_err());
            group.all_to_all(&x)
        },
        &|group| {
            let (graph, sum) = Graph::capture(|| group.all_reduce(&x, [Op::Sum, Op::Max][rank]))?;
            graph.replay().map(|()| sum)
        },
    ];
    for mistake in mistakes {
        let group = group(world)?;
        // NCCL connects the ranks in a first call, for which the host waits. So both kinds of connection are made here.
        group.all_reduce(&group.all_to_all(&x)?, Op::Sum)?.to_vec()?;
        breaks(&group, mistake(&group), &format!("the ranks disagree: rank {rank} is in `all_"))?;
        world.barrier()?;
    }

    let (pair, mut y) = (group(world)?, counting(0, [&[2, 3], &[3, 2]][rank])?);
    let own = y.to_owned()?;
    let heard = pair.send_receive(&own, 1 - rank, &mut y, 1 - rank).map(|()| y);
    breaks(
        &pair,
        heard,
        &format!("rank {rank} is in a message, of shape {:?} of int32", own.shape()),
    )?;
    world.barrier()?;

    // Rank 0 leaves out a message, so its next one would be taken for that.
    let (pair, mut y) = (group(world)?, counting(0, &[2, 3])?);
    if rank == 0 {
        assert!(pair.send(&"sim:9".parse::<Device>()?.scope(|| counting(0, &[2, 3]))?, 1).is_err());
        pair.send(&x, 1)?;
    } else {
        breaks(&pair, pair.receive(&mut y, 0).map(|()| y), "rank 1 is in a message")?;
    }
    world.barrier()?;

    // A message that is yet to be received must not pass for a part. NCCL cannot keep the two apart, so there it is an error.
    // With these shapes all that NCCL sends has one size, so it notices nothing itself.
    let (pair, mut y) = (group(world)?, counting(0, &[0])?);
    pair.send_receive(&counting(0, &[0])?, 1 - rank, &mut y, 1 - rank)?;
    if rank == 0 {
        pair.send(&y, 1)?;
    }
    let parts = pair.all_to_all(&counting(0, &[2, 6])?);
    match (pair.uses_nccl(), rank) {
        (true, 0) => drop(parts.and_then(|parts| parts.to_vec())),
        (true, _) => breaks(&pair, parts, "rank 1 is in `all_to_all`")?,
        (false, _) => {
            assert_eq!(parts?.to_vec()?, counting(6 * rank, &[6])?.to_vec()?.repeat(2));
            (rank == 1).then(|| pair.receive(&mut y, 0)).transpose()?;
        }
    }
    world.barrier()?;

    let group = group(world)?;
    if group.uses_nccl() {
        // The host of rank 0 has not yet heard of its failed check, so that rank sends what the kernel has left.
        let sum = group.all_reduce(&positive(counting(rank, &[1])?)?, Op::Sum);
        match rank {
            0 => assert_eq!(sum.and_then(|sum| sum.to_vec()).unwrap_err().kind(), ErrorKind::Fault),
            _ => breaks(&group, sum, "a kernel of one of the ranks has failed a check")?,
        }
    }
    world.barrier()
}

/// Rank 1 stays alive and makes no call: before any call, and after one.
fn keep_silent(world: &Comm) -> Result<()> {
    for (is_warm, is_message) in [(false, false), (true, false), (true, true)] {
        let (group, mut x) = (group(world)?, counting(0, &[2])?);
        if is_warm {
            group.all_reduce(&group.all_to_all(&x)?, Op::Sum)?.to_vec()?;
        }
        if world.rank() == 0 {
            let result = if is_message {
                group.receive(&mut x, 1).map(|()| x)
            } else {
                group.all_reduce(&x, Op::Sum)
            };
            breaks(&group, result, "rank 0 has waited")?;
        }
        world.barrier()?;
    }
    Ok(())
}

pub fn a_silent_rank_is_given_up() {
    // The time also has to do for NCCL's start.
    let seconds = if xp::Device::gpu_count() > 0 { "8" } else { "1.5" };
    Job::of("silent", 2).env("XP_GROUP_TIMEOUT", seconds).succeeds();
    let said = Job::of("silent", 2).env("XP_GROUP_TIMEOUT", "soon").ends_with(1);
    assert_shows(&said, "XP_GROUP_TIMEOUT is \"soon\"; give a number of seconds above 0");
}

fn be_killed(world: &Comm) -> Result<()> {
    let (group, x) = (group(world)?, counting(0, &[2])?);
    for round in 0.. {
        group.all_reduce(&x, Op::Sum)?.to_vec()?;
        if (round, world.rank()) == (3, 1) {
            // SAFETY: this only ends the process.
            unsafe { libc::raise(libc::SIGKILL) };
        }
    }
    Ok(())
}

pub fn a_killed_rank_ends_the_job() {
    assert_shows(&Job::of("killed", 2).ends_with(128 + libc::SIGKILL), "exited on signal 9");
}

fn share_a_gpu(world: &Comm) -> Result<()> {
    let group = Group::new(world)?;
    let sum = group.all_reduce(&counting(world.rank(), &[2])?, Op::Sum)?;
    assert_eq!(
        (group.uses_nccl(), sum.device(), sum.to_vec()?),
        (false, group.device(), vec![1, 3])
    );
    Ok(())
}

pub fn ranks_that_share_a_gpu_pass_through_the_host() {
    let said = Job::of("shared", 2).env("TEST_HOST", "one").env("XP_DEVICE", "cuda:0").succeeds();
    assert_shows(&said, "a group passes its arrays through the host, since NCCL cannot be used");
}
