#[xp::kernel]
fn probe(x: &mut [f32]) {
    let twice = |v: f32| 2.0 * v;
    x[0] = twice(1.0);
}

fn main() {}
