#[xp::device(rule = through)]
fn round(x: f32, scale: f32) -> f32 {
    (x * scale).round()
}

#[xp::device]
fn through(_: f32, scale: f32, cotangent: f32) -> f32 {
    cotangent * scale
}

fn main() {}
