#[derive(xp::Value)]
struct Gain(f32);

#[xp::device]
impl Default for Gain {
    fn default() -> Self {
        Self(1.0)
    }
}

fn main() {}
