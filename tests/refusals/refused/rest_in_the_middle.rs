#[xp::kernel]
fn probe(x: &mut [f32]) {
    let [first, .., last] = [1.0, 2.0, 3.0];
    x[0] = first + last;
}

fn main() {}
