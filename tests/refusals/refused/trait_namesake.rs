#[xp::device]
trait Shape {
    fn sides(&self) -> u32 {
        4
    }
}

#[derive(xp::Value)]
struct Triangle(f32);

impl Triangle {
    fn sides(&self) -> u32 {
        3
    }
}

#[xp::device]
impl Shape for Triangle {}

fn main() {}
