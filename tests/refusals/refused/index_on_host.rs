use std::ops::Index;

#[derive(xp::Value)]
struct Ring([f32; 4]);

#[xp::device]
impl Index<usize> for Ring {
    type Output = f32;

    fn index(&self, at: usize) -> &f32 {
        &self.0[at]
    }
}

impl Index<u64> for Ring {
    type Output = f32;

    fn index(&self, at: u64) -> &f32 {
        &self.0[at as usize % 4]
    }
}

#[xp::device]
fn fifth(ring: Ring) -> f32 {
    ring[4u64]
}

fn main() {}
