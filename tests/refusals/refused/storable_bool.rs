#[derive(Clone, Copy, xp::Storable)]
#[repr(C)]
struct Pair(u8, bool);

fn main() {}
