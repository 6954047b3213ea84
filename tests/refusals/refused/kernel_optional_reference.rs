#[xp::kernel]
fn probe(_x: Option<&f32>) {}

fn main() {}
