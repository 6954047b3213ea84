#[xp::kernel]
fn probe(x: &mut [f32]) {
    println!("{:?}", (x[0], 1));
}

fn main() {}
