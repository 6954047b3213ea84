use std::cell::Cell;

use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::compile::names::{self, Built};
use crate::compile::{Context, Export, NoBinary};
use crate::damage::{self, BROKEN, LOGS, MANY};

fn context(code: &str) -> Context {
    let helper = [("helper.h".into(), "float helper() { return nowhere; }\n".into())];
    Context::of_source(&code.replace('\0', ""), None, &helper, &[]).unwrap()
}

fn report(code: &str, log: &str) -> String {
    let context = context(code);
    let error = refusal(&Unit::of_module("it".into(), &context, &[], false), log, None, None);
    assert_eq!(error.kind(), ErrorKind::Compile);
    error.to_string()
}

#[test]
fn both_compilers_logs_lead_to_the_same_places() {
    for log in LOGS {
        let report = report(BROKEN, log);
        assert!(
            report.contains(" helper.h:1:25\n") && report.contains(" source:2:113\n"),
            "{report}"
        );
    }
}

#[test]
fn a_place_beyond_the_text_is_its_last_token() {
    let most = usize::MAX;
    for place in [format!("{most}:1"), format!("2:{most}"), format!("{most}:{most}")] {
        let report = report("first\nsecond last", &format!("source:{place}: error: here"));
        assert!(report.ends_with("2 | second last\n  |        ^^^^ here"), "{report}");
    }
}

#[test]
fn long_logs_and_deep_code_are_read_once() {
    let log: String = (1..=MANY).map(|line| format!("source:{line}:1: error: no\n")).collect();
    assert!(report(&"x\n".repeat(MANY), &log).ends_with("and at least 97 more"));
    let deep = "[".repeat(MANY) + &"()".repeat(MANY);
    let report = report(&deep, "");
    assert!(report.contains("this `[` is never closed") && report.len() < 1000, "{report:.2000}");
}

#[test]
fn a_long_token_makes_a_short_report() {
    let report = report(&"幅".repeat(MANY), "source:1:1: error: here");
    assert!(report.contains("^ here") && report.len() < 1000, "{report:.2000}");
}

fn whole_or_damaged(samples: &'static [&'static str]) -> impl Strategy<Value = String> {
    prop_oneof![1 => select(samples).prop_map(String::from), 2 => damage::text(samples)]
}

proptest! {
    #![proptest_config(damage::seeded())]

    #[test]
    fn any_log_of_any_code_makes_a_report(
        code in whole_or_damaged(&[BROKEN]),
        log in whole_or_damaged(LOGS),
    ) {
        prop_assert!(report(&code, &log).starts_with("error: it does not compile\n"));
        let tokens = lex::tokens(&code);
        for error in log::errors(&log) {
            prop_assert!(!error.message.contains('\n') && !error.places.is_empty());
            for place in &error.places {
                prop_assert!(code.get(token_at(&code, &tokens, place)).is_some());
            }
        }
    }

    #[test]
    fn each_further_run_of_the_compiler_sets_a_name_aside(log in damage::text(LOGS)) {
        // With errors in the user's text no name is blamed.
        let log = log.replace("source", "other").replace("user/", "other/");
        let (context, runs) = (context(""), Cell::new(0));
        let all = ["absent", "b", "c"].map(String::from);
        let outcome = names::compile(&Unit::of_module("it".into(), &context, &all, false), |_, left| {
            assert!(runs.replace(runs.get() + 1) + left.len() <= all.len());
            match left.iter().any(|name| name.text == "absent") {
                true => Err(NoBinary::Refused { log: log.clone(), advice: None }),
                false => Ok(Built { image: Vec::new(), symbols: vec!["symbol".into(); left.len()], log: String::new() }),
            }
        });
        if let Ok((binary, _)) = outcome {
            prop_assert_eq!(binary.exports.len(), all.len());
            // The cache keeps a reason as a line, before a NUL.
            let is_plain = |why: &str| !why.contains(['\n', '\0']);
            prop_assert!(matches!(&binary.exports[0], Export::Missing(why) if is_plain(why)));
        }
    }
}
