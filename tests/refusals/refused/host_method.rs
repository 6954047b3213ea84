#[derive(xp::Value)]
struct Gain(f32);

impl Gain {
    fn get(&self) -> f32 {
        self.0
    }
}

#[xp::kernel]
fn probe(gain: Gain, x: &mut [f32]) {
    x[0] *= gain.get();
}

fn main() {}
