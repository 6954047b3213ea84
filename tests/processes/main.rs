//! Tests that need a process of their own: failed checks, what a long-running program meets, and xp's side of
//! the GPU against a stand-in for the driver.

mod checked;
#[path = "../common/mod.rs"]
mod common;
mod failures;
mod services;
mod spoilt;
mod stand_in;

use libtest_mimic::Arguments;

fn main() {
    let children = [
        checked::tests(),
        failures::tests(),
        services::tests(),
        spoilt::tests(),
        stand_in::tests(),
    ];
    let tests = common::children::trials(children.into_iter().flatten().collect());
    libtest_mimic::run(&Arguments::from_args(), tests).exit();
}
