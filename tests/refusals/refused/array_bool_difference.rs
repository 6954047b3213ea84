fn main() {
    let mask = xp::array![true, false].unwrap();
    let _ = xp::ops::sub(&mask, true);
}
