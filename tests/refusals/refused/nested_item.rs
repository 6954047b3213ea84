#[xp::kernel]
fn probe(x: &mut [f32]) {
    struct One;
    x[0] = 1.0;
}

fn main() {}
