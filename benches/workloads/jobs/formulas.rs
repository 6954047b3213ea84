//! The jobs as a user would write them, with no thought for schedules.

use std::f32::consts::FRAC_1_SQRT_2;

use xp::{Atomic, Axis, Element, Float, View, bf16, coordinate, gpu, reduce};

#[xp::fuse]
pub fn rms_norm(x: bf16, w: bf16) -> bf16 {
    let v = x.to_f32();
    bf16::from_f32(v / (reduce::mean(v * v, Axis(-1)) + 1e-6).sqrt() * w.to_f32())
}

#[xp::fuse]
pub fn add_rms_norm(x: bf16, r: bf16, w: bf16) -> (bf16, bf16) {
    let v = x.to_f32() + r.to_f32();
    let y = v / (reduce::mean(v * v, Axis(-1)) + 1e-6).sqrt() * w.to_f32();
    (bf16::from_f32(v), bf16::from_f32(y))
}

#[xp::fuse]
pub fn softmax<T: Float>(x: T) -> T {
    let x: f32 = x.cast();
    let e = (x - reduce::max(x, Axis(-1))).exp();
    (e / reduce::sum(e, Axis(-1))).cast()
}

#[xp::fuse]
pub fn cross_entropy(x: bf16, target: i32) -> f32 {
    let v = x.to_f32();
    let m = reduce::max(v, Axis(-1));
    let is_target = coordinate(x, Axis(-1)) == target as usize;
    let picked = reduce::sum(if is_target { v } else { 0.0 }, Axis(-1));
    reduce::sum((v - m).exp(), Axis(-1)).ln() + m - picked
}

#[xp::fuse]
pub fn rms_backward(x: bf16, w: bf16, dy: bf16) -> (bf16, f32) {
    let (v, g) = (x.to_f32(), dy.to_f32());
    let r = 1.0 / (reduce::mean(v * v, Axis(-1)) + 1e-6).sqrt();
    let (h, gw) = (v * r, g * w.to_f32());
    let dx = (gw - h * reduce::mean(gw * h, Axis(-1))) * r;
    (bf16::from_f32(dx), reduce::sum(g * h, Axis(0)))
}

#[xp::fuse]
pub fn swiglu(a: bf16, b: bf16) -> bf16 {
    let a = a.to_f32();
    bf16::from_f32(a / (1.0 + (-a).exp()) * b.to_f32())
}

#[xp::fuse]
pub fn quantize(x: bf16) -> (i8, f32) {
    let v = x.to_f32();
    let scale = reduce::max(v.abs(), Axis(-1)) / 127.0;
    ((v / scale).round_ties_even() as i8, scale)
}

#[xp::fuse]
pub fn gemv_i8(w: i8, x: bf16) -> f32 {
    reduce::sum(w as f32 * x.to_f32(), Axis(-1))
}

#[xp::fuse]
pub fn batch_norm(x: f32, gain: f32, bias: f32) -> f32 {
    let d = x - reduce::mean(x, Axis([0, 2, 3]));
    (d / (reduce::mean(d * d, Axis([0, 2, 3])) + 1e-5).sqrt() * gain + bias).max(0.0)
}

#[xp::fuse]
pub fn gauss_sum(x: f32, y: f32, b: f32) -> f32 {
    let d = reduce::sum((x - y) * (x - y), Axis(2));
    reduce::sum((-d).exp() * b, Axis(1))
}

#[xp::fuse]
pub fn nearest(x: f32, c: f32) -> usize {
    reduce::argmin(reduce::sum((x - c) * (x - c), Axis(2)), Axis(1))
}

#[xp::fuse]
pub fn heat(c: f32, w: f32, e: f32, n: f32, s: f32, u: f32, d: f32) -> f32 {
    c + 0.1 * (w + e + n + s + u + d - 6.0 * c)
}

#[xp::fuse]
pub fn count(x: u8, bins: &[Atomic<u32>]) {
    bins[x as usize].fetch_add(1);
}

#[xp::fuse]
pub fn embed(id: i32, position: bf16, table: View<bf16, 2>) -> bf16 {
    table[[id as usize, coordinate(position, Axis(-1))]] + position
}

#[xp::fuse]
pub fn black_scholes(s: f32, k: f32, t: f32) -> f32 {
    let root = 0.3 * t.sqrt();
    let d = ((s / k).ln() + 0.065 * t) / root;
    let (a, b) =
        (0.5 + 0.5 * (d * FRAC_1_SQRT_2).erf(), 0.5 + 0.5 * ((d - root) * FRAC_1_SQRT_2).erf());
    s * a - k * (-0.02 * t).exp() * b
}

#[xp::fuse]
pub fn causal_softmax(x: bf16, scale: f32) -> bf16 {
    let is_seen = coordinate(x, Axis(-1)) <= coordinate(x, Axis(-2));
    let s = if is_seen { x.to_f32() * scale } else { f32::NEG_INFINITY };
    let e = (s - reduce::max(s, Axis(-1))).exp();
    (e / reduce::sum(e, Axis(-1))).cast()
}

#[xp::fuse]
pub fn dropout(x: bf16, share: f32, seed: u64) -> bf16 {
    let is_dropped = gpu::random::uniform(seed, coordinate(x, Axis(..)) as u64) < share;
    if is_dropped { bf16::ZERO } else { (x.to_f32() / (1.0 - share)).cast() }
}

/// Each word holds eight weights, and each 128 weights share a scale.
#[xp::fuse]
pub fn times_int4(x: bf16, word: u32, scale: bf16) -> f32 {
    let w = ((word >> (4 * coordinate(x, Axis(-1)))) & 15) as f32 - 8.0;
    reduce::sum(x.to_f32() * w * scale.to_f32(), Axis([-3, -2, -1]))
}
