#[xp::device]
fn scaled(x: f32, count: u32) -> f32 {
    x * count
}

fn main() {}
