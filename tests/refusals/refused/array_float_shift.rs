fn main() {
    let mut x = xp::array![1.0f32, 2.0].unwrap();
    x <<= 1.0f32;
}
