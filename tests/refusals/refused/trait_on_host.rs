trait Shape {
    fn sides(&self) -> u32;
}

#[derive(xp::Value)]
struct Triangle(f32);

#[xp::device]
impl Shape for Triangle {
    fn sides(&self) -> u32 {
        3
    }
}

fn main() {}
