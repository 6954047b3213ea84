//! Groups without MPI: from a shared id, and of the GPUs of one process. tests/mpi has their calls.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use libtest_mimic::Trial;
use xp::group::{Group, GroupId, Op};
use xp::{Device, Error, ErrorKind, Result};

use crate::common::gpu::gpu;
use crate::common::{array, assert_shows, trials};

/// Makes this program a rank. It holds the id for rank 1, and nothing for rank 0.
pub const RANK_CHILD: &str = "XP_TEST_GROUP";

pub fn tests() -> Vec<Trial> {
    trials![the_gpus_of_one_process_make_a_group, a_rank_hears_that_another_has_died]
}

fn the_gpus_of_one_process_make_a_group() {
    let gpus: Vec<_> =
        (0..Device::gpu_count()).map(|ordinal| Device::cuda(ordinal).unwrap()).collect();
    let sums = Group::on_each(&gpus, |group| {
        assert_eq!((Device::current()?, group.uses_nccl()), (gpus[group.rank()], true));
        let (size, mut heard) = (group.size(), array(&[0, 0]));
        group.send_receive(
            &array(&[1, 2]),
            (group.rank() + 1) % size,
            &mut heard,
            (group.rank() + size - 1) % size,
        )?;
        group.all_reduce(&heard, Op::Sum)?.to_vec()
    });
    assert_eq!(sums.unwrap(), vec![[1, 2].map(|x| x * gpus.len() as i32); gpus.len()]);

    let failed = Group::on_each(&gpus, |group| match group.rank() {
        0 => Err(Error::new(ErrorKind::Io, "rank 0 gives up")),
        _ => group.all_gather(&array(&[1]))?.to_vec(),
    });
    assert_eq!(failed.unwrap_err().to_string(), "rank 0 gives up");
    assert_shows(
        &Group::on_each(&[gpu(); 2], |_| Ok(())).unwrap_err().to_string(),
        "is named twice",
    );
}

/// Rank 1 is killed after one call, and rank 0 goes on.
pub fn play(id: &str) -> Result<()> {
    let (rank, id) = if id.is_empty() { (0, GroupId::new()?) } else { (1, id.parse()?) };
    println!("{id}");
    let (group, x) = (Group::join(&id, rank, 2)?, array(&[rank as i32, 5]));
    assert_eq!(group.all_reduce(&x, Op::Sum)?.to_vec()?, [1, 10]);
    if rank == 1 {
        // What this rank has sent needs a moment to leave its process.
        std::thread::sleep(std::time::Duration::from_millis(500));
        // SAFETY: this only ends the process.
        unsafe { libc::raise(libc::SIGKILL) };
    }
    let error = group.all_reduce(&x, Op::Sum).and_then(|sum| (sum + 1).to_vec()).unwrap_err();
    eprintln!("{error}");
    assert_eq!(error.kind(), ErrorKind::Mpi);
    // The GPU is still of use.
    assert_eq!((&x + 1).to_vec()?, [1, 6]);
    Ok(())
}

fn a_rank_hears_that_another_has_died() {
    let start = |host: &str, id: &str| -> Child {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.env(RANK_CHILD, id).env("XP_GROUP_TIMEOUT", "10").env("NCCL_HOSTID", host);
        command
            .env("NCCL_SOCKET_IFNAME", "lo")
            .env("NCCL_IB_DISABLE", "1")
            .stdout(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let mut first = start("first", "");
    let mut lines = BufReader::new(first.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut second = start("second", &lines.find(|line| line.parse::<GroupId>().is_ok()).unwrap());
    assert_eq!([&mut first, &mut second].map(|rank| rank.wait().unwrap().code()), [Some(0), None]);
}
