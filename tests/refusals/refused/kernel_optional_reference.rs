#[xp::kernel]
fn probe(x: Option<&f32>) {}

fn main() {}
