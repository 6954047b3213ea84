//! A list's items, and the sizes that it tries, with no compiler.

use std::collections::HashSet;
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use libtest_mimic::Trial;
use xp::{ArgSpec, Axis, DType, Error, ErrorKind, KernelList, Result, ScanKernel, reduce};

use crate::common::{kernel, reduction, trials};

pub fn tests() -> Vec<Trial> {
    let mut tests =
        trials![the_sizes_that_are_tried_reach_every_variant, the_first_failure_is_reported];
    let is_alone = rayon::current_num_threads() < 2;
    tests.extend(
        trials![items_run_at_once].into_iter().map(|test| test.with_ignored_flag(is_alone)),
    );
    tests
}

#[xp::fuse]
fn softmax(x: f32) -> f32 {
    let e = (x - reduce::max(x, Axis(-1))).exp();
    e / reduce::sum(e, Axis(-1))
}

/// Sizes of every magnitude, from a fixed sequence, need no source that the list has not seen.
fn expect_covered(most: usize, sources: impl Fn(usize) -> Result<Vec<String>> + Sync) {
    let seen = Mutex::new(HashSet::new());
    let note = |_: &str, n| sources(n).map(|sources| seen.lock().unwrap().extend(sources));
    KernelList::new().with_sizes(1..=most, note).compile("sm_90").unwrap();
    let seen = seen.into_inner().unwrap();
    assert!(seen.len() > 1);
    for k in 1..2000u64 {
        let bits = k.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 20;
        let n = ((bits as usize % most) >> (k % u64::from(most.ilog2()))) + 1;
        assert!(sources(n).unwrap().iter().all(|source| seen.contains(source)), "size {n}");
    }
}

fn the_sizes_that_are_tried_reach_every_variant() {
    let add = kernel("T x, T y", "T z", "z = x + y");
    let sum = reduction(["T x", "T y", "x", "a + b", "y = a", "0"]);
    let scan = ScanKernel::new("T x", "T y", "x", "a + b", "y = a", "scan").unwrap();
    let array = ArgSpec::array;
    expect_covered(1 << 26, |n| {
        Ok(vec![add.source("sm_90", &[array(DType::U8, [100, n])?, array(DType::U8, [1, n])?])?])
    });
    for (axis, dtype) in [(0, DType::F16), (1, DType::F32)] {
        expect_covered(1 << 22, |n| {
            let specs = [array(dtype, [3000, n])?];
            Ok(vec![
                sum.axis(axis).source("sm_90", &specs)?,
                scan.axis(axis).source("sm_90", &specs)?,
            ])
        });
    }
    expect_covered(1 << 17, |n| {
        softmax::plan(&array(DType::F32, [500, n])?)?.on("sm_90")?.sources()
    });
}

fn the_first_failure_is_reported() {
    let fail = |message: String| Err::<(), _>(Error::new(ErrorKind::Shape, message));
    let list = KernelList::new()
        .with(|_| Ok(()))
        .with_sizes(0..=900, |to, n| if n < 7 { Ok(()) } else { fail(format!("{n} for {to}")) })
        .with(|_| fail("the last".into()));
    assert_eq!(list.compile("sm_80").unwrap_err().to_string(), "7 for sm_80");
    assert_eq!(list.compile("h100").unwrap_err().kind(), ErrorKind::Argument);
}

/// Each item waits until the other has begun.
fn items_run_at_once() {
    let (begun, change) = (Mutex::new(0), Condvar::new());
    let meet = |_: &str| {
        *begun.lock().unwrap() += 1;
        change.notify_all();
        let patience = Duration::from_secs(60);
        let waited = change.wait_timeout_while(begun.lock().unwrap(), patience, |count| *count < 2);
        assert!(!waited.unwrap().1.timed_out());
        Ok(())
    };
    assert_eq!(KernelList::new().with(meet).with(meet).compile("cpu").unwrap(), 0);
}
