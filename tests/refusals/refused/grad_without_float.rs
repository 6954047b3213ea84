#[xp::fuse(grad(x))]
fn best(x: f32) -> usize {
    xp::reduce::argmax(x, -1)
}

fn main() {}
