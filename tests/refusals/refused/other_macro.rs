#[xp::kernel]
fn probe(x: &mut [f32]) {
    x[0] = vec![1.0][0];
}

fn main() {}
