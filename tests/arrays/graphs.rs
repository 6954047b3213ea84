//! Capturing and replaying, on the current device.

use crate::common::{array, assert_shows, kernel, launch, one_thread};
use xp::{Array, ByValue, Device, ErrorKind, Graph, Launch, RawKernel, Result, Rng, gpu};

#[test]
fn a_capture_runs_nothing_and_freezes_scalars() {
    let (mut x, mut step, mut frozen) = (array(&[0, 10]), Array::scalar(1).unwrap(), 100);
    let (graph, total) = Graph::capture(|| {
        x += &step * frozen;
        x.sum(..)
    })
    .unwrap();
    frozen += 1;
    assert_eq!((x.to_vec().unwrap(), frozen), (vec![0, 10], 101));
    graph.replay().unwrap();
    step.fill(2).unwrap();
    graph.replay().unwrap();
    assert_eq!((x.to_vec().unwrap(), total.item().unwrap()), (vec![300, 310], 610i64));
}

#[test]
fn what_the_closure_makes_is_made_again_by_each_replay() {
    let given = array(&[1, 2]);
    let (graph, made) = Graph::capture(|| {
        let (mut zeros, mut literal) = (Array::<i32>::zeros(2)?, Array::from_vec(vec![5, 6])?);
        zeros += 1;
        literal += &zeros;
        Ok([zeros, literal, given + 1])
    })
    .unwrap();
    (0..3).for_each(|_| graph.replay().unwrap());
    assert_eq!(made.map(|array| array.to_vec().unwrap()), [[1, 1], [6, 7], [2, 3]]);
}

#[test]
fn what_a_capture_was_to_fill_cannot_be_used_before_a_replay() {
    let mut orphan = None;
    let failed = Graph::capture(|| orphan.insert(array(&[10, 20])).item());
    assert!(failed.is_err());
    let (first, made) = Graph::capture(|| Array::from_vec(vec![10, 20])).unwrap();
    let (second, doubled) = Graph::capture(|| Ok(&made * 2)).unwrap();
    for unfilled in [orphan.as_ref().unwrap(), &made] {
        let uses = [
            unfilled.to_vec().map(drop),
            unfilled.sum(..).map(drop),
            unfilled.to_dlpack(None).map(drop),
        ];
        for refusal in uses.into_iter().chain([second.replay()]) {
            assert_shows(
                &refusal.unwrap_err().to_string(),
                "has no values until its graph is replayed",
            );
        }
    }
    assert!(doubled.to_vec().is_err());
    let (both, ()) = Graph::capture(|| first.replay().and(second.replay())).unwrap();
    both.replay().unwrap();
    assert_eq!(doubled.to_vec().unwrap(), [20, 40]);
}

#[test]
fn each_replay_draws_numbers_that_no_other_draw_has() {
    let draw = |rng: &mut Rng| Ok((rng.normal(0f64, 1.0, 100)?, rng.integers::<u64>(.., 100)?));
    let bits = |(floats, integers): &(Array<f64>, Array<u64>)| -> Vec<u64> {
        let floats = floats.to_vec().unwrap().into_iter().map(f64::to_bits);
        floats.chain(integers.to_vec().unwrap()).collect()
    };
    let mut rng = Rng::new(3);
    let (graph, drawn) = Graph::capture(|| draw(&mut rng)).unwrap();
    let (outer, ()) = Graph::capture(|| graph.replay()).unwrap();
    let replayed = [&graph, &graph, &outer, &outer]
        .map(|graph| graph.replay().map(|()| bits(&drawn)).unwrap());
    assert_eq!(replayed[0], bits(&draw(&mut Rng::new(3)).unwrap()));
    let later = (0..4).flat_map(|_| bits(&draw(&mut rng).unwrap()));
    let all: std::collections::HashSet<_> = replayed.into_iter().flatten().chain(later).collect();
    assert_eq!(all.len(), 8 * 200);
}

#[test]
fn temporaries_share_memory_within_a_graph() {
    let (x, mut addresses) = (array(&[0; 1000]), Vec::new());
    let (graph, y) = Graph::capture(|| {
        Ok((0..50).fold(&x + 0, |y, _| {
            addresses.push(y.as_ptr());
            &y + 1
        }))
    })
    .unwrap();
    addresses.sort();
    addresses.dedup();
    drop(x);
    let _reused = array(&[9; 1000]);
    graph.replay().unwrap();
    assert_eq!((addresses.len(), y.to_vec().unwrap()), (2, vec![50; 1000]));
}

#[test]
fn large_reductions_scans_and_sorts_replay() {
    let mut x = Array::<i32>::zeros(300_000).unwrap();
    let (graph, (sum, sums, sorted)) =
        Graph::capture(|| Ok((x.sum(..)?, x.cumsum(..)?, x.slice(xp::s![..3000])?.sorted(0)?)))
            .unwrap();
    for value in [3, -2] {
        x.fill(value).and_then(|()| graph.replay()).unwrap();
        assert_eq!(sum.item().unwrap(), 300_000 * i64::from(value));
        assert!(sums.to_vec().unwrap().into_iter().eq((1..=300_000).map(|n| n * i64::from(value))));
        assert_eq!(sorted.to_vec().unwrap(), [value; 3000]);
    }
}

#[test]
fn raw_launches_keep_their_arguments() {
    #[derive(Clone, Copy)]
    #[repr(C)]
    struct Pair(i32, i64);
    let source = "struct Pair { int a; long long b; }; __global__ void add(Pair p, int by, int* y) { *y += p.a + p.b + by; }";
    let compiled = RawKernel::new(source, "add").unwrap();
    let in_rust = compiled.clone().on_cpu(|call| {
        // SAFETY: that is what the launch passes.
        let Pair(a, b) = unsafe { call.by_value(0) }?;
        call.slice_mut::<i32>(2)?[0] += a + b as i32 + call.scalar::<i32>(1)?;
        Ok(())
    });
    for kernel in [compiled, in_rust] {
        let mut y = array(&[0]);
        let work = || launch(&kernel, one_thread(), (ByValue(Pair(1, 20)), 300, &mut y));
        let (graph, ()) = Graph::capture(work).unwrap();
        (0..2).for_each(|_| graph.replay().unwrap());
        assert_eq!(y.item().unwrap(), 642);
    }
}

#[test]
fn a_graph_can_be_part_of_another() {
    let mut x = array(&[1]);
    let (double, ()) = Graph::capture(|| xp::ops::mul_assign(&mut x, 2)).unwrap();
    let (outer, ()) = Graph::capture(|| (0..3).try_for_each(|_| double.replay())).unwrap();
    drop(double);
    outer.replay().unwrap();
    assert_eq!(x.item().unwrap(), 8);
    let (empty, ()) = Graph::capture(|| Ok(())).unwrap();
    empty.replay().unwrap();
}

#[test]
fn pinned_copies_are_replayed() {
    let device = Device::current().unwrap();
    let [mut input, mut output] = [(); 2].map(|()| Array::<i32>::pinned(2).unwrap());
    let (graph, ()) = Graph::capture(|| output.copy_from(&(input.to_device(device)? + 1))).unwrap();
    input.fill(4).and_then(|()| graph.replay()).unwrap();
    assert_eq!((output.to_vec().unwrap(), input.as_slice().unwrap()), (vec![5, 5], &[4, 4][..]));
    for refusal in [output.as_slice().map(drop), input.as_slice_mut().map(drop)] {
        assert_shows(
            &refusal.unwrap_err().to_string(),
            "a graph or another library holds the array",
        );
    }
    drop(graph);
    assert_eq!(output.as_slice_mut().unwrap(), [5, 5]);
}

#[test]
fn a_failed_check_is_reported_on_whichever_thread_replays() {
    #[xp::kernel]
    fn poke(at: &[u32], y: &mut [u32]) {
        y[at[gpu::index()] as usize] = 1;
    }
    let (mut at, mut y) = (array(&[5u32]), array(&[0u32, 0]));
    let capture = || Graph::capture(|| poke(Launch::grid(1).block(1), &at, &mut y));
    let (graph, ()) = std::thread::scope(|scope| scope.spawn(capture).join()).unwrap().unwrap();
    assert_shows(
        &graph.replay().and_then(|()| y.to_vec()).unwrap_err().to_string(),
        "kernel `poke`: index 5 is out of range",
    );
    at.fill(1).and_then(|()| graph.replay()).unwrap();
    assert_eq!(y.to_vec().unwrap(), [0, 1]);
}

#[test]
fn what_needs_a_result_is_refused() {
    let (x, device) = (array(&[1]), Device::current().unwrap());
    let other = if device == Device::cpu() { Device::sim() } else { Device::cpu() };
    let elsewhere = x.to_device(other).unwrap();
    let refusal = |work: &dyn Fn() -> Result<()>| {
        let error = Graph::capture(work).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Device, "{error}");
        error.to_string()
    };
    assert_eq!(
        refusal(&|| x.item().map(drop)),
        "reading an array on the host is not possible while a graph is captured: nothing runs until a replay"
    );
    assert_shows(&refusal(&|| device.synchronize()), "waiting for a device");
    assert_shows(&refusal(&|| device.stream().record().map(drop)), "recording an event");
    assert_shows(&refusal(&|| elsewhere.as_slice().map(drop)), "using an array on the host");
    assert_shows(&refusal(&|| Array::<u8>::pinned(1).map(drop)), "making a pinned array");
    let event = device.stream().record().unwrap();
    assert_shows(&refusal(&|| event.synchronize()), "waiting for an event");
    assert_shows(&refusal(&|| x.to_device(other).map(drop)), "a graph is being captured on");
    assert_shows(&refusal(&|| elsewhere.to_device(device).map(drop)), "copying between devices");
    assert_shows(&refusal(&|| Graph::capture(|| Ok(())).map(drop)), "beginning another capture");
    let copy = kernel("T x", "T y", "y = x");
    let mixed = refusal(&|| copy.call::<Array<i32>>(&elsewhere).map(drop));
    assert_shows(&mixed, &format!("a graph is being captured on {device}, not on {other}"));

    assert!(std::panic::catch_unwind(|| Graph::capture::<()>(|| panic!("in a capture"))).is_err());
    assert_eq!(x.item().unwrap(), 1, "the capture is over");
}
