#[xp::kernel]
fn probe(x: &mut [f32]) {
    println!(concat!("{}", "!"), x[0]);
}

fn main() {}
