#[xp::device]
trait Size {
    fn size(&self) -> u32;
}

#[xp::device]
impl Size for &mut f32 {
    fn size(&self) -> u32 {
        8
    }
}

fn main() {}
