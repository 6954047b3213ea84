fn main() {
    let x = xp::Array::<i32>::zeros(4).unwrap();
    let _ = x.fft(0);
}
