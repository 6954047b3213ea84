#[derive(xp::Value)]
struct Guard(u32);

impl Drop for Guard {
    fn drop(&mut self) {}
}

#[xp::kernel]
fn probe(_guard: Guard) {}

fn main() {}
