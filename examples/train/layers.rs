//! All that the model does but for its matrix products. Each gradient comes from the line above its function.

use xp::{View, coordinate, reduce};

#[xp::fuse(grad(place, table))]
pub fn embed(token: u32, place: f32, table: View<f32, 2>) -> f32 {
    table[[token as usize, coordinate(place, -1)]] + place
}

#[xp::fuse(grad(x, gain))]
pub fn rms_norm(x: f32, gain: f32) -> f32 {
    x / (reduce::mean(x * x, -1) + 1e-6).sqrt() * gain
}

/// How much each token attends to itself and to those before it.
#[xp::fuse(grad(score))]
pub fn causal_softmax(score: f32, scale: f32) -> f32 {
    let is_seen = coordinate(score, -1) <= coordinate(score, -2);
    let x = if is_seen { score * scale } else { f32::NEG_INFINITY };
    let e = (x - reduce::max(x, -1)).exp();
    e / reduce::sum(e, -1)
}

#[xp::fuse(grad(gate, x))]
pub fn swiglu(gate: f32, x: f32) -> f32 {
    gate / (1.0 + (-gate).exp()) * x
}

/// The mean over all tokens.
#[xp::fuse(grad(logit))]
pub fn cross_entropy(logit: f32, next: u32) -> f32 {
    let most = reduce::max(logit, -1);
    let picked = reduce::sum(if coordinate(logit, -1) == next as usize { logit } else { 0.0 }, -1);
    reduce::mean(reduce::sum((logit - most).exp(), -1).ln() + most - picked, ..)
}

/// One step of Adam, whose `rate` has been corrected for the moments' start at zero.
#[xp::fuse]
pub fn adam(weight: &mut f32, mean: &mut f32, square: &mut f32, gradient: f32, rate: f32) {
    *mean += 0.1 * (gradient - *mean);
    *square += 0.01 * (gradient * gradient - *square);
    *weight -= rate * *mean / (square.sqrt() + 1e-8);
}
