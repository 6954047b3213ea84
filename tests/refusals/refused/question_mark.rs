#[xp::device]
fn first(x: &[f32]) -> Option<f32> {
    Some(x.get(0)? * 2.0)
}

fn main() {}
