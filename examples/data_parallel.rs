//! Trains a small network to tell the arms of a spiral apart. Each rank has all the weights and its own share of the points,
//! and one all-reduce a step adds up their gradients. So the losses are the same on any number of ranks, to rounding.
//!
//! ```sh
//! cargo build --release --features mpi --example data_parallel
//! mpirun -n 4 target/release/examples/data_parallel
//! ```

use std::f32::consts::TAU;
use std::ops::Range;

use xp::group::{Group, Op};
use xp::{Array, Result, Rng, coordinate, reduce, s};

const POINTS: usize = 1200;
const ARMS: usize = 3;
const HIDDEN: usize = 48;
const STEPS: usize = 300;

/// The weights lie in one array, so that one call reduces all their gradients. A hidden unit has a column of it, with its two
/// input weights, its bias, and its weight for each arm.
const INPUTS: Range<usize> = 0..2;
const BIAS: usize = 2;
const OUTPUTS: Range<usize> = 3..3 + ARMS;

#[xp::fuse(grad(x, bias))]
fn activate(x: f32, bias: f32) -> f32 {
    (x + bias).tanh()
}

/// This rank's part of the mean over all ranks' points.
#[xp::fuse(grad(logit))]
fn cross_entropy(logit: f32, arm: u32) -> f32 {
    let most = reduce::max(logit, -1);
    let picked = reduce::sum(if coordinate(logit, -1) == arm as usize { logit } else { 0.0 }, -1);
    reduce::sum(reduce::sum((logit - most).exp(), -1).ln() + most - picked, ..) / POINTS as f32
}

#[xp::fuse]
fn descend(weight: &mut f32, velocity: &mut f32, gradient: f32) {
    *velocity = 0.9 * *velocity + gradient;
    *weight -= 0.1 * *velocity;
}

/// The places of these points, and their arms.
fn spiral(points: Range<usize>) -> Result<(Array<f32>, Array<u32>)> {
    let place = |point: usize| {
        let radius = 0.1 + 0.9 * point as f32 / POINTS as f32;
        let (y, x) = (4.0 * radius + TAU * (point % ARMS) as f32 / ARMS as f32).sin_cos();
        [2.0 * radius * x, 2.0 * radius * y]
    };
    let (places, arms): (Vec<_>, Vec<_>) =
        points.map(|point| (place(point), (point % ARMS) as u32)).unzip();
    Ok((
        Array::from_slice([arms.len(), 2], places.as_flattened())?,
        Array::from_slice([arms.len(), 1], &arms)?,
    ))
}

/// Gives this rank's part of the loss, and fills in its part of the gradients.
fn differentiate(
    weights: &Array<f32>,
    (places, arms): &(Array<f32>, Array<u32>),
    gradients: &mut Array<f32>,
) -> Result<Array<f32>> {
    let (bias, outputs) = (weights.slice(s![BIAS])?, weights.slice(s![OUTPUTS])?);
    let sums = places.matmul(weights.slice(s![INPUTS])?)?;
    let hidden = activate(&sums, &bias)?;
    let (loss, dlogits) = cross_entropy::value_and_grad(hidden.matmul(outputs.t())?, arms, 1.0)?;

    let (dsums, dbias) = activate::grad(&sums, &bias, dlogits.matmul(&outputs)?)?;
    gradients.slice_mut(s![INPUTS])?.copy_from(&places.t().matmul(dsums)?)?;
    gradients.slice_mut(s![BIAS])?.copy_from(&dbias)?;
    gradients.slice_mut(s![OUTPUTS])?.copy_from(&dlogits.t().matmul(hidden)?)?;
    Ok(loss)
}

fn main() -> Result<()> {
    xp::mpi::run(|world| {
        let group = Group::new(world)?;
        let (rank, size) = (group.rank(), group.size());
        let data = spiral(POINTS * rank / size..POINTS * (rank + 1) / size)?;
        // Every rank starts from the first one's weights.
        let mut weights = Rng::new(rank as u64).normal(0.0f32, 0.5, [OUTPUTS.end, HIDDEN])?;
        group.broadcast(&mut weights, 0)?;
        let (mut gradients, mut velocities) = (weights.zeros_like()?, weights.zeros_like()?);

        for step in 1..=STEPS {
            let own_loss = differentiate(&weights, &data, &mut gradients)?;
            group.all_reduce_in_place(&mut gradients, Op::Sum)?;
            descend(&mut weights, &mut velocities, &gradients)?;
            // Only here does the host wait for its GPU.
            if step == 1 || step.is_multiple_of(50) {
                let loss = group.all_reduce(&own_loss, Op::Sum)?.item()?;
                if rank == 0 {
                    println!("step {step:3}: loss {loss:.6}");
                }
                assert!(step < STEPS || loss < 0.1, "the loss has not fallen");
            }
        }
        Ok(())
    })
}
