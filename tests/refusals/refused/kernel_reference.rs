#[xp::kernel]
fn probe(x: &mut f32) {
    *x = 1.0;
}

fn main() {}
