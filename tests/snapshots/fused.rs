//! Sample fused functions. The stored text has their line numbers, so new ones go at the end.

use xp::{Atomic, Axis, Complex32, coordinate, device, f16, fuse, reduce};

#[fuse]
pub fn axpy(x: f32, w: f32) -> f32 {
    2.0 * x + w
}

#[fuse]
pub fn softmax(x: f32) -> f32 {
    let e = (x - reduce::max(x, Axis(-1))).exp();
    e / reduce::sum(e, Axis(-1))
}

#[fuse]
pub fn standardize(x: f32) -> f32 {
    let d = x - reduce::mean(x, Axis(-1));
    d / (reduce::mean(d * d, Axis(-1)) + 1e-5).sqrt()
}

#[fuse]
pub fn layer_norm(x: f32, w: f32) -> f32 {
    standardize(x) * w
}

#[fuse]
pub fn two_axes(x: f32) -> f32 {
    x / reduce::sum(x, Axis(0)) / reduce::sum(x, Axis(1))
}

#[fuse]
pub fn branch(x: f32, w: f32) -> (f32, f32) {
    let (x, w) = if x > 9.0 { (9.0, w * 2.0) } else { (x, w * 2.0) };
    (x, reduce::sum(w, Axis(..)))
}

#[derive(Clone, Copy, xp::Value)]
struct Sample {
    value: f32,
    weight: f32,
}

#[device]
fn scale(sample: &mut Sample, by: f32) {
    sample.value *= by;
    sample.weight *= by;
}

#[fuse]
pub fn structure(x: f32, w: f32) -> (f32, f32) {
    let mut sample = Sample { value: x, weight: w };
    scale(&mut sample, 3.0);
    (sample.value, reduce::sum(sample.weight, Axis(..)))
}

#[fuse]
pub fn short_loop(x: f32, w: f32) -> (f32, f32) {
    let mut both = [x, w];
    for item in &mut both {
        *item += 1.0;
    }
    (both[0], both[1])
}

#[fuse]
pub fn long_loop(x: f32, w: f32) -> (u32, f32) {
    let (mut rest, mut steps) = (x, 0);
    while rest > 1.0 {
        rest /= 2.0;
        steps += 1;
    }
    (steps, w)
}

#[fuse]
pub fn early_return(x: f32, w: f32) -> (f32, f32) {
    if x < 0.0 {
        return (0.0, w);
    }
    (x.sqrt(), w)
}

#[fuse]
pub fn chosen_reference(x: f32, w: f32) -> f32 {
    let (mut low, mut high) = (0.0, 0.0);
    *(if x < w { &mut low } else { &mut high }) += x;
    low - high
}

#[fuse]
pub fn varying_index(x: f32) -> f32 {
    let mut bins = [0.0; 2];
    bins[x as usize] = x;
    bins[1]
}

#[fuse]
pub fn large_array(x: f32) -> f32 {
    let mut bins = [0.0; 2000];
    bins[x as usize] = x;
    bins[7]
}

#[fuse]
pub fn update(p: &mut f32, w: f32) -> f32 {
    *p -= 0.5 * w;
    reduce::sum(*p * *p, Axis(..))
}

#[fuse]
pub fn gather(x: f32, table: &[f32]) -> f32 {
    x * table[coordinate(x, Axis(0))]
}

#[fuse]
pub fn scatter(x: f32, bins: &[Atomic<f32>]) {
    if x > 0.0 {
        bins[x as usize].fetch_add(1.0);
    }
}

#[fuse]
pub fn checked(x: f32, w: f32) -> f32 {
    assert!(w > 0.0, "{w} is no weight");
    let _unused = 7 / x as i32;
    x
}

#[fuse]
pub fn closure(x: f32) -> f32 {
    reduce::with((x, 1.0), Axis(-1), |a, b| (a.0.max(b.0), a.1 + b.1)).1
}

#[fuse(contract)]
pub fn one_value(x: f32, w: f32) -> f32 {
    let v = x * w;
    (v - reduce::min(v, Axis(-1))).sqrt() * x + w
}

#[fuse]
pub fn narrow_and_complex(x: f32) -> (f16, f32) {
    (f16::from_f32(x), (Complex32::new(x, 1.0) * x).norm())
}
