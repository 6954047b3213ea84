#[xp::device]
fn one(_: &dyn Send) -> u32 {
    1
}

fn main() {}
