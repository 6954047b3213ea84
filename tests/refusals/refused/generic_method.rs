#[derive(xp::Value)]
struct Gain(f32);

#[xp::device]
impl Gain {
    fn of<T: xp::Float>(self) -> T {
        T::of(0.5)
    }
}

fn main() {}
