#[xp::kernel]
fn probe(x: &mut [f32]) {
    x[0] = x.len() as u128 as f32;
}

fn main() {}
