#[derive(Clone, Copy, xp::Storable)]
struct Pair(f32, f32);

fn main() {}
