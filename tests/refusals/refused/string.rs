#[xp::kernel]
fn probe(x: &mut [f32]) {
    let name = "x";
    x[0] = name.len() as f32;
}

fn main() {}
