trait Rough: Sized {
    fn exp(self) -> Self {
        self
    }
}

impl Rough for xp::f16 {}

#[xp::device]
fn grown(x: xp::f16) -> xp::f16 {
    x.exp()
}

fn main() {}
