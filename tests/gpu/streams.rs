//! Order and memory across a GPU's streams: launches, frees, pinned copies, events and graphs.

use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use crate::common::gpu::{gpu, quick, slow, stream};
use crate::common::{array, kernel, trials};
use xp::{Array, Device, ErrorKind, Graph, Stream};

pub fn tests() -> Vec<libtest_mimic::Trial> {
    trials![
        a_read_waits_for_a_write_on_another_stream,
        a_write_and_a_free_wait_for_reads_on_other_streams,
        an_array_outlives_its_stream,
        a_chain_of_launches_stays_in_order,
        eight_threads_share_and_drop_arrays,
        running_out_of_memory_leaves_the_device_usable,
        the_libraries_start_although_the_pool_has_taken_all_memory,
        a_pinned_copy_is_waited_for_only_by_its_reader,
        a_pinned_array_is_kept_until_it_has_been_copied,
        events_time_and_order_streams,
        a_replay_is_ordered_as_a_launch_is,
        graphs_are_built_while_other_threads_wait_for_the_device,
        the_gpu_describes_itself,
    ]
}

fn a_read_waits_for_a_write_on_another_stream() {
    let (slow, quick, first, second) = (slow(), quick(), stream(), stream());
    let y: Array<i32> = first.scope(|| slow.call(array(&[10, 20]))).unwrap();
    assert_eq!(second.scope(|| quick.call::<Array<i32>>(&y)?.to_vec()).unwrap(), [12, 22]);
}

fn a_write_and_a_free_wait_for_reads_on_other_streams() {
    let (slow, quick, readers) = (slow(), quick(), [stream(), stream()]);
    for free in [false, true] {
        let (mut x, other) = gpu().scope(|| (array(&[10, 20]), array(&[70, 80])));
        let first: Array<i32> = readers[0].scope(|| slow.call(&x)).unwrap();
        let second: Array<i32> = readers[1].scope(|| quick.call(&x)).unwrap();
        if free {
            drop(x);
            let _reused: Vec<Array<i32>> = (0..8).map(|_| quick.call(&other).unwrap()).collect();
        } else {
            quick.call_into(&other, &mut x).unwrap();
        }
        assert_eq!([first, second].map(|y| y.to_vec().unwrap()), [[11, 21]; 2]);
    }
}

fn an_array_outlives_its_stream() {
    let slow = slow();
    let y: Array<i32> = stream().scope(|| slow.call(array(&[10, 20]))).unwrap();
    assert_eq!(std::thread::spawn(move || y.to_vec().unwrap()).join().unwrap(), [11, 21]);
}

/// Each kernel may start before the previous has ended, and reads memory that was just freed.
fn a_chain_of_launches_stays_in_order() {
    let quick = quick();
    for len in [1000, 3 << 20] {
        let mut x = gpu().scope(|| Array::<i32>::arange(len)).unwrap();
        for _ in 0..500 {
            x = quick.call(x.slice(xp::s![..;-1]).unwrap()).unwrap();
        }
        assert!(x.to_vec().unwrap().into_iter().eq(500..500 + len as i32));
    }
}

/// Every element of an array is the same number, which the host knows. Each thread takes arrays that
/// others have made, adds them or updates one in place, and leaves the result for whoever comes next.
fn eight_threads_share_and_drop_arrays() {
    const LAUNCHES: usize = 100_000;
    const SIZES: [usize; 3] = [100, 5000, 300_000];
    let (add, bump) = (kernel("T x, T y", "T z", "z = x + y"), kernel("T by", "T z", "z += by"));
    let differs = kernel("T x, T wanted", "raw int32 wrong", "if (x != wanted) wrong[0] = 1");
    let before = gpu().pool_usage().unwrap().used_bytes;
    let start = |len| Mutex::new((Arc::new(gpu().scope(|| array(&vec![1u32; len]))), 1u32));
    let slots: Vec<_> = (0..24).map(|at| start(SIZES[at % 3])).collect();
    let work = |mut state: u64| {
        let mut wrong = array(&[0]);
        for _ in 0..LAUNCHES / 8 {
            state = state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1_442_695_040_888_963_407);
            let slot =
                |shift: u32| &slots[(state >> shift & 7) as usize * 3 + (state >> 32) as usize % 3];
            let [(x, of_x), (y, of_y)] = [40, 45].map(|shift| slot(shift).lock().unwrap().clone());
            let sum = (Arc::new(add.call((&*x, &*y)).unwrap()), of_x.wrapping_add(of_y));
            drop((x, y));
            let (mut old, mut of_old) = std::mem::replace(&mut *slot(50).lock().unwrap(), sum);
            if let Some(old) = Arc::get_mut(&mut old).filter(|_| state >> 63 == 1) {
                bump.call_into(7u32, old).unwrap();
                of_old = of_old.wrapping_add(7);
            }
            differs.call_into((&*old, of_old), &mut wrong).unwrap();
        }
        wrong.item().unwrap()
    };
    thread::scope(|scope| {
        let threads =
            [1, 2, 3, 4, 5, 6, 7, 8].map(|seed| scope.spawn(move || stream().scope(|| work(seed))));
        assert_eq!(threads.map(|thread| thread.join().unwrap()), [0; 8]);
    });
    assert!(gpu().pool_usage().unwrap().used_bytes > before);
    for (x, value) in slots.into_iter().map(|slot| slot.into_inner().unwrap()) {
        assert!(x.to_vec().unwrap().iter().all(|&element| element == value));
    }
    gpu().synchronize().unwrap();
    assert_eq!(gpu().pool_usage().unwrap().used_bytes, before);
}

/// Both when no GPU could have the size, and when arrays have filled this one.
fn running_out_of_memory_leaves_the_device_usable() {
    gpu().scope(|| {
        assert_eq!(Array::<u8>::zeros(1 << 42).unwrap_err().kind(), ErrorKind::OutOfMemory);
        assert_eq!(Array::<u8>::zeros(2).unwrap().to_vec().unwrap(), [0, 0]);
        let (piece, mut held) = (gpu().properties().unwrap().memory_bytes / 10, Vec::new());
        let refusal = loop {
            match Array::<u8>::zeros(piece) {
                Ok(array) => held.push(array),
                Err(why) => break why,
            }
        };
        assert_eq!(refusal.kind(), ErrorKind::OutOfMemory, "{refusal}");
        assert_eq!(array(&[1, 2]).to_vec().unwrap(), [1, 2]);
        let all = held.drain(..).count() * piece;
        assert_eq!(Array::<u8>::zeros(all - piece).unwrap().len(), all - piece, "the pieces join");
        gpu().release_memory().unwrap();
        assert!(gpu().pool_usage().unwrap().total_bytes < piece);

        let theirs = cudarc::driver::CudaContext::new(0).unwrap().new_stream().unwrap();
        Stream::from_cudarc(&theirs)
            .unwrap()
            .scope(|| Array::<u8>::zeros(piece).map(drop))
            .unwrap();
        gpu().release_memory().unwrap();
        assert!(gpu().pool_usage().unwrap().total_bytes < piece, "a foreign stream has freed it");
    });
}

/// No earlier test of this program has loaded a library.
fn the_libraries_start_although_the_pool_has_taken_all_memory() {
    let fill_the_pool = || {
        let mut held = Vec::new();
        for size in [8 << 30, 1 << 30, 64 << 20, 2 << 20] {
            held.extend(std::iter::from_fn(|| Array::<u8>::zeros(size).ok()));
        }
    };
    gpu().scope(|| {
        let x = Array::<f32>::eye(67).unwrap();
        fill_the_pool();
        assert_eq!(x.rfft(0).unwrap().to_vec().unwrap()[0].re, 1.0);
        fill_the_pool();
        assert_eq!(x.matmul(&x).unwrap().to_vec().unwrap()[0], 1.0);
        fill_the_pool();
        assert_eq!(x.solve(&x).unwrap().to_vec().unwrap()[0], 1.0);
        gpu().release_memory().unwrap();
    });
}

fn a_pinned_copy_is_waited_for_only_by_its_reader() {
    let (slow, stream) = (slow(), stream());
    let [mut there, mut back] = [(); 2].map(|()| stream.scope(|| Array::<i32>::pinned(2)).unwrap());
    for by_kernel in [false, true] {
        there.as_slice_mut().unwrap().copy_from_slice(&[10 + i32::from(by_kernel), 20]);
        let queued = stream.scope(|| {
            back.copy_from(&slow.call::<Array<i32>>(there.to_device(gpu())?)?)?;
            stream.record()
        });
        assert!(!queued.unwrap().is_done().unwrap(), "the host has not waited");
        match by_kernel {
            false => assert_eq!(back.as_slice().unwrap(), [11, 21]),
            true => assert_eq!(back.sum(..).unwrap().item().unwrap(), 33),
        }
    }
}

fn a_pinned_array_is_kept_until_it_has_been_copied() {
    let (slow, stream) = (slow(), stream());
    for overwrite in [false, true] {
        let mut source = stream.scope(|| Array::<i32>::pinned(2)).unwrap();
        source.as_slice_mut().unwrap().copy_from_slice(&[10, 20]);
        let copy = stream.scope(|| {
            slow.call::<Array<i32>>(Array::<i32>::zeros(2)?)?;
            source.to_device(gpu())
        });
        if overwrite {
            source.as_slice_mut().unwrap().fill(0);
        }
        drop(source);
        let _reused = stream.scope(|| Array::<i32>::pinned(2)).unwrap();
        assert_eq!(copy.unwrap().to_vec().unwrap(), [10, 20]);
    }
}

fn events_time_and_order_streams() {
    let (slow, first, second) = (slow(), stream(), stream());
    let (x, start) = (gpu().scope(|| array(&[1, 2])), first.record().unwrap());
    first.scope(|| slow.call::<Array<i32>>(&x)).unwrap();
    let end = first.record().unwrap();
    second.wait(&end).unwrap();
    second.synchronize().unwrap();
    assert!(end.is_done().unwrap());
    // The kernel counts 40 million cycles, and no GPU runs at 8 GHz.
    assert!(end.duration_since(&start).unwrap() > Duration::from_millis(5));
    assert_eq!(start.duration_since(&end).unwrap(), Duration::ZERO);
}

fn a_replay_is_ordered_as_a_launch_is() {
    let (slow, quick, streams) = (slow(), quick(), [stream(), stream(), stream()]);
    let (mut x, other) = gpu().scope(|| (array(&[0, 0]), array(&[10, 20])));
    let (graph, y) = gpu().scope(|| Graph::capture(|| slow.call::<Array<i32>>(&x))).unwrap();
    streams[0].scope(|| slow.call_into(&other, &mut x)).unwrap();
    streams[1].scope(|| graph.replay()).unwrap();
    drop((graph, x));
    let _reused: Vec<Array<i32>> =
        (0..8).map(|_| streams[0].scope(|| quick.call(&other)).unwrap()).collect();
    assert_eq!(streams[2].scope(|| quick.call::<Array<i32>>(&y)?.to_vec()).unwrap(), [13, 23]);
}

fn graphs_are_built_while_other_threads_wait_for_the_device() {
    let quick = quick();
    let build = || {
        let x = array(&[1, 2]);
        for _ in 0..200 {
            let (graph, y) = Graph::capture(|| quick.call::<Array<i32>>(&x)).unwrap();
            graph.replay().and_then(|()| gpu().synchronize()).unwrap();
            assert_eq!(y.to_vec().unwrap(), [2, 3]);
        }
    };
    thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(|| stream().scope(build)))));
}

fn the_gpu_describes_itself() {
    let (properties, theirs) =
        (gpu().properties().unwrap(), cudarc::driver::CudaContext::new(0).unwrap());
    let (major, minor) = theirs.compute_capability().unwrap();
    assert_eq!(properties.name, theirs.name().unwrap());
    assert_eq!(properties.compute_capability, Some((major as u32, minor as u32)));
    assert_eq!(Device::all()[0], gpu());
    let mixed = Stream::new(Device::cpu()).unwrap().record().unwrap();
    assert_eq!(
        stream().record().unwrap().duration_since(&mixed).unwrap_err().kind(),
        ErrorKind::Device
    );
}
