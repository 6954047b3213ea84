#[xp::kernel]
fn probe(x: &[f32]) -> f32 {
    x[0]
}

fn main() {}
