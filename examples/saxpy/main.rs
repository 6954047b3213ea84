//! The smallest kernel in Rust: `y += a * x`.

mod kernel;

use xp::{Array, Launch};

fn main() -> xp::Result<()> {
    let n = 1_000_003;
    let (x, mut y) = (Array::arange(n)?, Array::from_vec(vec![1.0; n])?);
    kernel::saxpy(Launch::over(n), 2.5, &x, &mut y)?;

    assert!(y.to_vec()?.into_iter().eq((0..n).map(|i| 2.5 * i as f32 + 1.0)));
    println!("on {}: {y}", y.device());
    Ok(())
}
