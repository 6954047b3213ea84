trait Folded {
    fn abs(&self) -> f32 {
        0.0
    }
}

impl Folded for f32 {}

#[xp::device]
fn size(x: &f32) -> f32 {
    x.abs()
}

fn main() {}
