//! One kernel over two broadcast arrays, on a GPU if there is one and on the CPU otherwise.

use xp::{Array, Device, ElementwiseKernel};

fn main() -> xp::Result<()> {
    println!("device: {}", Device::current()?);

    let x = Array::<f32>::arange(6)?.reshape([2, 3])?;
    let y = Array::<f32>::arange(3)?;
    let pick = ElementwiseKernel::new(
        "float32 x, float32 y",
        "float32 z",
        "if (x - 2 > y) { z = x * y; } else { z = x + y; }",
        "pick",
    )?;

    let compiled_before = xp::cache_stats().compiles;
    let z: Array<f32> = pick.call((&x, &y))?;
    let compiled = xp::cache_stats().compiles > compiled_before;

    let values = z.to_vec()?;
    println!("result: [{:.0?}, {:.0?}]", &values[..3], &values[3..]);
    println!("kernel: {}", if compiled { "compiled just now" } else { "came from the cache" });
    Ok(())
}
