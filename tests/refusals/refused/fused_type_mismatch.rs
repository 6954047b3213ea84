#[xp::fuse]
fn total(x: f32, n: i32) -> f32 {
    xp::reduce::sum(n, xp::Axis(0)) as f32 + x.powi(x)
}

fn main() {}
