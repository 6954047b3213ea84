//! Fits the parameters of a simulation to its output. Pendulums are released from several angles and observed at several
//! times, with noise. The gradient goes back through all steps of the integrator, and finds gravity and the damping.

use xp::{Array, Result, Rng, Storable, reduce};

const STEP: f64 = 0.01;

#[derive(Clone, Copy, Debug, Storable)]
#[repr(C)]
struct Physics {
    gravity: f64,
    damping: f64,
}

/// The angle of a pendulum of 1 m, so many steps after its release.
#[xp::fuse]
fn swing(physics: Physics, release: f64, steps: u32) -> f64 {
    let (mut angle, mut speed) = (release, 0.0);
    for _ in 0..steps {
        speed -= STEP * (physics.gravity * angle.sin() + physics.damping * speed);
        angle += STEP * speed;
    }
    angle
}

#[xp::fuse(grad(physics))]
fn misfit(physics: Physics, release: f64, steps: u32, seen: f64) -> f64 {
    reduce::mean((swing(physics, release, steps) - seen).powi(2), ..)
}

fn main() -> Result<()> {
    let truth = Physics { gravity: 9.81, damping: 0.4 };
    let mut rng = Rng::new(1);
    let releases = rng.uniform(-2.0, 2.0, [16, 1])?;
    let steps = Array::from_vec((1..=16).map(|look| 10 * look).collect())?;
    let seen = swing(truth, &releases, &steps)? + rng.normal(0.0, 0.01, [16, 16])?;

    // Descent with momentum. The misfit is much less sensitive to gravity, which therefore takes longer steps.
    let mut guess = Physics { gravity: 7.0, damping: 1.0 };
    let mut velocity = Physics { gravity: 0.0, damping: 0.0 };
    for round in 0..=60 {
        let (loss, gradient) = misfit::value_and_grad(guess, &releases, &steps, &seen, 1.0)?;
        if round % 10 == 0 {
            println!("round {round:2}: misfit {:.5} at {guess:.3?}", loss.item()?);
        }
        let gradient = gradient.item()?;
        velocity.gravity = 0.5 * velocity.gravity - 6.0 * gradient.gravity;
        velocity.damping = 0.5 * velocity.damping - 1.0 * gradient.damping;
        guess = Physics {
            gravity: guess.gravity + velocity.gravity,
            damping: guess.damping + velocity.damping,
        };
    }
    println!("the truth is {truth:?}");
    assert!(
        (guess.gravity - truth.gravity).abs() < 0.02
            && (guess.damping - truth.damping).abs() < 0.01
    );
    Ok(())
}
