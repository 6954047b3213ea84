//! Tests that need a process of their own: failed checks, what a long-running program meets, and xp's side of
//! the GPU against stand-ins for the drivers.

mod checked;
#[path = "../common/mod.rs"]
mod common;
mod failures;
mod hip;
mod services;
mod spoilt;
mod stand_in;

use libtest_mimic::Arguments;

fn main() {
    let children = [
        checked::tests(),
        failures::tests(),
        hip::tests(),
        services::tests(),
        spoilt::tests(),
        stand_in::tests(),
    ];
    let tests = common::children::trials(children.into_iter().flatten().collect());
    libtest_mimic::run(&Arguments::from_args(), tests).exit();
}
