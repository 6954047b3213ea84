//! Drivers and cards that are seldom at hand, played by driver.c. hip.rs runs these tests for HIP too.

use std::ffi::CStr;
use std::path::Path;
use std::process::{Command, Output};
use std::ptr::without_provenance_mut;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use xp::{Array, Device, ErrorKind, Graph, Stream};

use crate::common::children::{Child, Parent, children};
use crate::common::gpu::{gpu, stream};
use crate::common::{array, assert_shows, kernel, lacks_nvrtc};

/// The toolkit's stub has the driver's name, and refuses every call.
const STUB: &str = "int cuInit() { return 34; } int cuDriverGetVersion() { return 34; }";

pub fn tests() -> Vec<Child> {
    let mut with_kernels = children![with_driver =>
        a_module_is_unloaded_behind_its_launches_and_graphs,
        a_module_that_another_library_has_captured_stays,
        errors_that_end_the_context_are_faults,
    ];
    let is_ignored = lacks_nvrtc();
    with_kernels.iter_mut().for_each(|test| test.is_ignored = is_ignored);
    let plain = children![with_driver =>
        a_gpu_without_pools_is_used,
        peers_can_reach_memory_that_is_lent,
        peers_copy_in_the_order_of_their_streams,
        no_call_would_ruin_a_capture,
    ];
    [with_kernels, plain, children![with_only_the_stub => the_stub_is_not_taken_for_no_gpu]]
        .into_iter()
        .flatten()
        .collect()
}

/// Those of the tests that hold for any maker's GPU.
pub fn for_any_gpu(parent: Parent) -> Vec<Child> {
    children![parent =>
        a_module_is_unloaded_behind_its_launches_and_graphs,
        a_gpu_without_pools_is_used,
        peers_copy_in_the_order_of_their_streams,
        no_call_would_ruin_a_capture,
    ]
}

pub fn build(source: &str, library: &Path) {
    let file = library.with_extension("c");
    std::fs::write(&file, source).unwrap();
    let mut compiler = Command::new("c++");
    let name = if library.ends_with("libcuda.so") {
        "libcuda.so.1".as_ref()
    } else {
        library.file_name().unwrap()
    };
    compiler.args([
        "-x",
        "c",
        "-std=gnu17",
        "-shared",
        "-fPIC",
        &format!("-Wl,-soname,{}", name.display()),
        "-o",
    ]);
    assert!(compiler.arg(library).arg(file).status().unwrap().success());
}

/// The stub lies beside the driver under the name that cudarc tries first, as it may with a toolkit.
pub fn with_driver(command: &mut Command) -> Output {
    let folder = tempfile::tempdir().unwrap();
    build(include_str!("driver.c"), &folder.path().join("libcuda.so.1"));
    build(STUB, &folder.path().join("libcuda.so"));
    if command.get_envs().all(|(name, _)| name != "XP_DEVICE") {
        command.env("XP_DEVICE", "cuda");
    }
    with_libraries(command, folder.path())
}

fn with_only_the_stub(command: &mut Command) -> Output {
    let folder = tempfile::tempdir().unwrap();
    build(STUB, &folder.path().join("libcuda.so.1"));
    let output = with_libraries(command.env_remove("XP_DEVICE"), folder.path());
    assert_shows(
        &String::from_utf8_lossy(&output.stderr),
        "libcuda.so.1 is the CUDA toolkit's stub",
    );
    output
}

fn with_libraries(command: &mut Command, folder: &Path) -> Output {
    let others = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let folders = [folder.into()].into_iter().chain(std::env::split_paths(&others));
    command.env("LD_LIBRARY_PATH", std::env::join_paths(folders).unwrap()).output().unwrap()
}

/// One of the variables in driver.c.
pub fn variable(name: &CStr) -> &'static AtomicI32 {
    // SAFETY: each is an `int`, in a library that is never closed.
    unsafe {
        let driver = libc::dlopen(c"libcuda.so.1".as_ptr(), libc::RTLD_NOW);
        libc::dlsym(driver, name.as_ptr()).cast::<AtomicI32>().as_ref().unwrap()
    }
}

fn the_stub_is_not_taken_for_no_gpu() {
    assert_eq!(Device::current().unwrap(), Device::cpu());
}

fn a_gpu_without_pools_is_used() {
    variable(c"test_has_pools").store(0, SeqCst);
    let values: Vec<i32> = (0..1 << 20).collect();
    for _ in 0..40 {
        let (x, zeros) = (array(&values), Array::<u8>::zeros(3).unwrap());
        assert_eq!((x.device(), zeros.to_vec().unwrap()), (gpu(), vec![0; 3]));
        assert!(stream().scope(|| x.to_vec()).unwrap() == values);
        assert_eq!(gpu().pool_usage().unwrap().used_bytes, (4 << 20) + 4);
    }
    assert_eq!(Array::<u8>::zeros(1 << 31).unwrap_err().kind(), ErrorKind::OutOfMemory);
    gpu().release_memory().unwrap();
    assert_eq!(variable(c"test_allocations").load(SeqCst), 0);
}

/// Of the three GPUs, the first and the last are peers.
fn peers_can_reach_memory_that_is_lent() {
    let (x, peers) = (array(&[1]), variable(c"test_peers_with_access"));
    assert_eq!(peers.load(SeqCst), 0);
    x.to_dlpack(None).unwrap();
    assert_eq!(peers.load(SeqCst), 0b100);
}

fn peers_copy_in_the_order_of_their_streams() {
    let [stranger, peer] = [1, 2].map(|number| {
        gpu().to_string().replace('0', &number.to_string()).parse::<Device>().unwrap()
    });
    let (x, counts) = (array(&[1, 2, 3]), || {
        [c"test_waits", c"test_stream_waits"].map(|name| variable(name).swap(0, SeqCst))
    });
    let mut y = peer.scope(|| Array::<i32>::zeros(3)).unwrap();
    counts();
    // The peer's stream waits for the one that wrote `x`, and the host for neither.
    y.copy_from(&x).unwrap();
    assert_eq!((counts(), variable(c"test_enabled_peers").load(SeqCst)), ([0, 1], 1));
    assert_eq!(
        (y.to_vec().unwrap(), y.to_device(gpu()).unwrap().to_vec().unwrap()),
        (vec![1, 2, 3], vec![1, 2, 3])
    );
    // A write of the source waits for the copy.
    let (mut x, zeros) = (x, array(&[0; 3]));
    counts();
    x.copy_from(&zeros).unwrap();
    assert_eq!(counts(), [0, 1]);
    peer.scope(|| Graph::capture(|| y.copy_from(&x))).unwrap().0.replay().unwrap();

    counts();
    let z = x.to_device(stranger).unwrap();
    assert_eq!((counts()[0], z.device(), z.to_vec().unwrap()), (2, stranger, vec![0; 3]));
}

fn no_call_would_ruin_a_capture() {
    let (large, mut pinned) =
        (Array::<u8>::zeros(1 << 21).unwrap(), Array::<u8>::pinned(1 << 21).unwrap());
    stream().scope(|| pinned.copy_from(&large)).unwrap();
    drop((large.to_dlpack(None).unwrap(), large, pinned));
    gpu().release_memory().unwrap();
    let counts =
        [c"test_allocations", c"test_unrelaxed_calls"].map(|name| variable(name).load(SeqCst));
    assert_eq!(counts, [0, 0]);
}

fn a_module_is_unloaded_behind_its_launches_and_graphs() {
    let (modules, is_busy) = (variable(c"test_modules"), variable(c"test_is_busy"));
    let mut y = array(&[0]);
    let mut add = || kernel("", "T y", "y += 1").call_into((), &mut y);
    add().unwrap();
    assert_eq!(modules.load(SeqCst), 0);
    for in_a_graph in [false, true] {
        is_busy.store(1, SeqCst);
        match in_a_graph {
            false => stream().scope(&mut add).unwrap(),
            true => Graph::capture(&mut add).unwrap().0.replay().unwrap(),
        }
        assert_eq!(modules.load(SeqCst), 1);
        is_busy.store(0, SeqCst);
        gpu().synchronize().unwrap();
        assert_eq!(modules.load(SeqCst), 0);
    }
    let _graph = Graph::capture(add).unwrap();
    gpu().synchronize().unwrap();
    assert_eq!(modules.load(SeqCst), 1);
}

fn a_module_that_another_library_has_captured_stays() {
    // SAFETY: the stand-in takes any handle for a stream.
    let theirs = unsafe { Stream::from_raw(gpu(), without_provenance_mut(16)) }.unwrap();
    let mut y = array(&[0]);
    variable(c"test_is_capturing").store(1, SeqCst);
    theirs.scope(|| kernel("", "T y", "y += 1").call_into((), &mut y)).unwrap();
    variable(c"test_is_capturing").store(0, SeqCst);
    gpu().synchronize().unwrap();
    assert_eq!(variable(c"test_modules").load(SeqCst), 1);
}

fn errors_that_end_the_context_are_faults() {
    let (add, mut y) = (kernel("", "T y", "y += 1"), array(&[0]));
    for code in [226, 700, 721, 810, 911, 701, 9999] {
        variable(c"test_launch_code").store(code, SeqCst);
        let kind = if [701, 9999].contains(&code) { ErrorKind::Device } else { ErrorKind::Fault };
        assert_eq!(add.call_into((), &mut y).unwrap_err().kind(), kind, "{code}");
    }
}
