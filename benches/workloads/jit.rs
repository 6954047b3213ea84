//! The time to the first result of a kernel that the process has not seen.

use std::process::Command;
use std::time::Instant;

use xp::{Array, ElementwiseKernel, ReductionKernel, Result};

use crate::data::Checked;
use crate::timing::{Bench, report};

pub const CHILD_FLAG: &str = "--first-calls";

/// One process fills an empty cache, and a second finds it full.
pub fn rows(bench: &Bench) {
    let ids = ["map", "reduce", "fuse"]
        .map(|kind| ["cold", "disk"].map(|label| format!("jit/{kind}-{label}")));
    if !ids.as_flattened().iter().any(|id| bench.wants(id)) {
        return;
    }
    let cache = tempfile::tempdir().expect("a temporary directory");
    for label in ["cold", "disk"] {
        let mut child = Command::new(std::env::current_exe().expect("this program's path"));
        child
            .args([CHILD_FLAG, label])
            .env("XP_CACHE_DIR", cache.path())
            .env("CUDA_CACHE_DISABLE", "1");
        assert!(child.status().expect("the child starts").success());
    }
}

/// A function of its own for each constant.
macro_rules! fused {
    ($($k:literal)*) => {
        [$({
            #[xp::fuse]
            fn first(x: f32) -> f32 {
                (x * x + $k).sqrt() * (-0.5 * x).exp()
            }
            (|x| first(x)) as fn(&Array<f32>) -> Result<Array<f32>>
        }),*]
    };
}

pub fn first_calls(label: &str) -> Result<()> {
    let x = Array::from_slice([32, 32], &[1.0f32; 1024])?;
    let map = |k| {
        ElementwiseKernel::new("T x", "T z", &format!("z = sqrt(x * x + {k})"), "first")?.call(&x)
    };
    row(["map", label], map, |k| vec![(k + 1.0).sqrt(); 1024])?;
    let reduce = |k| {
        let map = format!("x * x + {k}");
        ReductionKernel::new("T x", "T z", &map, "a + b", "z = a", "0", "first")?.call(&x)
    };
    row(["reduce", label], reduce, |k| vec![(k + 1.0) * 1024.0])?;
    let functions = fused!(2.0 3.0 4.0 5.0 6.0 7.0 8.0);
    let fuse = |k: u8| functions[usize::from(k) - 2](&x);
    row(["fuse", label], fuse, |k| vec![(k + 1.0).sqrt() * (-0.5f32).exp(); 1024])
}

/// The median of 7 kernels.
fn row(
    [kind, label]: [&str; 2],
    first_call: impl Fn(u8) -> Result<Array<f32>>,
    expected: fn(f32) -> Vec<f32>,
) -> Result<()> {
    let before = xp::cache_stats().compiles;
    let time = |k: u8| {
        let start = Instant::now();
        let z = first_call(k)?;
        z.device().synchronize()?;
        let seconds = start.elapsed().as_secs_f64();
        let (found, expected) = (z.to_vec()?, expected(k.into()));
        assert!(
            found.len() == expected.len()
                && found.iter().zip(expected).all(|(found, expected)| found.is_near(expected))
        );
        Ok(seconds)
    };
    let times = (2..9).map(time).collect::<Result<_>>()?;
    assert_eq!(xp::cache_stats().compiles - before, if label == "cold" { 7 } else { 0 });
    report(&format!("jit/{kind}-{label}"), "xp", times, None);
    Ok(())
}
