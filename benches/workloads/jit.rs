//! The time to the first result of a kernel that the process has not seen.

use std::process::Command;
use std::time::Instant;

use xp::{Array, ElementwiseKernel, Result};

use crate::timing::{Bench, report};

pub const CHILD_FLAG: &str = "--first-calls";

/// One process fills an empty cache, and a second finds it full.
pub fn rows(bench: &Bench) {
    if !bench.wants("jit/map-cold") && !bench.wants("jit/map-disk") {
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

/// The median of 7 kernels.
pub fn first_calls(label: &str) -> Result<()> {
    let x = Array::from_slice([32, 32], &[1.0f32; 1024])?;
    let time = |k: u8| {
        let start = Instant::now();
        let kernel =
            ElementwiseKernel::new("T x", "T z", &format!("z = sqrt(x * x + {k})"), "first")?;
        let z: Array<f32> = kernel.call(&x)?;
        x.device().synchronize()?;
        let seconds = start.elapsed().as_secs_f64();
        assert_eq!(z.to_vec()?, [f32::from(k + 1).sqrt(); 1024]);
        Ok(seconds)
    };
    let times = (2..9).map(time).collect::<Result<_>>()?;
    assert_eq!(xp::cache_stats().compiles, if label == "cold" { 7 } else { 0 });
    report(&format!("jit/map-{label}"), "xp", times, None);
    Ok(())
}
