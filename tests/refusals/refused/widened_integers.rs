#[xp::fuse]
fn twice(x: f32) -> f32 {
    x + x
}

fn main() {
    let _ = twice::widened::<f32>(xp::Array::<i16>::zeros(3).unwrap());
}
