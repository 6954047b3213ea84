#[xp::kernel]
fn probe(x: &mut [f32]) {
    let _ = xp::gpu::shared::<&f32>();
    x[0] = 1.0;
}

fn main() {}
