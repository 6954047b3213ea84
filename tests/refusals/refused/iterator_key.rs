#[derive(PartialEq, Eq, PartialOrd, xp::Value)]
struct Descending(u32);

impl Ord for Descending {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        other.0.cmp(&self.0)
    }
}

#[xp::device]
fn probe(n: u32) -> Option<u32> {
    (0..n).min_by_key(|&i| Descending(i))
}

fn main() {}
