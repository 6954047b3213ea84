#[derive(Clone, Copy, xp::Storable)]
#[repr(C)]
struct Pair<T>(T, T);

fn main() {}
