#[derive(xp::Value)]
struct Settings {
    name: String,
}

fn main() {}
