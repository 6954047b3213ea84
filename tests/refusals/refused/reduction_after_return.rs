#[xp::fuse]
fn positive(x: f32) -> f32 {
    if x < 0.0 {
        return 0.0;
    }
    xp::reduce::sum(x, xp::Axis(0))
}

fn main() {}
