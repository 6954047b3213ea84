#[xp::device(rule = through)]
fn round(x: f32) -> f32 {
    x.round()
}

fn through(_: f32, cotangent: f32) -> f32 {
    cotangent
}

fn main() {}
