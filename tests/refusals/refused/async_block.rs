#[xp::kernel]
fn probe(x: &mut [f32]) {
    let _later = async { x.len() };
}

fn main() {}
