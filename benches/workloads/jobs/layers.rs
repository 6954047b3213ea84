//! The layers whose gradients are timed, as a user would write them. The tests compare them with PyTorch.

use xp::{Element, Float, coordinate, reduce};

#[xp::fuse(grad(x, w))]
pub fn rms_norm<T: Float>(x: T, w: T) -> T {
    x / (reduce::mean(x * x, -1) + 1e-6.cast()).sqrt() * w
}

#[xp::fuse(grad(x, w, b))]
pub fn layer_norm<T: Float>(x: T, w: T, b: T) -> T {
    let centred = x - reduce::mean(x, -1);
    centred / (reduce::mean(centred * centred, -1) + 1e-5.cast()).sqrt() * w + b
}

#[xp::fuse(grad(x))]
pub fn softmax<T: Float>(x: T) -> T {
    let e = (x - reduce::max(x, -1)).exp();
    e / reduce::sum(e, -1)
}

#[xp::fuse(grad(x))]
pub fn cross_entropy<T: Float>(x: T, target: i64) -> T {
    let most = reduce::max(x, -1);
    let picked = reduce::sum(if coordinate(x, -1) == target as usize { x } else { 0.cast() }, -1);
    reduce::sum((x - most).exp(), -1).ln() + most - picked
}

#[xp::fuse(grad(a, b))]
pub fn swiglu<T: Float>(a: T, b: T) -> T {
    a / (1.cast::<T>() + (-a).exp()) * b
}

#[xp::fuse(grad(x, bias))]
pub fn bias_gelu<T: Float>(x: T, bias: T) -> T {
    let v = x + bias;
    v * 0.5.cast() * (1.cast::<T>() + (v * std::f64::consts::FRAC_1_SQRT_2.cast()).erf())
}

#[xp::fuse(grad(a, b))]
pub fn rotary<T: Float>(a: T, b: T, cos: T, sin: T) -> (T, T) {
    (a * cos - b * sin, b * cos + a * sin)
}

#[xp::fuse(grad(x, y, b))]
pub fn gauss_sum<T: Float>(x: T, y: T, b: T) -> T {
    reduce::sum((-reduce::sum((x - y) * (x - y), 2)).exp() * b, 1)
}
