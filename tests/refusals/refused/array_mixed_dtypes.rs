fn main() {
    let (x, y) = (xp::array![1.0f32].unwrap(), xp::array![1.0f64].unwrap());
    let _ = &x + &y;
}
