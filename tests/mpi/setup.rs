//! Starting and ending a job, and the device that a rank takes.

use std::mem::ManuallyDrop;
use std::thread;

use xp::ErrorKind::Mpi;
use xp::mpi::rsmpi::environment::Universe;
use xp::mpi::rsmpi::topology::{Color, SimpleCommunicator};
use xp::mpi::rsmpi::traits::{Communicator, Destination, Source};
use xp::mpi::{Comm, Op, rsmpi};
use xp::{Device, Result};

use crate::common::assert_shows;
use crate::launch::Job;
use crate::{counting, refused};

/// The scenarios that start MPI themselves.
pub fn play(name: &str) -> Option<Result<()>> {
    Some(match name {
        "own" => own_communicators(),
        "error" => xp::mpi::run(|world| wait_for_rank_1(world, || counting(0, &[2])?.item())),
        "panic" => xp::mpi::run(|world| wait_for_rank_1(world, || panic!("rank 1 gives up"))),
        "exit" => xp::mpi::run(|world| {
            wait_for_rank_1(world, || {
                eprintln!("rank 1 exits");
                std::process::exit(7)
            })
        }),
        "ignored error" => {
            let outcome = play("error")?;
            println!("main ignores {outcome:?}");
            Ok(())
        }
        "own error" => start_alone(|| counting(0, &[2])?.item(), ManuallyDrop::new),
        "own panic" => start_alone(|| panic!("rank 1 gives up"), |universe| universe),
        "skip" => xp::mpi::run(skip_a_collective_call),
        "device" => xp::mpi::run(tell_device),
        _ => return None,
    })
}

fn own_communicators() -> Result<()> {
    let world = SimpleCommunicator::world();
    refused(Comm::new(&world), Mpi, "MPI has not been started; use `xp::mpi::run`");
    let (universe, _) = rsmpi::initialize_with_threading(rsmpi::Threading::Funneled).unwrap();
    // Finalising would hang after a failed assertion.
    let universe = ManuallyDrop::new(universe);
    let again = xp::mpi::run(|_| Ok(()));
    refused(again, Mpi, "MPI can be started only once; where it is running, use `Comm::new`");
    let elsewhere = thread::spawn(|| Comm::new(&SimpleCommunicator::world()).map(drop));
    let message = "only the thread that started MPI may use it, without `Threading::Multiple`";
    refused(elsewhere.join().unwrap(), Mpi, message);

    assert_eq!(xp::mpi::select_device(&world)?, Device::current()?);
    let rank = world.rank() as usize;
    let theirs = world.split_by_color(Color::with_value(world.rank() % 2)).unwrap();
    let pair = Comm::new(&theirs)?;
    assert_eq!((pair.rank(), pair.size()), (rank / 2, 2));
    let (x, mut y) = (counting(rank, &[])?, counting(0, &[])?);
    assert_eq!(pair.all_reduce(&x, Op::Sum)?.item()?, [2, 4][rank % 2]);

    // A message of the program's own, with the same tag, is not taken for an array.
    let peer = 1 - pair.rank();
    theirs.process_at_rank(peer as i32).send_with_tag(&77u8, 0);
    pair.send_receive(&x, peer, &mut y, peer, 0)?;
    assert_eq!((y.item()?, theirs.any_process().receive::<u8>().0), (rank as i32 ^ 2, 77));

    drop(theirs);
    drop(ManuallyDrop::into_inner(universe));
    refused(pair.barrier(), Mpi, "MPI has been finalised");
    refused(pair.send(&x, peer, 0), Mpi, "MPI has been finalised");
    refused(Comm::new(&world), Mpi, "MPI has been finalised");
    Ok(())
}

pub fn a_program_can_bring_its_own_communicators() {
    Job::of("own", 4).succeeds();
}

fn wait_for_rank_1(world: &Comm, fail: impl FnOnce() -> Result<i32>) -> Result<()> {
    if world.rank() == 1 {
        fail()?;
    }
    world.barrier()
}

/// Starts MPI without `run`, and holds the universe in what `hold` makes of it.
fn start_alone<U>(fail: impl FnOnce() -> Result<i32>, hold: fn(Universe) -> U) -> Result<()> {
    let _universe = hold(rsmpi::initialize().unwrap());
    wait_for_rank_1(&Comm::new(&SimpleCommunicator::world())?, fail)
}

pub fn a_rank_that_fails_ends_the_job() {
    let (error, panic) = ("`item` needs exactly one element", "rank 1 gives up");
    for (scenario, code, message) in [
        ("error", 1, error),
        ("panic", 101, panic),
        ("exit", 7, "rank 1 exits"),
        ("ignored error", 1, error),
        ("own error", 1, error),
        ("own panic", 101, panic),
    ] {
        // With these settings `mpirun` leaves the other ranks alone, as `srun` does.
        let job = Job::of(scenario, 2)
            .env("OMPI_MCA_orte_abort_on_non_zero_status", "0")
            .env("OMPI_MCA_orte_allowed_exit_without_sync", "1");
        assert_shows(&job.ends_with(code), message);
    }
}

fn skip_a_collective_call(world: &Comm) -> Result<()> {
    if world.rank() != 1 {
        let message = "`barrier`: rank 1 has finished its work without this call";
        refused(world.barrier(), Mpi, message);
        refused(world.barrier(), Mpi, message);
    }
    Ok(())
}

pub fn a_rank_that_has_finished_is_not_waited_for() {
    Job::of("skip", 3).succeeds();
}

fn tell_device(world: &Comm) -> Result<()> {
    let device = Device::current()?;
    assert_eq!(thread::spawn(Device::current).join().unwrap()?, device);
    println!("rank {} is on {device}.", world.rank());
    Ok(())
}

pub fn the_environment_is_respected() {
    let (gpus, job) = (Device::gpu_count(), |name| Job::of("device", 2).env("XP_DEVICE", name));
    let in_turn =
        [0, 1].map(|rank| if gpus > 0 { format!("cuda:{}", rank % gpus) } else { "cpu".into() });
    let mut cases = vec![("", in_turn.clone()), ("sim:3", ["sim:3"; 2].map(String::from))];
    if gpus > 0 {
        cases.extend([("cuda", in_turn), ("cuda:0", ["cuda:0"; 2].map(String::from))]);
    } else {
        assert_shows(&job("cuda").ends_with(1), "XP_DEVICE: cuda:0 is unavailable");
    }
    for (name, devices) in cases {
        let said = job(name).succeeds();
        for (rank, device) in devices.iter().enumerate() {
            assert_shows(&said, &format!("rank {rank} is on {device}."));
        }
    }
    let said = job("cpu").env("XP_MPI_CUDA", "yes").ends_with(1);
    assert_shows(&said, "XP_MPI_CUDA is \"yes\"; use 0 or 1");
}
