trait Size {
    fn abs(self) -> Self;
}

#[xp::device]
fn size<T: xp::Element + Size>(x: T) -> T {
    x.abs()
}

fn main() {}
