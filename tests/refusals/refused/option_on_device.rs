#[xp::device(contract)]
fn one() -> u32 {
    1
}

fn main() {}
