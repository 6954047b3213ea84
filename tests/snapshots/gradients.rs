//! Sample functions whose gradients are stored.

use xp::{fuse, reduce};

#[fuse(grad(x))]
pub fn grad_softmax(x: f32) -> f32 {
    let e = (x - reduce::max(x, -1)).exp();
    e / reduce::sum(e, -1)
}

#[fuse(grad(x, w))]
pub fn grad_branch(x: f32, w: f32) -> f32 {
    if x > 0.0 { (x * w).sqrt() } else { w }
}

#[fuse(grad(x))]
pub fn grad_adding_loop(x: f32, count: f32) -> f32 {
    let mut sum = 1.0;
    for k in 0..count as u32 {
        sum += (x * k as f32).sin();
    }
    sum
}

#[fuse(grad(x))]
pub fn grad_loop(mut x: f32) -> f32 {
    while x > 0.5 {
        x = x.sin();
    }
    x
}

#[fuse(grad(table))]
pub fn grad_gather(x: f32, table: &[f32]) -> f32 {
    x * table[x as usize]
}
