#[derive(xp::Value)]
struct Generation(u32);

impl Clone for Generation {
    fn clone(&self) -> Self {
        Self(self.0 + 1)
    }
}

#[xp::device]
fn reset(all: &mut [Generation]) {
    all.fill(Generation(0));
}

fn main() {}
