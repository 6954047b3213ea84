#[xp::kernel]
fn probe(x: &mut [f32]) {
    x[0] = 1.0;
}

fn main() -> xp::Result<()> {
    let x = xp::Array::<f32>::zeros(1)?;
    probe(xp::Launch::over(1), &x)
}
