#[xp::kernel]
fn probe(x: &mut [f32]) {
    let ((n, 0) | (_, n)) = (x.len(), 1);
    x[n] = 1.0;
}

fn main() {}
