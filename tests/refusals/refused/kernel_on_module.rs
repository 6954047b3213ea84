#[xp::kernel]
mod kernels {}

fn main() {}
