//! Gravity between all pairs of bodies: arrays of structs, operators, and functions that serve the host too.

mod kernel;

use kernel::{BLOCK, Body, Vec3, kick, pull};
use xp::gpu::{self, random};
use xp::{Array, Launch};

const STEP: f32 = 0.01;

#[xp::kernel]
fn drift(step: f32, velocities: &[Vec3], bodies: &mut [Body]) {
    if let Some(body) = bodies.get_mut(gpu::index()) {
        body.place += velocities[gpu::index()] * step;
    }
}

fn main() -> xp::Result<()> {
    let n = 1000;
    let body = |i| {
        let [x, y, z] = [1, 2, 3].map(|seed| random::normal(seed, i));
        Body { place: Vec3 { x, y, z }, mass: 1.0 / n as f32 }
    };
    let mut expected: Vec<_> = (0..n as u64).map(body).collect();
    let (mut bodies, mut velocities) = (Array::from_slice(n, &expected)?, Array::zeros(n)?);
    let mut on_host = vec![Vec3::default(); n];

    for _ in 0..10 {
        kick(Launch::over(n).block(BLOCK), STEP, &bodies, &mut velocities)?;
        drift(Launch::over(n), STEP, &velocities, &mut bodies)?;

        for (velocity, body) in on_host.iter_mut().zip(&expected) {
            let pulls = expected.iter().map(|other| pull(body.place, other));
            *velocity += pulls.fold(Vec3::default(), |sum, one| sum + one) * STEP;
        }
        for (body, &velocity) in expected.iter_mut().zip(&on_host) {
            body.place += velocity * STEP;
        }
    }

    let found = bodies.to_vec()?;
    let errors = found.iter().zip(&expected).map(|(a, b)| (a.place - b.place).squared().sqrt());
    let worst = errors.max_by(f32::total_cmp).expect("there are bodies");
    assert!(worst < 1e-5, "a body is off by {worst}");
    println!(
        "on {}: the first body is at {:?}, and none is off by more than {worst:.1e}",
        bodies.device(),
        found[0].place
    );
    Ok(())
}
