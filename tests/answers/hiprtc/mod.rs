//! What can be checked of AMD's GPUs without one: hiprtc compiles every source.
//!
//! That takes long, so by default there is only a fixed sample of the tests, each for one architecture. `XP_TEST_HIP=all`
//! gives all of them for all three, and `XP_TEST_HIP=gfx942` for that one.

mod schedules;
mod sources;

use std::sync::{Arc, LazyLock};

use libtest_mimic::{Failed, Trial};

use crate::common::{cases, lacks_hiprtc};
use crate::compiled::{self, Gpus};

const ARCHS: [&str; 3] = ["gfx90a", "gfx942", "gfx1100"];

pub fn tests() -> Vec<Trial> {
    let mut tests = Vec::new();
    for (group, one_in) in [
        (compiled::TESTS, 4),
        (schedules::TESTS, 1),
        (sources::TESTS, 1),
        (sources::SLOW_TESTS, 64),
    ] {
        for &(name, test) in group {
            tests.extend(sampled(name, one_in, move |arch| {
                test(Gpus::Amd(arch));
                Ok(())
            }));
        }
    }
    for case in cases::all().into_iter().filter(|case| !case.is_refused()) {
        let name = case.id().to_owned();
        tests.extend(sampled(&name, 16, move |arch| compiled::compile(&case, Gpus::Amd(arch))));
    }
    tests
}

/// A test for each of the chosen architectures. The default sample has one name in `one_in`, which the name's hash picks.
pub fn sampled(
    name: &str,
    one_in: usize,
    test: impl Fn(&'static str) -> Result<(), Failed> + Send + Sync + 'static,
) -> Vec<Trial> {
    static LACKS: LazyLock<bool> = LazyLock::new(lacks_hiprtc);
    static CHOSEN: LazyLock<Option<String>> = LazyLock::new(|| std::env::var("XP_TEST_HIP").ok());
    let hash = name.bytes().fold(0, |hash, byte| (hash * 257 + usize::from(byte)) % 1_000_003);
    let archs = match CHOSEN.as_deref() {
        Some("all") => ARCHS.into(),
        Some(arch) => vec![arch],
        None => Vec::from_iter((hash % one_in == 0).then_some(ARCHS[hash / one_in % ARCHS.len()])),
    };
    let test = Arc::new(test);
    let trial = |arch| {
        let test = test.clone();
        Trial::test(format!("hiprtc::{arch}::{name}"), move || test(arch)).with_ignored_flag(*LACKS)
    };
    archs.into_iter().map(trial).collect()
}
