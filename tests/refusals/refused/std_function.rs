#[xp::kernel]
fn probe(x: &mut [f32]) {
    x[0] = std::cmp::min(1, 2) as f32;
}

fn main() {}
