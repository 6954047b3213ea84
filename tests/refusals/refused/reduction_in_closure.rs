#[xp::fuse]
fn total(x: f32) -> f32 {
    let add_up = |y: f32| xp::reduce::sum(y, -1);
    add_up(x)
}

fn main() {}
