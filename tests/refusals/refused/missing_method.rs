#[xp::kernel]
fn probe(x: &mut [u32]) {
    x.sort();
}

fn main() {}
