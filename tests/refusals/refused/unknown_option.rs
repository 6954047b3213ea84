#[xp::kernel(fast)]
fn probe(x: &mut [f32]) {
    x[0] = 1.0;
}

fn main() {}
