//! What must hold for every function. `PROPTEST_CASES` makes the tests search further, and `PROPTEST_RNG_SEED` is the seed
//! of the first case.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use xp_ir::dependence::Dependence;
use xp_ir::passes::{flatten, inline};
use xp_ir::{Function, verify};

use crate::interpreter::{Stop, run};
use crate::random;

/// Tests each function with several lists of arguments, and names the seeds of those that fail.
fn for_each_case(test: impl Fn(&Function, &[Vec<Vec<u64>>])) {
    let setting =
        |name, default| std::env::var(name).map_or(default, |text| text.parse::<u64>().unwrap());
    let (first, count) = (setting("PROPTEST_RNG_SEED", 0), setting("PROPTEST_CASES", 500));
    let fails = |&seed: &u64| {
        let (function, mut rng) = (random::function(seed), Rng::with_seed(seed));
        let calls: Vec<_> = (0..6).map(|_| random::arguments(&mut rng)).collect();
        if count == 1 {
            println!("{function}");
        }
        catch_unwind(AssertUnwindSafe(|| test(&function, &calls))).is_err()
    };
    let mut failing: Vec<_> = (first..first + count).filter(fails).take(20).collect();
    failing.sort_by_cached_key(|&seed| random::function(seed).to_string().len());
    assert!(failing.is_empty(), "these seeds fail, the shortest function first: {failing:?}");
}

/// Flattening once and twice gives well-formed functions that do what the function does.
pub fn assert_flattening_keeps(function: &Function, calls: &[Vec<Vec<u64>>]) {
    let once = flatten(function).unwrap();
    let twice = flatten(&once).unwrap();
    assert_eq!((verify(&once), verify(&twice)), (Ok(()), Ok(())));
    for arguments in calls {
        let expected = run(function, function.body(), arguments);
        assert!(
            matches!(expected.results, Ok(_) | Err(Stop::Failed(_))),
            "the test is at fault: {expected:?}"
        );
        assert_eq!(
            run(&once, once.body(), arguments),
            expected,
            "once, for {arguments:?}:\n{once}"
        );
        assert_eq!(
            run(&twice, twice.body(), arguments),
            expected,
            "twice, for {arguments:?}:\n{once}{twice}"
        );
    }
}

/// The slice for each result gives that result, and is safe even where the whole function fails. The parameters that it
/// lacks have no part in the result.
pub fn assert_slices_suffice(function: &Function, calls: &[Vec<Vec<u64>>]) {
    let flat = flatten(function).unwrap();
    let dependence = Dependence::of(&flat);
    let wholes: Vec<_> =
        calls.iter().map(|arguments| run(function, function.body(), arguments).results).collect();
    for (at, &result) in flat.body().yields.iter().enumerate() {
        let slice = dependence.slice(&flat, &[result]);
        for (arguments, whole) in calls.iter().zip(&wholes) {
            let found = run(&flat, &slice, arguments).results;
            let context = || format!("result {at}, for {arguments:?}:\n{flat}");
            match whole {
                Ok(whole) => assert_eq!(found, Ok(vec![whole[at].clone()]), "{}", context()),
                Err(_) => assert!(
                    matches!(found, Ok(_) | Err(Stop::Failed(_))),
                    "{found:?} in {}",
                    context()
                ),
            }
        }
        let (mut mixed, params) = (calls[0].clone(), &flat.body().params);
        for unused in (0..params.len()).filter(|&at| !slice.params.contains(&params[at])) {
            mixed[unused].clone_from(&calls[calls.len() - 1][unused]);
        }
        if let (Ok(before), Ok(after)) =
            (&wholes[0], run(function, function.body(), &mixed).results)
        {
            assert_eq!(
                before[at], after[at],
                "result {at}, for {:?} and {mixed:?}:\n{flat}",
                calls[0]
            );
        }
    }
}

#[test]
fn flattening_keeps_results_updates_failures_and_prints() {
    for_each_case(assert_flattening_keeps);
}

#[test]
fn a_slice_has_all_that_its_result_needs() {
    for_each_case(assert_slices_suffice);
}

#[test]
fn no_condition_has_a_part_in_a_value_that_is_the_same_on_every_way() {
    for_each_case(|function, calls| {
        let flat = flatten(function).unwrap();
        let slice = Dependence::of(&flat).slice(&flat, &[flat.body().yields[random::STEADY]]);
        if calls.iter().any(|arguments| run(function, function.body(), arguments).results.is_ok()) {
            assert_eq!(slice.params, flat.body().params[..1], "{flat}");
        }
    });
}

#[test]
fn the_random_functions_succeed_fail_and_print() {
    let outcome = |seed| {
        let function = random::function(seed);
        run(&function, function.body(), &random::arguments(&mut Rng::with_seed(seed)))
    };
    let outcomes: Vec<_> = (0..300).map(outcome).collect();
    let failed = outcomes.iter().filter(|outcome| outcome.results.is_err()).count();
    assert!((15..150).contains(&failed), "{failed} of 300 fail");
    assert!(outcomes.iter().filter(|outcome| !outcome.printed.is_empty()).count() > 15);
}

#[test]
fn inlining_keeps_the_meaning() {
    for_each_case(|function, calls| {
        let inlined = inline(function);
        for arguments in calls {
            let expected = run(function, function.body(), arguments);
            assert_eq!(run(&inlined, inlined.body(), arguments), expected, "{inlined}");
        }
    });
}
