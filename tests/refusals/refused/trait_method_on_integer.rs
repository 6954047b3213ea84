trait Root: Sized {
    fn sqrt(self) -> Self {
        self
    }
}

impl Root for u32 {}

#[xp::device]
fn root(n: u32) -> u32 {
    n.sqrt()
}

fn main() {}
