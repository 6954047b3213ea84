#[derive(xp::Value)]
struct Count(usize);

impl std::iter::Sum<u32> for Count {
    fn sum<I: Iterator<Item = u32>>(items: I) -> Self {
        Self(items.count())
    }
}

#[xp::device]
fn probe(n: u32) -> Count {
    (0..n).sum()
}

fn main() {}
