#[xp::kernel]
fn probe(x: &mut [f32]) {
    let _: Result<f32, ()> = Ok(x[0]);
}

fn main() {}
