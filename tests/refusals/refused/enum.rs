#[derive(xp::Value)]
enum Mode {
    Fast,
}

fn main() {}
