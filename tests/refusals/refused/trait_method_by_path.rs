trait Size: Sized {
    fn abs(self) -> Self {
        self
    }
}

impl Size for f32 {}

#[xp::device]
fn size(x: f32) -> f32 {
    <f32 as Size>::abs(x)
}

fn main() {}
