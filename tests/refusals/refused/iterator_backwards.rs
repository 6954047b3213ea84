#[xp::device]
fn probe(n: u32) -> Option<u32> {
    (0..n).flat_map(|i| 0..i).map(|j| j + 1).rev().next()
}

fn main() {}
