#[xp::kernel]
fn probe(x: &mut [f32]) {
    let _at = &raw const x[0];
}

fn main() {}
