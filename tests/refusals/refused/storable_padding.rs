#[derive(Clone, Copy, xp::Storable)]
#[repr(C)]
struct Pair(u8, f32);

fn main() {}
