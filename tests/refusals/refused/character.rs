#[xp::kernel]
fn probe(x: &mut [f32]) {
    let letter = 'a';
    x[0] = letter as u8 as f32;
}

fn main() {}
