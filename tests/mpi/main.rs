//! Arrays between real MPI ranks, on the current device. Each test has `mpirun` start this program
//! again, as the ranks of a job, or an example, which has to be built.

mod breakdowns;
mod collectives;
#[path = "../common/mod.rs"]
mod common;
mod examples;
mod groups;
mod launch;
mod messages;
mod mistakes;
mod setup;

use std::fmt::Debug;

use breakdowns::{
    a_killed_rank_ends_the_job, a_silent_rank_is_given_up,
    ranks_that_share_a_gpu_pass_through_the_host,
};
use common::trials;
use examples::{
    any_number_of_ranks_gives_one_field_and_compiles_once,
    training_has_the_same_losses_on_any_number_of_ranks,
};
use launch::Job;
use libtest_mimic::{Arguments, Trial};
use setup::{
    a_program_can_bring_its_own_communicators, a_rank_that_fails_ends_the_job,
    a_rank_that_has_finished_is_not_waited_for, the_environment_is_respected,
};
use xp::mpi::Comm;
use xp::{Array, Device, ErrorKind, Result, Storable};

type Scenario = fn(&Comm) -> Result<()>;

macro_rules! scenarios {
    ($($module:ident::$scenario:ident on $ranks:literal,)*) => {
        &[$((stringify!($scenario), $ranks, $module::$scenario)),*]
    };
}

/// Each has a name and a number of ranks.
const SCENARIOS: &[(&str, usize, Scenario)] = scenarios![
    messages::any_array_arrives on 2,
    messages::neighbours_never_wait_for_ever on 3,
    messages::communication_is_in_order_with_kernels on 2,
    messages::counts_pass_32_bits on 2,
    collectives::every_dtype_is_reduced on 3,
    collectives::any_array_is_reduced_and_broadcast on 3,
    groups::a_group_agrees_with_mpi_for_every_dtype on 2,
    groups::a_group_takes_any_layout on 3,
    groups::a_groups_calls_are_ordered_and_captured on 2,
    groups::a_group_refuses_what_cannot_work on 2,
    breakdowns::a_disagreement_breaks_the_group on 2,
    mistakes::a_wrong_message_changes_nothing on 2,
    mistakes::every_rank_hears_of_a_disagreement on 3,
];

/// These run on `sim` as well, which goes through the same buffers as a GPU, and whose memory any MPI
/// can reach.
const THROUGH_BUFFERS: &str = "any_array_arrives,communication_is_in_order_with_kernels,\
    any_array_is_reduced_and_broadcast,a_wrong_message_changes_nothing";

fn main() -> Result<()> {
    if let Ok(names) = std::env::var(launch::SCENARIO) {
        let special = setup::play(&names).or_else(|| breakdowns::play(&names));
        return special.unwrap_or_else(|| xp::mpi::run(|world| play(world, &names)));
    }
    let mut tests: Vec<_> = SCENARIOS
        .iter()
        .map(|&(name, ranks, _)| {
            Trial::test(name, move || {
                Job::of(name, ranks).succeeds();
                Ok(())
            })
        })
        .collect();
    tests.extend(trials![
        arrays_pass_through_the_hosts_buffers,
        arrays_pass_through_the_devices_buffers,
        a_program_can_bring_its_own_communicators,
        a_rank_that_fails_ends_the_job,
        a_rank_that_has_finished_is_not_waited_for,
        the_environment_is_respected,
        any_number_of_ranks_gives_one_field_and_compiles_once,
        training_has_the_same_losses_on_any_number_of_ranks,
        a_group_works_on_sim,
        a_silent_rank_is_given_up,
        a_killed_rank_ends_the_job,
    ]);
    let on_gpus = trials![ranks_that_share_a_gpu_pass_through_the_host];
    tests.extend(on_gpus.into_iter().map(|test| test.with_ignored_flag(Device::gpu_count() == 0)));
    // A rank that waits keeps its core busy.
    let arguments = Arguments { test_threads: Some(1), ..Arguments::from_args() };
    libtest_mimic::run(&arguments, tests).exit();
}

fn play(world: &Comm, names: &str) -> Result<()> {
    for name in names.split(',') {
        let (.., scenario) = SCENARIOS.iter().find(|known| known.0 == name).unwrap();
        scenario(world)?;
    }
    println!("on {}, CUDA-aware: {}", Device::current()?, world.is_cuda_aware());
    Ok(())
}

fn a_group_works_on_sim() {
    let said =
        Job::of("a_groups_calls_are_ordered_and_captured", 2).env("XP_DEVICE", "sim").succeeds();
    assert_eq!(said.matches("on sim").count(), 2, "{said}");
}

fn arrays_pass_through_the_hosts_buffers() {
    let said =
        Job::of(THROUGH_BUFFERS, 2).env("XP_DEVICE", "sim").env("XP_MPI_CUDA", "0").succeeds();
    assert_eq!(said.matches("on sim, CUDA-aware: false").count(), 2, "{said}");
}

fn arrays_pass_through_the_devices_buffers() {
    let said =
        Job::of(THROUGH_BUFFERS, 2).env("XP_DEVICE", "sim").env("XP_MPI_CUDA", "1").succeeds();
    assert_eq!(said.matches("on sim, CUDA-aware: true").count(), 2, "{said}");
}

#[derive(Clone, Copy, Debug, PartialEq, Storable)]
#[repr(C)]
struct Particle {
    position: [f32; 2],
    id: u32,
}

/// `first`, `first + 1` and so on. It takes no kernel.
fn counting(first: usize, shape: &[usize]) -> Result<Array<i32>> {
    let values: Vec<_> = (first as i32..).take(shape.iter().product()).collect();
    Array::from_slice(shape, &values)
}

#[track_caller]
fn refused<T: Debug>(outcome: Result<T>, kind: ErrorKind, message: &str) {
    let error = outcome.unwrap_err();
    assert_eq!((error.kind(), error.to_string().as_str()), (kind, message));
}
