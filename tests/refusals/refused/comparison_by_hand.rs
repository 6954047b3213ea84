#[derive(xp::Value)]
struct Id(u32);

#[xp::device]
impl PartialEq for Id {
    fn eq(&self, other: &Self) -> bool {
        self.0 % 10 == other.0 % 10
    }
}

#[xp::device]
fn same(a: (Id, u8), b: (Id, u8)) -> bool {
    a == b
}

fn main() {}
