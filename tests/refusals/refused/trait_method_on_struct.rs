#[derive(Clone, Copy, xp::Value)]
struct Meters(f32);

#[xp::device]
impl Meters {
    fn feet(&self) -> f32 {
        self.0 / 0.3048
    }
}

trait Rough: Sized {
    fn feet(self) -> f32 {
        3.0
    }
}

impl Rough for Meters {}

#[xp::device]
fn height(length: Meters) -> f32 {
    length.feet()
}

fn main() {}
