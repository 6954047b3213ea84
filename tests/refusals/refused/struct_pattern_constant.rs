#[derive(PartialEq, xp::Value)]
struct Id(u32);

const FIRST: Id = Id(1);

#[xp::device]
fn is_first(id: Id) -> bool {
    matches!(id, FIRST)
}

fn main() {}
