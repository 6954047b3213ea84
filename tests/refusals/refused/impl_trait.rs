#[xp::device]
fn widen(x: impl xp::Float) -> f64 {
    x.cast()
}

fn main() {}
