#![forbid(unsafe_code)]

#[xp::fuse]
fn clear(y: &mut [f32]) {
    y[0] = 0.0;
}

// This would let a kernel write an array that is only borrowed for reading.
fn main() {
    let a = xp::Array::<f32>::ones(1).unwrap();
    let mut arguments = xp::__private::Arguments::new();
    arguments.whole().slice::<f32>("y", &a, true);
    let _ = arguments.call(xp::__private::Instance::of::<clear>().unwrap());
}
