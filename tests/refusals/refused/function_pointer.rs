#[xp::device]
fn one(_: fn(f32)) -> u32 {
    1
}

fn main() {}
