#[derive(PartialEq, PartialOrd, xp::Value)]
struct Key(f32);

impl Eq for Key {}

impl Ord for Key {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.0.total_cmp(&other.0)
    }
}

#[xp::device]
fn greatest(keys: [Key; 2]) -> Option<Key> {
    keys.into_iter().max()
}

fn main() {}
