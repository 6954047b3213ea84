//! What every device offers besides kernels: properties, copies, events, the pool, and ways to watch it.

use std::fmt::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::common::children::{assert_passes, in_own_process};
use crate::common::{array, assert_shows, kernel};
use tracing::span::{Attributes, Id, Record};
use xp::{Array, Device, ErrorKind, Graph, Stream, assert_no_transfers, s};

#[test]
fn all_devices_describe_themselves() {
    let all = Device::all();
    assert_eq!(all[Device::gpu_count()..], [Device::cpu(), Device::sim()]);
    for device in all {
        let properties = device.properties().unwrap();
        assert!(!properties.name.is_empty() && properties.processors > 0, "{properties:?}");
        assert!((1..=properties.memory_bytes).contains(&properties.free_bytes), "{properties:?}");
        assert_eq!(properties.compute_capability.is_some(), device.ordinal().is_some());
    }
}

#[test]
fn views_move_between_all_devices() {
    for (from, to) in Device::all()
        .into_iter()
        .flat_map(|from| Device::all().into_iter().map(move |to| (from, to)))
    {
        let x = from.scope(|| Array::<i32>::arange(6)?.reshape([2, 3])).unwrap();
        let moved = x.t().to_device(to).unwrap();
        assert_eq!((moved.device(), moved.to_vec().unwrap()), (to, vec![0, 3, 1, 4, 2, 5]));

        let mut y = to.scope(|| Array::<i32>::zeros([3, 3])).unwrap();
        y.slice_mut(s![..;-1, 1]).unwrap().copy_from(&x.slice(s![1]).unwrap()).unwrap();
        y.slice_mut(s![1]).unwrap().copy_from(&x.slice(s![0]).unwrap()).unwrap();
        assert_eq!(y.to_vec().unwrap(), [0, 5, 0, 0, 1, 2, 0, 3, 0]);
        assert_eq!(x.slice(s![.., ..0]).unwrap().to_device(to).unwrap().shape(), [2, 0]);

        let message = "an array of shape [2, 3] cannot be copied into one of shape [3, 3]";
        assert_eq!(y.copy_from(&x).unwrap_err().to_string(), message);
        let other = from.scope(|| Array::<f32>::zeros([3, 3])).unwrap().into_dyn();
        assert_eq!(y.into_dyn().copy_from(&other).unwrap_err().kind(), ErrorKind::DType);
    }
}

#[test]
fn a_pinned_array_goes_there_and_back_on_a_stream() {
    let device = Device::current().unwrap();
    let mut host = Array::<f32>::pinned([2, 2]).unwrap();
    assert_eq!((host.device(), host.as_slice().unwrap()), (Device::cpu(), &[0.0; 4][..]));
    host.as_slice_mut().unwrap()[3] = 4.0;
    let doubled = Stream::new(device).unwrap().scope(|| host.to_device(device)).unwrap() * 2.0;
    host.copy_from(&doubled).unwrap();
    assert_eq!(host.slice(s![1]).unwrap().as_slice().unwrap(), [0.0, 8.0]);
    assert_shows(&host.t().as_slice().unwrap_err().to_string(), "is not contiguous");
    assert!(Array::<f32>::pinned(0).unwrap().as_slice().unwrap().is_empty());
}

#[test]
fn nothing_writes_under_a_slice() {
    let mut x = Device::cpu().scope(|| array(&[1, 2]));
    let export = x.to_dlpack(None).unwrap();
    assert!(x.as_slice().is_ok() && x.as_slice_mut().is_err());
    drop(export);
    let export = x.to_dlpack_mut(None, xp::dlpack::Abi::Versioned).unwrap();
    assert_shows(&x.as_slice().unwrap_err().to_string(), "another library holds the array");
    drop(export);

    let (clear, mut list) = (kernel("_non_const T x", "", "x = 0"), vec![x]);
    assert_shows(
        &clear.call::<()>(&list).unwrap_err().to_string(),
        "`x` is written, so pass `&mut array`",
    );
    clear.call::<()>(&mut list).unwrap();
    assert_eq!(list[0].as_slice().unwrap(), [0, 0]);
}

#[test]
fn stray_bools_are_not_lent() {
    let mut flags = Device::cpu().scope(|| array(&[true]));
    kernel("", "bool y", "*(char*)&y = 2").call_into((), &mut flags).unwrap();
    assert_eq!(flags.as_slice().unwrap_err().kind(), ErrorKind::Argument);
    assert_eq!(flags.to_vec().unwrap(), [true]);
}

#[test]
fn events_measure_the_time_between_them() {
    let stream = Stream::new(Device::current().unwrap()).unwrap();
    let start = stream.record().unwrap();
    start.synchronize().unwrap();
    std::thread::sleep(Duration::from_millis(20));
    let end = stream.record().unwrap();
    stream.wait(&end).unwrap();
    assert!(end.duration_since(&start).unwrap() >= Duration::from_millis(15));
    assert!(end.is_done().unwrap());
}

#[test]
fn the_pool_keeps_what_is_dropped_until_it_is_released() {
    const LARGE: usize = 512 << 20;
    if let Some(mut alone) = in_own_process("the_pool_keeps_what_is_dropped") {
        return assert_passes(&mut alone);
    }
    let device = Device::current().unwrap();
    let holds = || {
        let usage = device.pool_usage().unwrap();
        [usage.used_bytes, usage.total_bytes].map(|bytes| bytes >= LARGE)
    };
    let x = Array::<u8>::zeros(LARGE).unwrap();
    assert_eq!(holds(), [true, true]);
    drop(x);
    device.synchronize().unwrap();
    assert_eq!(holds(), [false, true]);
    device.release_memory().unwrap();
    assert_eq!(holds(), [false, false]);
}

#[test]
fn a_forbidden_transfer_names_its_line() {
    let (x, other) = (array(&[1.0, 2.0]), "sim:9".parse().unwrap());
    let mut pinned = Array::<f64>::pinned(2).unwrap();
    let mut copies: [(&mut dyn FnMut(), u32, &str); 6] = [
        (&mut || drop(x.to_vec()), line!(), "16 bytes are copied to the host"),
        (&mut || drop(x.sum(..).unwrap().item()), line!(), "8 bytes are copied to the host"),
        (&mut || drop(Array::from_vec(vec![1u8])), line!(), "1 byte is copied from the host"),
        (&mut || drop(x.to_device(other)), line!(), "to sim:9"),
        (&mut || drop(pinned.copy_from(&x)), line!(), "to cpu"),
        (&mut || drop(xp::array![1, 2]), line!(), "8 bytes are copied from the host"),
    ];
    for (copy, line, what) in &mut copies {
        let panic = catch_unwind(AssertUnwindSafe(|| assert_no_transfers(&mut *copy))).unwrap_err();
        assert_shows(
            panic.downcast_ref::<String>().unwrap(),
            &format!("{what} at {}:{line}:", file!()),
        );
        copy();
    }
    let norm = assert_no_transfers(|| (&x * 2.0).sorted(0)?.cumsum(0)?.max(..));
    assert_eq!(norm.unwrap().item().unwrap(), 6.0);
}

#[test]
fn a_benchmark_warms_up_and_returns_the_first_error() {
    let mut calls = 0;
    let timing = xp::benchmark(|| {
        calls += 1;
        std::thread::sleep(Duration::from_millis(2));
        Ok(())
    });
    let timing = timing.unwrap();
    assert!(0.002 <= timing.min && timing.min <= timing.median && timing.median <= timing.max);
    assert!(calls > 7 * timing.calls, "{calls} calls, {timing:?}");
    assert_eq!(xp::benchmark(|| array(&[1]).reshape(2)).unwrap_err().kind(), ErrorKind::Shape);
}

/// Writes down each span's name and fields.
struct Spans(Arc<Mutex<String>>);

impl tracing::Subscriber for Spans {
    fn new_span(&self, span: &Attributes) -> Id {
        let mut text = self.0.lock().unwrap();
        write!(text, "\n{} {}", span.metadata().target(), span.metadata().name()).unwrap();
        span.record(&mut |field: &tracing::field::Field, value: &dyn std::fmt::Debug| {
            write!(text, " {field}={value:?}").unwrap();
        });
        Id::from_u64(1)
    }

    fn enabled(&self, _: &tracing::Metadata) -> bool {
        true
    }

    fn record(&self, _: &Id, _: &Record) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn event(&self, _: &tracing::Event) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

/// Takes the place of a profiler's library, and prints the ranges. The numbers are NVTX's: its table of
/// callbacks, its core module, and that module's `RangePushA` and `RangePop`.
const PROFILER: &str = r#"
    #include <stdio.h>
    int push(const char* name) { return printf("<%s>", name); }
    int pop() { return printf("</>"), fflush(stdout); }
    struct Callbacks { size_t size; int (*functions_of)(int, void****, unsigned*); };
    extern "C" int InitializeInjectionNvtx2(const Callbacks* (*table)(unsigned)) {
        void*** functions;
        unsigned count;
        table(1)->functions_of(1, &functions, &count);
        *functions[9] = (void*)push, *functions[11] = (void*)pop;
        return 1;
    }"#;

/// It runs in a process of its own, with a profiler and an empty cache.
#[test]
fn compiles_and_launches_are_spans_and_ranges() {
    if std::env::var_os("NVTX_INJECTION64_PATH").is_some() {
        let (text, x) = (Arc::<Mutex<String>>::default(), array(&[1]));
        tracing::subscriber::set_global_default(Spans(text.clone())).unwrap();
        let (graph, ()) = Graph::capture(|| Ok(())).unwrap();
        xp::range("step", || kernel("T x", "T y", "y = x").call::<Array<i32>>(&x)).unwrap();
        graph.replay().unwrap();
        return eprintln!("{}", text.lock().unwrap());
    }
    let folder = tempfile::tempdir().unwrap();
    let [source, library] = ["profiler.cpp", "profiler.so"].map(|name| folder.path().join(name));
    std::fs::write(&source, PROFILER).unwrap();
    let built =
        Command::new("c++").args(["-shared", "-fPIC", "-o"]).args([&library, &source]).status();
    assert!(built.unwrap().success());
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.args(["are_spans_and_ranges", "--nocapture"]).env("NVTX_INJECTION64_PATH", &library);
    let output = child.env("XP_CACHE_DIR", folder.path().join("cache")).output().unwrap();
    let [ranges, spans] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_shows(&ranges, "<step><compile kernel `probe`></><probe></></><replay></>");
    assert_shows(&spans, "xp range name=\"step\"\nxp compile subject=\"kernel `probe`\" target=");
    assert_shows(&spans, "xp launch kernel=\"probe\" blocks=[1, 1, 1] threads=");
}
