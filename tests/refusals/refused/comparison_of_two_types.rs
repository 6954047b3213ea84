#[derive(PartialEq, xp::Value)]
struct Kilometres(u32);

#[derive(PartialEq, xp::Value)]
struct Metres(u32);

impl PartialEq<Metres> for Kilometres {
    fn eq(&self, other: &Metres) -> bool {
        self.0 * 1000 == other.0
    }
}

#[xp::device]
fn same(a: Kilometres, b: Metres) -> bool {
    a == b
}

fn main() {}
