//! The two floats of 8 bits as the elements of arrays.

use xp::{Array, ElementwiseKernel, Result, array, f8e4m3, f8e5m2, reduce};

use super::refused;

/// Ties, the least numbers, and the edges of overflow, with the bits that `ml_dtypes` 0.7.0 gives in each format.
const RECORDED: [(f32, u8, u8); 19] = [
    (0.0, 0x00, 0x00),
    (-0.0, 0x80, 0x80),
    (1.0 / 1024.0, 0x00, 0x14),
    (1.01 / 1024.0, 0x01, 0x14),
    (1.0 / 131072.0, 0x00, 0x00),
    (1.01 / 131072.0, 0x00, 0x01),
    (0.3, 0x2a, 0x35),
    (1.0625, 0x38, 0x3c),
    (1.1875, 0x3a, 0x3d),
    (1.125, 0x39, 0x3c),
    (-3.3, 0xc5, 0xc3),
    (448.0, 0x7e, 0x5f),
    (464.0, 0x7e, 0x5f),
    (465.0, 0x7f, 0x5f),
    (-1000.0, 0xff, 0xe4),
    (57344.0, 0x7f, 0x7b),
    (61439.0, 0x7f, 0x7b),
    (61440.0, 0x7f, 0x7c),
    (f32::INFINITY, 0x7f, 0x7c),
];

/// The bits of `x`, with one pattern for every NaN.
fn bits(x: f32) -> u32 {
    if x.is_nan() { u32::MAX } else { x.to_bits() }
}

macro_rules! formats {
    ($($module:ident: $format:ident, $column:tt;)*) => {$(
        mod $module {
            use super::{Array, RECORDED, Result, bits};
            use xp::$format as T;

            #[test]
            fn rounds_as_recorded() -> Result<()> {
                let (values, expected) = (RECORDED.map(|row| row.0), RECORDED.map(|row| row.$column));
                assert_eq!(values.map(|x| T::from_f32(x).to_bits()), expected);
                let rounded = Array::from_slice(values.len(), &values)?.cast::<T>()?.to_vec()?;
                assert_eq!(Vec::from_iter(rounded.into_iter().map(T::to_bits)), expected);
                Ok(())
            }

            #[test]
            fn every_value_is_widened_exactly() -> Result<()> {
                let all = Vec::from_iter((0..=255).map(T::from_bits));
                let wide = Array::from_slice(256, &all)?.cast::<f32>()?.to_vec()?;
                for (narrow, wide) in all.into_iter().zip(wide) {
                    assert_eq!(bits(wide), bits(narrow.to_f32()));
                    assert!(wide.is_nan() || T::from_f32(wide).to_bits() == narrow.to_bits());
                }
                Ok(())
            }

            #[test]
            fn the_device_rounds_as_the_host_does() -> Result<()> {
                let beside = |upper: u32| [(upper << 16).wrapping_sub(1), upper << 16, upper << 16 | 1];
                let values = Vec::from_iter((0..1 << 16).flat_map(beside).map(f32::from_bits));
                let rounded = Array::from_slice(values.len(), &values)?.cast::<T>()?.to_vec()?;
                for (x, found) in values.into_iter().zip(rounded) {
                    assert_eq!(bits(found.to_f32()), bits(T::from_f32(x).to_f32()), "{x}");
                }
                Ok(())
            }

            #[test]
            fn totals_are_made_in_f32_and_order_is_kept() -> Result<()> {
                let x = xp::array![[3.0f32, -0.5, 1.5], [384.0, 256.0, -2.0]]?.cast::<T>()?;
                assert_eq!(x.sum(-1)?.to_vec()?, [4.0f32, 638.0]);
                assert_eq!(x.mean(0)?.to_vec()?, [193.5f32, 127.75, -0.25]);
                assert_eq!(x.max(-1)?.cast::<f32>()?.to_vec()?, [3.0, 384.0]);
                assert_eq!(x.sorted(-1)?.cast::<f32>()?.to_vec()?, [-0.5, 1.5, 3.0, -2.0, 256.0, 384.0]);
                assert_eq!(x.to_string(), x.cast::<f32>()?.to_string());
                Ok(())
            }
        }
    )*};
}

formats! {
    e4m3: f8e4m3, 1;
    e5m2: f8e5m2, 2;
}

#[xp::fuse]
fn scaled(x: f32) -> f32 {
    x / reduce::max(x.abs(), -1) * 448.0
}

#[test]
fn a_widened_call_reads_and_writes_them() -> Result<()> {
    let x = array![1024.0f32, -4096.0, 96.0]?.cast::<f8e5m2>()?;
    let y: Array<f8e4m3> = scaled::widened(&x)?;
    assert_eq!(y.cast::<f32>()?.to_vec()?, [112.0, -448.0, 10.0]);
    Ok(())
}

#[test]
fn a_snippet_computes_with_them() -> Result<()> {
    let twice = ElementwiseKernel::new("float8_e4m3fn x", "float8_e5m2 y", "y = x * 2", "twice")?;
    let y: Array<f8e5m2> = twice.call(&array![1.5f32, 448.0]?.cast::<f8e4m3>()?)?;
    assert_eq!(y.cast::<f32>()?.to_vec()?, [3.0, 896.0]);
    Ok(())
}

#[test]
fn the_npy_format_has_no_code_for_them() -> Result<()> {
    let x = Array::full(2, f8e4m3::MAX)?;
    refused! { DType:
        x.write_npy(Vec::new()) => "xp cannot write float8_e4m3fn in the .npy format; cast the array to float32",
    }
    Ok(())
}
