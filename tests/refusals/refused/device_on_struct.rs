#[xp::device]
struct Gain(f32);

fn main() {}
