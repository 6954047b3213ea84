//! What is refused when a function is called. What rustc refuses is in tests/refused.

use xp::{ArgSpec, Array, Atomic, Axis, DType, Device, ErrorKind, fuse, gpu, reduce};

use crate::common::{array, assert_shows};
use crate::fuse::rows::softmax;

fn zeros(shape: &[usize]) -> Array<f32> {
    Array::zeros(shape).unwrap()
}

#[track_caller]
fn refused<T: std::fmt::Debug>(outcome: xp::Result<T>, kind: ErrorKind, part: &str) {
    let error = outcome.unwrap_err();
    assert_shows(&error.to_string(), part);
    assert_eq!(error.kind(), kind);
}

#[fuse]
fn step(p: &mut f32, g: f32, rate: f32) -> (f32, f32) {
    *p -= g * rate;
    (*p, reduce::sum(g, Axis(0)))
}

#[test]
fn shapes_that_do_not_fit_are_named_and_nothing_is_written() {
    let mut p = array(&[1.0, 2.0, 3.0]);
    refused(
        step(&mut p, zeros(&[2, 3]), zeros(&[4])),
        ErrorKind::Shape,
        "has shape [4], which do not broadcast",
    );
    refused(
        step(&mut p, zeros(&[2, 3]), 1.0),
        ErrorKind::Shape,
        "kernel `step`: `p` has shape [3], but is updated with values of shape [2, 3]; a `&mut` parameter is never broadcast",
    );
    refused(
        step::call_into(&mut p, array(&[1.0; 3]), 1.0, (&mut zeros(&[3]), &mut zeros(&[2]))),
        ErrorKind::Shape,
        "kernel `step`: result 1 has shape [], but its output has shape [2]",
    );
    assert_eq!(p.to_vec().unwrap(), [1.0, 2.0, 3.0]);
}

#[test]
fn a_clash_names_the_arguments_that_it_comes_from() {
    #[fuse]
    fn product(_unused: f32, x: f32, y: f32) -> f32 {
        x * reduce::sum(y, Axis(0))
    }

    refused(
        product(zeros(&[3]), zeros(&[2, 3]), zeros(&[5, 4])),
        ErrorKind::Shape,
        "kernel `product`: `x` has shape [2, 3] and `y` has shape [5, 4], which do not broadcast",
    );
}

#[test]
fn axes_must_be_there_and_have_elements() {
    let x = zeros(&[2, 0]);
    for (axis, message) in [
        (
            Axis(2),
            "there is no axis 2: shape [2, 0] has 2 dimensions, at tests/loops/fuse/rows.rs:",
        ),
        (Axis(-1000), "there is no axis -1000"),
        (Axis([0, -2]), "names axis 0 of shape [2, 0] twice"),
        (Axis([1, 1]), "names axis 1 of shape [2, 0] twice"),
        (Axis(1), "has no elements along those axes of shape [2, 0]"),
    ] {
        refused(softmax(&x, axis), ErrorKind::Shape, message);
    }
    refused(softmax(1.0, Axis(0)), ErrorKind::Shape, "shape [] has 0 dimensions");
    assert_eq!(
        format!("{:?}", [Axis(-1), Axis([2, 0]), Axis(..)]),
        "[Axis(-1), Axis([2, 0]), Axis(..)]"
    );
}

#[test]
fn arrays_must_be_real_writable_and_on_one_device() {
    let spec = ArgSpec::array(DType::F32, [2]).unwrap();
    refused(
        softmax(&spec, Axis(0)),
        ErrorKind::Argument,
        "`x` was given an `ArgSpec`, which only a `plan` takes",
    );
    refused(
        step::plan(1.0, &spec, 1.0),
        ErrorKind::Argument,
        "`p` is updated in place, so it must be an array",
    );
    let spec = ArgSpec::array(DType::F64, [2]).unwrap();
    refused(
        softmax::plan(&spec, Axis(0)),
        ErrorKind::DType,
        "`x` is float32, but was described as float64",
    );

    let [cpu, mut sim] =
        ["cpu", "sim"].map(|name| name.parse::<Device>().unwrap().scope(|| zeros(&[2])));
    refused(step(&mut sim, &cpu, 1.0), ErrorKind::Device, "`g` is on cpu and `p` is on sim");
    refused(
        softmax::call_into(&cpu, Axis(0), &mut sim),
        ErrorKind::Device,
        "`outputs` is on sim and `x` is on cpu",
    );
}

#[test]
fn what_cannot_be_scheduled_is_explained() {
    #[fuse]
    fn branching(x: f32, normalize: bool) -> f32 {
        if normalize { softmax(x, Axis(0)) } else { x }
    }

    #[fuse]
    fn undecided(x: f32, down: bool) -> f32 {
        reduce::sum(x, if down { Axis(0) } else { Axis(1) })
    }

    #[fuse]
    fn ticketed(x: f32, counter: &[Atomic<f32>]) -> f32 {
        reduce::max(counter[0].fetch_add(x), Axis(..))
    }

    #[fuse]
    fn capped(x: f32, cap: f32) -> f32 {
        reduce::with(x, Axis(..), |a, b| cap.min(a + b))
    }

    #[fuse]
    fn threaded(x: f32) -> f32 {
        gpu::block::sum(x)
    }

    #[fuse]
    fn ping(x: f32) -> f32 {
        pong(x)
    }

    #[fuse]
    fn pong(x: f32) -> f32 {
        ping(x)
    }

    let (x, kind) = (zeros(&[2, 2]), ErrorKind::Definition);
    refused(
        branching(&x, true),
        kind,
        "`softmax` is called in a branch or a loop, but looks along axes at tests/loops/fuse/rows.rs:",
    );
    refused(undecided(&x, true), kind, "must be known before any kernel runs");
    refused(
        ticketed(&x, &mut zeros(&[1])),
        kind,
        "takes a value from a whole array that the function may write",
    );
    refused(
        capped(&x, &x),
        ErrorKind::Argument,
        "can use scalars, but nothing that comes from an array",
    );
    refused(threaded(&x), kind, "a fused function has no threads of its own");
    refused(ping(&x), kind, "`ping` leads back to itself");
}
