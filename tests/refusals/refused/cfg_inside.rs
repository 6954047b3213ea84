#[xp::kernel]
fn probe(x: &mut [f32]) {
    #[cfg(unix)]
    x.fill(1.0);
}

fn main() {}
