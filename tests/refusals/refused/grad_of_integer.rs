#[xp::fuse(grad(n))]
fn power(x: f32, n: i32) -> f32 {
    x.powi(n)
}

fn main() {}
