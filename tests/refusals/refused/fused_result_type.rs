#[xp::fuse]
fn found(x: f32) -> Option<f32> {
    Some(x)
}

fn main() {
    let _ = found(1.0);
}
