#[derive(Clone, Copy, xp::Storable)]
#[repr(C)]
struct Pair(u32, [u32; 0]);

fn main() {}
