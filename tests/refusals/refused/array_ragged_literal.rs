fn main() {
    let _ = xp::array![[1, 2], [3]];
}
