#[derive(xp::Value)]
struct Id(u32);

impl PartialEq for Id {
    fn eq(&self, other: &Self) -> bool {
        self.0 % 10 == other.0 % 10
    }
}

#[xp::device]
fn same(a: Id, b: Id) -> bool {
    a == b
}

fn main() {}
