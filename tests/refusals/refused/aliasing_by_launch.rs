#![forbid(unsafe_code)]

#[xp::kernel]
fn clear(y: &mut [f32]) {
    y[0] = 0.0;
}

// This would let a kernel write an array that is only borrowed for reading.
fn main() {
    let a = xp::Array::<f32>::ones(1).unwrap();
    let mut packer = xp::__private::Packer::default();
    packer.slice::<f32>("y", &a, true);
    let _ = xp::__private::launch::<clear>(xp::Launch::over(1), &mut packer);
}
