#[xp::kernel]
fn probe(x: &mut [f32]) {
    let mut all = 0..x.len();
    for at in &mut all {
        x[at] = 1.0;
    }
}

fn main() {}
