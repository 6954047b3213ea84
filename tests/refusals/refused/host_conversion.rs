#[derive(xp::Value)]
struct Metres(f32);

impl From<Metres> for f32 {
    fn from(metres: Metres) -> Self {
        metres.0 * 100.0
    }
}

#[xp::device]
fn centimetres(length: Metres) -> f32 {
    f32::from(length)
}

fn main() {}
