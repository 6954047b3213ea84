#[xp::kernel]
fn probe(x: &mut [f32]) {
    match x[0] {
        0.5 => x[0] = 1.0,
        _ => {}
    }
}

fn main() {}
