//! What a program meets that runs for long, forks, or has its own ideas about signals.

use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::{mem, ptr, thread};

use xp::{Array, Device, ErrorKind, Graph, Launch, RawKernel, gpu};

use crate::common::children::{Child, children, plainly};
use crate::common::{array, assert_shows, kernel, launch, one_thread};

pub fn tests() -> Vec<Child> {
    children![plainly =>
        a_dropped_kernel_gives_its_module_back,
        a_graph_keeps_the_kernels_that_it_runs,
        a_hundred_threads_can_launch_kernels_with_barriers,
        a_child_that_is_forked_among_launches_works,
        the_pool_stays_within_its_limit,
        large_locals_do_not_overflow_the_stack,
        a_program_may_do_what_it_likes_with_sigfpe,
    ]
}

fn mappings() -> String {
    std::fs::read_to_string("/proc/self/maps").unwrap()
}

/// The host's kernels are loaded from files with such names, which are deleted at once.
fn loaded_kernels() -> usize {
    let is_code = |line: &&str| {
        line.contains("/xp-") && line.ends_with(".so (deleted)") && line.contains("r-x")
    };
    mappings().lines().filter(is_code).count()
}

fn a_dropped_kernel_gives_its_module_back() {
    let source = "__device__ int calls; __global__ void k(int* y) { *y += ++calls; }";
    for device in [Device::cpu(), Device::sim()] {
        let mut y = device.scope(|| array(&[0]));
        for _ in 0..20 {
            let (raw, snippet) =
                (RawKernel::new(source, "k").unwrap(), kernel("", "T y", "y += 1"));
            launch(&raw, one_thread(), &mut y).unwrap();
            snippet.call_into((), &mut y).unwrap();
            assert_eq!(loaded_kernels(), 2);
        }
        assert_eq!((y.item().unwrap(), loaded_kernels()), (40, 0));
    }
}

fn a_graph_keeps_the_kernels_that_it_runs() {
    let mut y = array(&[0]);
    let (inner, ()) = Graph::capture(|| kernel("", "T y", "y += 1").call_into((), &mut y)).unwrap();
    let (outer, ()) = Graph::capture(|| inner.replay()).unwrap();
    drop(inner);
    (0..3).for_each(|_| outer.replay().unwrap());
    drop(outer);
    assert_eq!((y.item().unwrap(), loaded_kernels()), (3, 0));
}

fn a_hundred_threads_can_launch_kernels_with_barriers() {
    #[xp::kernel]
    fn block_totals(x: &[f32], y: &mut [f32]) {
        let total = gpu::block::sum(x[gpu::index()]);
        if gpu::thread_index()[0] == 0 {
            y[gpu::block_index()[0]] = total;
        }
    }

    let (x, start) =
        (Device::cpu().scope(|| Array::<f32>::ones(4 * 1024)).unwrap(), Barrier::new(100));
    let request = || {
        let mut totals = Device::cpu().scope(|| array(&[0f32; 4]));
        start.wait();
        block_totals(Launch::grid(4).block(1024), &x, &mut totals).unwrap();
        assert_eq!(totals.to_vec().unwrap(), [1024.0; 4]);
    };
    thread::scope(|scope| (0..100).for_each(|_| drop(scope.spawn(request))));
    Device::cpu().release_memory().unwrap();
    let left = mappings().lines().count();
    assert!(left < 1500, "{left} mappings remain");
}

/// Another thread keeps updating the array that the children read, so it is nearly always locked.
fn a_child_that_is_forked_among_launches_works() {
    Device::cpu().scope(|| {
        let (square, mut counts) =
            (Array::<f32>::ones([128, 128]).unwrap(), Array::<i32>::zeros(1 << 20).unwrap());
        // SAFETY: the array outlives the view, and xp's own lock keeps a fork from the middle of an update.
        let seen =
            unsafe { xp::ArrayView::from_raw_parts(Device::cpu(), counts.as_ptr(), 1 << 20, [1]) }
                .unwrap();
        let works = || {
            let spread =
                seen.max(..).unwrap().item().unwrap() - seen.min(..).unwrap().item().unwrap();
            let product = square.matmul(&square).unwrap().to_vec().unwrap();
            spread == 0 && product == [128.0; 128 * 128]
        };
        assert!(works());
        counts += 1;
        let stop = AtomicBool::new(false);
        let statuses = thread::scope(|scope| {
            scope.spawn(|| {
                while !stop.load(SeqCst) {
                    counts += 1;
                }
            });
            let statuses =
                [(); 10].map(|()| status_of_fork(|| works() && status_of_fork(works) == 0));
            stop.store(true, SeqCst);
            statuses
        });
        assert_eq!(statuses, [0; 10]);
    });
}

fn status_of_fork(works: impl FnOnce() -> bool) -> i32 {
    let mut status = 0;
    // SAFETY: the child makes its calls and leaves, as a worker of Python's multiprocessing would.
    unsafe {
        match libc::fork() {
            0 => {
                libc::alarm(60);
                libc::_exit((!works()).into())
            }
            child => libc::waitpid(child, &mut status, 0),
        };
    }
    status
}

fn large_locals_do_not_overflow_the_stack() {
    #[xp::kernel]
    fn three_tables<const N: usize>(y: &mut [f32]) {
        let (mut a, mut b, mut c) = ([0f32; N], [0f32; N], [0f32; N]);
        let k = y[0] as usize;
        (a[k], b[k], c[k]) = (1.0, 2.0, 3.0);
        y[0] = a[2 * k] + b[3 * k] + c[k * k];
    }

    for device in [Device::cpu(), Device::sim()] {
        let mut y = device.scope(|| array(&[1f32]));
        // The host evaluates the tables too, as one constant.
        let small_thread = thread::Builder::new().stack_size(512 << 10);
        let call = || three_tables::<100_000>(one_thread(), &mut y);
        let refusal = thread::scope(|scope| small_thread.spawn_scoped(scope, call).unwrap().join());
        let refusal = refusal.unwrap().unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::Definition);
        assert_shows(&refusal.to_string(), "bytes of local variables, and the limit is 983040");
        three_tables::<20_000>(one_thread(), &mut y).unwrap();
        assert_eq!(y.item().unwrap(), 3.0);
    }
}

fn a_program_may_do_what_it_likes_with_sigfpe() {
    static SIGNALS: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn count(_: i32) {
        SIGNALS.fetch_add(1, SeqCst);
    }

    let divide = kernel("int32 a, int32 b", "int32 z", "z = a / b");
    let (a, b) = Device::cpu().scope(|| (array(&[8]), array(&[[2, 0]; 1 << 17].concat())));
    let divides = || {
        let quotients = divide.call::<Array<i32>>((&a, &b)).unwrap().to_vec().unwrap();
        assert!(quotients.iter().step_by(2).all(|&quotient| quotient == 4));
    };
    // SAFETY: the handler only counts, and the set is initialised. rayon's threads inherit the mask.
    unsafe {
        let mut only = mem::zeroed();
        libc::sigaddset(&mut only, libc::SIGFPE);
        libc::pthread_sigmask(libc::SIG_BLOCK, &only, ptr::null_mut());
        divides();
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &only, ptr::null_mut());
        for action in [libc::SIG_DFL, libc::SIG_IGN, count as extern "C" fn(i32) as usize] {
            libc::signal(libc::SIGFPE, action);
            divides();
            assert_eq!(libc::signal(libc::SIGFPE, action), action, "the program's choice stays");
        }
        libc::raise(libc::SIGFPE);
    }
    assert_eq!(SIGNALS.load(SeqCst), 1);
}

fn the_pool_stays_within_its_limit() {
    const MIB: usize = 1 << 20;
    let (device, zeros) =
        (Device::current().unwrap(), |mebibytes| Array::<u8>::zeros(mebibytes * MIB));
    device.set_pool_limit(256 * MIB).unwrap();
    assert_eq!(device.pool_limit(), Some(256 * MIB));
    let kept = zeros(128).unwrap();
    let error = zeros(160).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::OutOfMemory);
    assert_shows(
        &error.to_string(),
        "has no room for 167772160 bytes: its pool has a limit of 268435456, and 134217728 are in use",
    );
    // What is kept for reuse makes way for other sizes.
    for mebibytes in [32, 64, 96, 128, 96] {
        let _held = zeros(mebibytes).unwrap();
        assert!(device.pool_usage().unwrap().total_bytes <= 256 * MIB, "{:?}", device.pool_usage());
    }
    device.set_pool_limit(None).unwrap();
    assert_eq!((device.pool_limit(), zeros(160).unwrap().len() + kept.len()), (None, 288 * MIB));
}
