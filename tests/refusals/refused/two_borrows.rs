#[xp::kernel]
fn probe(x: &mut [f32]) {
    let first = &mut x[0];
    x[1] = 2.0;
    *first = 1.0;
}

fn main() {}
