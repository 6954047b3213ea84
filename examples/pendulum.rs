//! Swings many pendulums with a Runge-Kutta step that is generic over its force, and finds how their ends depend on their starts.

use std::ops::{Add, Mul};

use xp::Array;

const STEP: f64 = 0.05;
const STEPS: usize = 40;

/// The angle and the speed of a pendulum, or the rates at which those change.
#[derive(Clone, Copy, xp::Value)]
struct State {
    angle: f64,
    speed: f64,
}

#[xp::device]
impl Add for State {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { angle: self.angle + other.angle, speed: self.speed + other.speed }
    }
}

#[xp::device]
impl Mul<f64> for State {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self { angle: self.angle * factor, speed: self.speed * factor }
    }
}

/// The state after `STEP`, by the classical method of the fourth order.
#[xp::device]
fn runge_kutta(state: State, force: impl Fn(State) -> f64) -> State {
    let rate = |at: State| State { angle: at.speed, speed: force(at) };
    let first = rate(state);
    let second = rate(state + first * (STEP / 2.0));
    let third = rate(state + second * (STEP / 2.0));
    let fourth = rate(state + third * STEP);
    state + (first + (second + third) * 2.0 + fourth) * (STEP / 6.0)
}

#[derive(Clone, Copy, xp::Value)]
enum Model {
    /// The force grows with the angle itself, which is right for small swings.
    Spring,
    Pendulum {
        friction: f64,
    },
}

#[xp::fuse(grad(start))]
fn final_angle(start: f64, model: Model) -> f64 {
    let force = |State { angle, speed }| match model {
        Model::Spring => -angle,
        Model::Pendulum { friction } => -angle.sin() - friction * speed,
    };
    (0..STEPS).fold(State { angle: start, speed: 0.0 }, |state, _| runge_kutta(state, force)).angle
}

fn main() -> xp::Result<()> {
    let starts = Array::<f64>::from_vec((1..=6).map(|at| f64::from(at) / 2.0).collect())?;
    println!("on {}, from the angles {starts:.3}", starts.device());

    // A spring's motion is known exactly.
    let (ends, slopes) = final_angle::value_and_grad(&starts, Model::Spring, 1.0)?;
    let exact = (STEP * STEPS as f64).cos();
    assert!(slopes.to_vec()?.iter().all(|slope| (slope - exact).abs() < 1e-6));
    println!("springs end at {ends:.3}");

    let model = Model::Pendulum { friction: 0.1 };
    let (ends, slopes) = final_angle::value_and_grad(&starts, model, 1.0)?;
    xp::check_gradient(&starts, &slopes, &Array::ones(6)?, |starts| final_angle(starts, model))?;
    println!("pendulums end at {ends:.3}, which moves with the start by {slopes:.3}");
    Ok(())
}
