#[xp::fuse]
fn pair(x: f32) -> [f32; 2] {
    [x, x]
}

fn main() {
    let _ = pair(1.0);
}
