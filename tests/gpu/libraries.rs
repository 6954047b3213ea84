//! cuBLAS, cuSOLVER and cuFFT: their order with kernels and with each other, and their absence.

use std::process::Command;

use xp::{Array, Complex32, ErrorKind, Graph, Result, array};

use crate::captures::ForeignGraph;
use crate::common::assert_shows;
use crate::common::gpu::{gpu, slow, stream};

pub const DEPRIVED_CHILD: &str = "XP_TEST_NO_LIBRARIES";

pub fn libraries_wait_for_kernels_on_other_streams() {
    let (slow, first, second) = (slow(), stream(), stream());
    // The first round loads everything, which waits for the device by itself.
    for by in [1.0, 2.0] {
        let late = || -> Result<Array<f32>> {
            let given = (array![[1, -1], [-1, 3]]? + 1) * by as i32 - 1;
            slow.call::<Array<i32>>(&given)?.cast()
        };
        let late = || first.scope(late).unwrap();
        second.scope(|| {
            let (a, b) = (late(), array![2.0, 4.0].unwrap());
            assert_eq!(a.solve(&b).unwrap().to_vec().unwrap(), [1.0 / by; 2]);
            let a = late();
            let square = a.matmul(&a).unwrap().to_vec().unwrap();
            assert_eq!(square, [4.0 * by * by, 0.0, 0.0, 16.0 * by * by]);
            let spectrum = late().rfft(1).unwrap().to_vec().unwrap();
            assert_eq!(spectrum, [2.0, 2.0, 4.0, -4.0].map(|term| Complex32::from(term * by)));
        });
    }
}

/// The product is split along its long side and the transform's length is a prime, so both use their
/// workspaces. All three users share one handle and one plan.
pub fn libraries_keep_streams_and_captures_apart() {
    const LONG: usize = 65_537;
    let streams = [stream(), stream(), stream()];
    let step = |x: &Array<f32>, total: &mut Array<f32>| -> Result<()> {
        let x = x.fft(1)?.ifft(1)?.real()?;
        xp::ops::add_assign(total, x.matmul(x.t())?)
    };
    let full = |shape, value| gpu().scope(|| Array::<f32>::full(shape, value)).unwrap();
    let inputs = [1.0, 2.0, 3.0].map(|value| full([8, LONG], value));
    let mut totals = [0.0; 3].map(|value| full([8, 8], value));
    streams[2].scope(|| step(&inputs[2], &mut full([8, 8], 0.0))).unwrap();
    let graph = ForeignGraph::capture(&streams[2], || {
        step(&inputs[2], &mut totals[2]).unwrap();
        assert_shows(&inputs[2].rfft(1).unwrap_err().to_string(), "run it once before");
    });
    for _ in 0..50 {
        for at in 0..2 {
            streams[at].scope(|| step(&inputs[at], &mut totals[at])).unwrap();
        }
        graph.replay(&streams[2]);
    }
    gpu().synchronize().unwrap();
    for (total, square) in totals.iter().zip([1.0, 4.0, 9.0]) {
        for sum in total.to_vec().unwrap() {
            assert!((sum / (50.0 * square * LONG as f32) - 1.0).abs() < 1e-4, "{sum}");
        }
    }
}

/// Planning a prime length waits for the whole device, which would ruin a capture.
pub fn plans_are_made_while_other_threads_build_graphs() {
    let ones = |shape: &[usize]| gpu().scope(|| Array::<f64>::ones(shape)).unwrap();
    let a = ones(&[40, 40]);
    std::thread::scope(|scope| {
        let planner = scope.spawn(|| {
            for prime in [1009, 4099, 10_007, 20_011] {
                let sum = ones(&[prime]).fft(0).unwrap().to_vec().unwrap()[0];
                assert!((sum - prime as f64).norm() < 1e-6);
            }
        });
        while !planner.is_finished() {
            let capture = || Graph::capture(|| (0..20).try_for_each(|_| a.matmul(&a).map(drop)));
            gpu().scope(capture).unwrap().0.replay().unwrap();
        }
    });
}

/// A library is looked for once, so this needs a process of its own.
pub fn a_missing_library_names_the_command() {
    let (empty, mut child) =
        (tempfile::tempdir().unwrap(), Command::new(std::env::current_exe().unwrap()));
    let child = child.env(DEPRIVED_CHILD, "1").env("XP_CUDA_LIBRARIES", empty.path());
    assert!(child.status().unwrap().success());
}

pub fn do_without() {
    let a = Array::<f32>::eye(40).unwrap();
    for (outcome, library) in [
        (a.matmul(&a).map(drop), "cuBLAS"),
        (a.solve(&a).map(drop), "cuSOLVER"),
        (a.fft(0).map(drop), "cuFFT"),
    ] {
        let error = outcome.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Toolchain);
        assert_shows(&error.to_string(), &format!("{library} was not found"));
        assert_shows(&error.to_string(), "`xp install");
    }
    assert_eq!(a.sum(..).unwrap().item().unwrap(), 40.0);
}
