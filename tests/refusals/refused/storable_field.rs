#[derive(Clone, Copy, xp::Storable)]
#[repr(C)]
struct Pair(u8, Option<u8>);

fn main() {}
