#[xp::kernel]
fn probe(x: &mut [f32]) {
    let start;
    std::ops::RangeFrom { start } = 1..;
    x[start] = 1.0;
}

fn main() {}
