fn halved(x: f32) -> f32 {
    x / 2.0
}

#[xp::device]
fn both(x: [f32; 2]) -> [f32; 2] {
    x.map(halved)
}

fn main() {}
