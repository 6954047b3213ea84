#[xp::fuse(grad(x, weight))]
fn scale(x: f32, w: f32) -> f32 {
    x * w
}

fn main() {}
