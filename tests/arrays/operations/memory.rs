//! The host's libraries with too little memory. The test runs itself again, in a process whose address space
//! it limits.

use xp::{Array, Complex64, Device, ErrorKind, Result};

use crate::common::children::{assert_passes, in_own_process};

/// Lets this process map `room` bytes more than it has now, or else any number.
fn limit(room: Option<u64>) {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let size = status.lines().find_map(|line| line.strip_prefix("VmSize:")).unwrap();
    let mapped = 1024 * size.trim_end_matches("kB").trim().parse::<u64>().unwrap();
    let mut limits = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: both calls get a valid struct.
    unsafe {
        assert_eq!(libc::getrlimit(libc::RLIMIT_AS, &mut limits), 0);
        limits.rlim_cur = room.map_or(limits.rlim_max, |room| limits.rlim_max.min(mapped + room));
        assert_eq!(libc::setrlimit(libc::RLIMIT_AS, &limits), 0);
    }
}

/// Gives `job` more and more room until it succeeds. On the way, `what` must have found none.
fn squeeze<T>(what: &str, job: impl Fn() -> Result<T>) -> Result<()> {
    let (mut room, mut was_refused) = (1 << 20, false);
    loop {
        Device::cpu().release_memory()?;
        limit(Some(room));
        let outcome = job();
        limit(None);
        let Err(error) = outcome else { break };
        assert_eq!(error.kind(), ErrorKind::OutOfMemory, "{error}");
        was_refused |= error.to_string().contains(what);
        room += room / 8;
    }
    assert!(was_refused, "{what}");
    Ok(())
}

#[test]
fn running_out_is_an_error() -> Result<()> {
    if let Some(mut alone) = in_own_process("memory::running_out_is_an_error") {
        // Without these, the C library would keep room in reserve.
        alone.envs([("MALLOC_ARENA_MAX", "1"), ("MALLOC_MMAP_THRESHOLD_", "65536")]);
        // Some of this many threads run their first block while memory is short.
        alone.env("RAYON_NUM_THREADS", "16");
        assert_passes(alone.env("XP_DEVICE", "cpu"));
        return Ok(());
    }
    // This starts the threads and compiles the kernels.
    Array::<Complex64>::zeros([64, 1024])?.fft(1)?;
    Array::<f32>::ones(1 << 22)?;
    Array::<f64>::eye(3)?.solve(Array::ones(3)?)?;

    // The other lengths are a prime, and a product of two.
    for length in [1 << 17, 65_539, 29 * 2311] {
        let x = Array::<Complex64>::zeros(length)?;
        squeeze("a Fourier transform", || x.fft(0))?;
    }
    // faer keeps its memory for each thread, so each job needs a new one.
    let (a, b) = (Array::<f64>::eye(40)?, Array::<f64>::ones(40)?);
    std::thread::scope(|scope| {
        scope.spawn(|| squeeze("a matrix product", || a.matmul(&a))).join().unwrap()
    })?;
    std::thread::scope(|scope| scope.spawn(|| squeeze("`solve`", || a.solve(&b))).join().unwrap())
}
