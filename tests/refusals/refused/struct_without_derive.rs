struct Gain {
    by: f32,
}

#[xp::kernel]
fn probe(x: &mut [f32]) {
    x[0] *= Gain { by: 2.0 }.by;
}

fn main() {}
