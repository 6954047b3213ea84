//! Who learns of a check that fails on a GPU, and which arrays it spoils. Without a GPU these run on the
//! stand-in driver, which computes nothing, so they look only at what is an error.

use std::process::{Command, Output};
use std::sync::Barrier;
use std::thread;

use xp::{Array, ErrorKind, Graph, Launch, Result, Stream, concatenate};

use crate::common::children::{Child, Parent, children};
use crate::common::gpu::{gpu, stream};
use crate::common::{array, assert_shows, lacks_nvrtc};
use crate::stand_in;

pub fn tests() -> Vec<Child> {
    under(on_a_gpu_or_a_stand_in)
}

pub fn under(parent: Parent) -> Vec<Child> {
    let mut tests = children![parent =>
        only_the_stream_with_the_failure_gets_it,
        threads_on_the_shared_stream_get_their_own_failures,
        a_failure_outlives_its_stream_and_its_thread,
        new_outputs_and_what_is_made_of_them_stay_errors,
        an_updated_array_can_be_read_once_the_error_is_returned,
        display_leaves_the_error_to_be_returned,
        a_failure_is_found_among_many_launches,
        a_failed_replay_spoils_its_outputs_until_the_next,
        a_spoilt_array_is_not_lent,
    ];
    let is_ignored = lacks_nvrtc();
    tests.iter_mut().for_each(|test| test.is_ignored = is_ignored);
    tests
}

fn on_a_gpu_or_a_stand_in(command: &mut Command) -> Output {
    match xp::Device::gpu_count() {
        0 => stand_in::with_driver(command),
        _ => command.env("XP_DEVICE", "cuda").output().unwrap(),
    }
}

/// The stand-in fails a launch whose first argument is this.
const BAD: u64 = 0xbad0_bad0_bad0_bad0;

#[xp::kernel]
fn update(code: u64, y: &mut [i32]) {
    assert!(code != BAD);
    y[0] += 1;
}

#[xp::fuse]
fn make(code: u64, x: i32) -> i32 {
    assert!(code != BAD);
    x + 1
}

fn made(code: u64, x: &Array<i32>) -> Array<i32> {
    make(code, x).unwrap()
}

fn updated(code: u64, y: &mut Array<i32>) {
    update(Launch::grid(1).block(1), code, y).unwrap();
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(outcome: Result<T>, kernel: &str) {
    let error = outcome.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Fault, "{error}");
    assert_shows(&error.to_string(), &format!("kernel `{kernel}`"));
}

/// One thread fails, and then lets the other wait in every way before it looks itself.
fn only_one_thread_is_told(streams: [Stream; 2]) {
    let (x, turn) = (array(&[1, 2]), Barrier::new(2));
    let [failing, innocent] = &streams;
    thread::scope(|scope| {
        scope.spawn(|| {
            failing.scope(|| {
                let y = made(BAD, &x);
                turn.wait();
                turn.wait();
                assert_fails(failing.synchronize(), "make");
                failing.synchronize().unwrap();
                assert_fails(y.to_vec(), "make");
            });
        });
        turn.wait();
        let outcomes = innocent.scope(|| {
            let read = made(0, &x).to_vec().map(drop);
            let event = innocent.record().and_then(|event| event.synchronize());
            [read, event, innocent.synchronize(), gpu().synchronize(), gpu().release_memory()]
        });
        turn.wait();
        outcomes.into_iter().for_each(Result::unwrap);
    });
}

fn only_the_stream_with_the_failure_gets_it() {
    only_one_thread_is_told([stream(), stream()]);
    let (own, other, x) = (stream(), stream(), array(&[1, 2]));
    own.scope(|| made(BAD, &x));
    other.synchronize().and(x.to_vec()).unwrap();
    assert_fails(thread::spawn(move || own.synchronize()).join().unwrap(), "make");
}

fn threads_on_the_shared_stream_get_their_own_failures() {
    only_one_thread_is_told([gpu().stream(), gpu().stream()]);
}

fn a_failure_outlives_its_stream_and_its_thread() {
    let fail = || stream().scope(|| made(BAD, &array(&[1, 2])));
    let y = thread::spawn(fail).join().unwrap();
    assert_eq!(array(&[3]).item().unwrap(), 3);
    assert_fails(gpu().synchronize(), "make");
    gpu().synchronize().unwrap();
    assert_fails(y.to_vec(), "make");
}

fn new_outputs_and_what_is_made_of_them_stay_errors() {
    let x = array(&[1, 2]);
    let before = made(0, &x);
    let (first, second, after) = (made(BAD, &x), made(BAD, &x), made(0, &before));
    let mut spoilt = vec![
        &first + &before,
        &x * 2 + &first,
        stream().scope(|| made(0, &second)),
        concatenate(&[x.view(), first.view()], 0).unwrap(),
    ];
    assert_fails(gpu().synchronize(), "make");
    spoilt.extend([&first + 1, first, second]);
    for _ in 0..2 {
        spoilt.iter().for_each(|y| assert_fails(y.to_vec(), "make"));
        assert_fails(spoilt[0].to_device(xp::Device::cpu()), "make");
        assert!([&x, &before, &after].iter().all(|y| y.to_vec().is_ok()));
    }
    gpu().synchronize().unwrap();
}

fn an_updated_array_can_be_read_once_the_error_is_returned() {
    let (mut y, other) = (array(&[1, 2]), array(&[3]));
    type Wait<'a> = &'a dyn Fn(&Array<i32>) -> Result<()>;
    let waits: [Wait; 4] = [
        &|y| y.to_vec().map(drop),
        &|y| thread::scope(|scope| scope.spawn(|| y.to_vec().map(drop)).join().unwrap()),
        &|_| other.to_vec().map(drop),
        &|_| gpu().stream().record()?.synchronize(),
    ];
    for wait in waits {
        [BAD, 0, BAD].into_iter().for_each(|code| updated(code, &mut y));
        assert_fails(wait(&y), "update");
        y.to_vec().and(made(0, &y).to_vec()).unwrap();
    }

    let bad = made(BAD, &y);
    thread::scope(|scope| drop(scope.spawn(|| stream().scope(|| y += &bad))));
    assert_fails(bad.to_vec(), "make");
    assert_fails(y.to_vec(), "make");

    let (bad, mut pinned) = (made(BAD, &y), Array::<i32>::pinned(2).unwrap());
    assert_fails(bad.to_vec(), "make");
    y += &bad;
    assert_fails(y.to_vec(), "make");
    y.to_vec().unwrap();
    pinned.copy_from(&bad).unwrap();
    assert_fails(pinned.as_slice(), "make");
}

fn display_leaves_the_error_to_be_returned() {
    let (mut y, other) = (array(&[1, 2]), array(&[3]));
    let new = made(BAD, &y);
    assert_shows(&new.to_string(), "<kernel `make`");
    assert_fails(new.to_vec(), "make");

    updated(BAD, &mut y);
    assert_eq!(other.to_string(), "[3]");
    assert_shows(&y.to_string(), "<kernel `update`");
    assert_fails(y.to_vec(), "update");
    y.to_vec().unwrap();
}

/// They are many more than there are records at first, and nothing waits among them.
fn a_failure_is_found_among_many_launches() {
    let x = array(&[1, 2]);
    let results: Vec<_> =
        (0..3000).map(|at| made(if at % 1000 == 700 { BAD } else { 0 }, &x)).collect();
    let mut chain = made(BAD, &x);
    (0..100_000).for_each(|_| chain = made(0, &chain));
    assert_fails(chain.to_vec(), "make");
    let failed = (0..3000).filter(|&at| results[at].to_vec().is_err());
    assert_eq!(failed.collect::<Vec<_>>(), [700, 1700, 2700]);
}

fn a_failed_replay_spoils_its_outputs_until_the_next() {
    let (x, mut input) = (array(&[1, 2]), array(&[1, 2]));
    let (failing, bad) = Graph::capture(|| make(BAD, &x)).unwrap();
    let (outer, ()) = Graph::capture(|| failing.replay()).unwrap();
    for graph in [&failing, &outer, &failing] {
        graph.replay().unwrap();
        assert_fails(gpu().synchronize(), "make");
        assert_fails(bad.to_vec(), "make");
    }

    let (sound, y) = Graph::capture(|| make(0, &input)).unwrap();
    updated(BAD, &mut input);
    sound.replay().unwrap();
    (0..2).for_each(|_| assert_fails(y.to_vec(), "update"));
    sound.replay().unwrap();
    y.to_vec().unwrap();
}

fn a_spoilt_array_is_not_lent() {
    let x = array(&[1, 2]);
    made(0, &x).to_dlpack(None).unwrap();
    assert_fails(made(BAD, &x).to_dlpack(Some(&stream())).map(drop), "make");
}
