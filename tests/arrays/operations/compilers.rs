//! Snippets that some compilers get wrong.

use xp::{Array, ElementwiseKernel, Result, array};

/// ptxas would widen the negation of -32768 to 32768.
#[test]
fn a_sixteen_bit_negation_wraps() -> Result<()> {
    let x = array![i16::MIN, -5]?;
    for (code, expected) in [
        ("short t = -x; y = t", [-32768, 5]),
        ("short t = x > 0 ? x : short(0u - unsigned(x)); y = t", [-32768, 5]),
        ("short t = -x; y = t < short(i)", [1, 0]),
    ] {
        let y: Array<i32> =
            ElementwiseKernel::new("int16 x", "int32 y", code, "negate")?.call(&x)?;
        assert_eq!(y.to_vec()?, expected, "{code}");
    }
    assert_eq!((-&x).cast::<i32>()?.to_vec()?, [-32768, 5]);
    assert_eq!(x.abs()?.cast::<i32>()?.to_vec()?, [-32768, 5]);
    Ok(())
}

/// g++ 12 would take the conversions for `trunc`, and give -0.
#[test]
fn an_integer_has_no_negative_zero() -> Result<()> {
    let x = Array::full(100, -0.5f32)?;
    for (code, expected) in
        [("y = (int)x", 0.0f32), ("y = (long long)(double)x", 0.0), ("y = trunc(x)", -0.0)]
    {
        let y: Array<f32> = ElementwiseKernel::new("T x", "T y", code, "whole")?.call(&x)?;
        assert!(y.to_vec()?.iter().all(|y| y.to_bits() == expected.to_bits()), "{code}");
    }
    Ok(())
}
