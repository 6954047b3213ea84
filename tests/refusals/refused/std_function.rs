#[xp::kernel]
fn probe(x: &mut [f32]) {
    x[0] = std::hint::black_box(1.0);
}

fn main() {}
