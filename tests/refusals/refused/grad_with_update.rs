#[xp::fuse(grad(g))]
fn step(p: &mut f32, g: f32) -> f32 {
    *p -= g;
    *p
}

fn main() {}
