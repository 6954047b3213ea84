trait Wrapping {
    fn get_unchecked(&self, at: usize) -> f32;
}

impl Wrapping for [f32; 2] {
    fn get_unchecked(&self, at: usize) -> f32 {
        self[at % 2]
    }
}

#[xp::kernel]
fn probe(x: &mut [f32]) {
    x[0] = [x[0], x[1]].get_unchecked(9);
}

fn main() {}
