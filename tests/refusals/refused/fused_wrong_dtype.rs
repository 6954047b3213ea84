#[xp::fuse]
fn twice(x: f32) -> f32 {
    2.0 * x
}

fn main() {
    let _ = twice(&xp::Array::<f64>::zeros(3).unwrap());
}
