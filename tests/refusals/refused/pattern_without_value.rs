#[xp::kernel]
fn probe(x: &mut [f32]) {
    let (a, b);
    (a, b) = (0, 1.0);
    x[a] = b;
}

fn main() {}
