#![forbid(unsafe_code)]

// This would let a kernel write an array that is only borrowed for reading.
fn main() {
    let a = xp::Array::<f32>::ones(1).unwrap();
    <xp::Array<f32> as xp::Inputs>::each(&a, &mut |_| {});
}
