#[xp::fuse]
fn total(x: f32, axis: isize) -> f32 {
    xp::reduce::sum(x, xp::Axis(axis))
}

fn main() {}
