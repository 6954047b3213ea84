#[xp::device]
trait Shape {
    fn sides(&self) -> u32 {
        4
    }
}

#[derive(xp::Value)]
struct Triangle(f32);

impl Shape for Triangle {
    fn sides(&self) -> u32 {
        3
    }
}

fn main() {}
