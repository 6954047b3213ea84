fn gain() -> f32 {
    2.0
}

#[xp::kernel]
fn probe(x: &mut [f32]) {
    x[0] *= gain();
}

fn main() {}
