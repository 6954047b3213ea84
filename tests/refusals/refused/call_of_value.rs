#[xp::kernel]
fn probe(x: &mut [f32]) {
    let sine = f32::sin;
    x[0] = sine(x[0]);
}

fn main() {}
