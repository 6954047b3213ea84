fn main() {
    let mut x = xp::array![1i32, 2].unwrap();
    x /= 2i32;
}
