#[xp::device]
fn one(_: *const f32) -> u32 {
    1
}

fn main() {}
