#[xp::kernel]
fn probe(x: &mut [f32]) {
    fn one() -> f32 {
        1.0
    }
    x[0] = one();
}

fn main() {}
