trait Padded {
    fn len(&self) -> usize {
        5
    }
}

impl Padded for [f32; 3] {}

#[xp::device]
fn count(items: [f32; 3]) -> usize {
    items.len()
}

fn main() {}
