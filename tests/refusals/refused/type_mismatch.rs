#[xp::kernel]
fn probe(x: &mut [f32]) {
    x[0] = x.len();
}

fn main() {}
