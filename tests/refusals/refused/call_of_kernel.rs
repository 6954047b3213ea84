#[xp::kernel]
fn other(x: &mut [f32]) {
    x[0] = 1.0;
}

#[xp::kernel]
fn probe(x: &mut [f32]) {
    other(x);
}

fn main() {}
