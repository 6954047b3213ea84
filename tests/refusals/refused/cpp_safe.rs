#[xp::device(cpp = "return 1;")]
fn one() -> i32 {
    1
}

fn main() {}
