//! Gradients of fused functions on the current device: against central differences, against values that are worked out by
//! hand where those fail, and against PyTorch.

mod along;
mod arithmetic;
mod built;
mod closures;
mod data;
mod flow;
mod forms;
mod gathers;
mod jobs;
mod mistakes;
mod random;
mod rules;

use xp::{Array, Element, IntoShape, Result, Rng};

/// Uniform between `low` and `high`.
fn between(seed: u64, shape: impl IntoShape, low: f64, high: f64) -> Array<f64> {
    Rng::new(seed).uniform(low, high, shape).unwrap()
}

fn draw(seed: u64, shape: impl IntoShape) -> Array<f64> {
    between(seed, shape, -1.0, 1.0)
}

fn values<T: Element>(array: &Array<T>) -> Vec<f64> {
    array.to_vec().unwrap().into_iter().map(Element::cast).collect()
}

/// Compares a gradient with central differences. It must not be zero throughout, which would show little.
#[track_caller]
fn check(
    x: &Array<f64>,
    gradient: &Array<f64>,
    cotangent: &Array<f64>,
    function: impl FnMut(&Array<f64>) -> Result<Array<f64>>,
) {
    if let Err(why) = xp::check_gradient(x, gradient, cotangent, function) {
        panic!("{why}");
    }
    assert!(values(gradient).iter().any(|&one| one != 0.0), "the gradient is zero");
}

/// Checks the gradient of a function of one array, for a random cotangent.
macro_rules! check_one {
    ($function:ident($x:expr $(, $more:expr)*)) => {{
        let x: &xp::Array<f64> = $x;
        let cotangent = super::draw(99, $function(x $(, $more)*).unwrap().shape());
        let gradient = $function::grad(x $(, $more)*, &cotangent).unwrap();
        super::check(x, &gradient, &cotangent, |x| $function(x $(, $more)*));
    }};
}

/// The same for a function whose first two parameters have gradients.
macro_rules! check_two {
    ($function:ident($x:expr, $y:expr $(, $more:expr)*)) => {{
        let (x, y): (&xp::Array<f64>, &xp::Array<f64>) = ($x, $y);
        let cotangent = super::draw(99, $function(x, y $(, $more)*).unwrap().shape());
        let (dx, dy) = $function::grad(x, y $(, $more)*, &cotangent).unwrap();
        super::check(x, &dx, &cotangent, |x| $function(x, y $(, $more)*));
        super::check(y, &dy, &cotangent, |y| $function(x, y $(, $more)*));
    }};
}
use {check_one, check_two};
