#[xp::fuse]
fn add(x: &mut f32, y: f32) {
    *x += y;
}

fn main() {
    let mut x = xp::Array::<f32>::zeros(3).unwrap();
    let _ = add(&mut x, &x);
}
