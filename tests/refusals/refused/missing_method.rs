#[xp::kernel]
fn probe(x: &mut [f32]) {
    x.reverse();
}

fn main() {}
