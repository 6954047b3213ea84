#[derive(xp::Value)]
struct Settings {
    letter: char,
}

fn main() {}
