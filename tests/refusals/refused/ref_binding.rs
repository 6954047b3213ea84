#[xp::kernel]
fn probe(x: &mut [f32]) {
    let ref mut first = x[0];
    *first = 1.0;
}

fn main() {}
