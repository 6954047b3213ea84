#[derive(PartialEq, xp::Value)]
struct Id(u32);

#[xp::device]
fn same(a: Id, b: Id) -> bool {
    a == b
}

fn main() {}
