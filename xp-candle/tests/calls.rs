//! Operations on candle's GPU if there is one and the feature `cuda` is on, and else on its CPU.

use std::sync::LazyLock;

use candle_core::{DType, Device, Result, Tensor, Var};
use xp::{Float, reduce};
use xp_candle::{Op, call};

#[xp::fuse]
fn affine<T: Float>(x: T, a: T, b: T, c: T) -> T {
    reduce::sum(a * x + b, -1) * c
}

#[xp::fuse]
fn look_up(index: u32, table: &[f32]) -> f32 {
    table[index as usize]
}

#[xp::fuse]
fn best(x: f32, allowed: bool) -> usize {
    reduce::argmax(if allowed { x } else { f32::MIN }, -1)
}

fn device() -> Device {
    static DEVICE: LazyLock<Device> = LazyLock::new(|| Device::cuda_if_available(0).unwrap());
    DEVICE.clone()
}

fn values(tensor: &Tensor) -> Result<Vec<f64>> {
    // candle overflows its stack when it converts an 8-bit float straight to a double.
    let step = if tensor.dtype() == DType::F8E4M3 { DType::F32 } else { DType::F64 };
    tensor.to_device(&Device::Cpu)?.to_dtype(step)?.to_dtype(DType::F64)?.flatten_all()?.to_vec1()
}

fn tensor(values: &[f64], shape: &[usize], dtype: DType) -> Result<Tensor> {
    Tensor::from_slice(values, shape, &Device::Cpu)?.to_dtype(dtype)?.to_device(&device())
}

#[test]
fn every_float_dtype_takes_any_layout() -> Result<()> {
    for dtype in [DType::F8E4M3, DType::BF16, DType::F16, DType::F32, DType::F64] {
        let x = tensor(&[9.0, 1.0, 2.0, 9.0, 3.0, 4.0], &[2, 3], dtype)?.narrow(1, 1, 2)?.t()?;
        let a = tensor(&[0.5], &[1], dtype)?.broadcast_as(2)?;
        let y = call!(affine(&x, &a, 1, 2.0))?;
        assert_eq!((y.dtype(), y.dims(), values(&y)?), (dtype, &[2][..], vec![8.0, 10.0]));
    }
    Ok(())
}

#[test]
fn doubles_keep_their_digits_and_no_elements_are_no_error() -> Result<()> {
    let x = tensor(&[1.0 + 1e-12], &[1], DType::F64)?;
    assert_eq!(values(&call!(affine(&x, 1, 0, 1))?)?, [1.0 + 1e-12]);
    assert_eq!(values(&call!(affine(&x.narrow(0, 0, 0)?, 1, 1, 1))?)?, [0.0]);
    Ok(())
}

#[test]
fn up_to_three_tensors_get_gradients_in_their_own_dtypes() -> Result<()> {
    let variable =
        |values: &[f64], shape: &[usize], dtype| Var::from_tensor(&tensor(values, shape, dtype)?);
    let x = variable(&[1.0, 2.0, 3.0, 4.0], &[2, 2], DType::F32)?;
    let (a, b) = (variable(&[5.0, 6.0], &[2], DType::F64)?, variable(&[7.0], &[], DType::F32)?);
    let gradients =
        call!(affine(&x.t()?, &a, &b, &tensor(&[2.0], &[], DType::BF16)?))?.backward()?;
    let of = |variable: &Var| values(gradients.get(variable).unwrap());
    assert_eq!(
        [of(&x)?, of(&a)?, of(&b)?],
        [vec![10.0, 10.0, 12.0, 12.0], vec![6.0, 14.0], vec![8.0]]
    );
    let refusal = call!(affine(&x, &a, &b, &b)).unwrap_err().to_string();
    assert!(refusal.contains("but 4 need one"), "{refusal}");
    Ok(())
}

#[test]
fn an_op_gathers_and_takes_masks() -> Result<()> {
    let (table, index) =
        (Var::new(&[5f32, 7.0], &device())?, Tensor::new(&[1u32, 1, 0], &device())?);
    let found = Op::new([look_up::ir()])?.call(&[(&index).into(), (&table).into()])?;
    assert_eq!(values(&found)?, [7.0, 7.0, 5.0]);
    assert_eq!(values(found.backward()?.get(&table).unwrap())?, [1.0, 2.0]);
    let place = Op::new([best::ir()])?
        .call(&[(&found).into(), (&Tensor::new(&[0u8, 1, 1], &device())?).into()])?;
    assert_eq!(place.to_scalar::<i64>()?, 1);
    Ok(())
}

#[test]
fn mistakes_are_named() -> Result<()> {
    let x = Tensor::new(&[1f64, 2.0], &Device::Cpu)?;
    let beyond = [(&Tensor::new(&[2u32], &Device::Cpu)?).into(), (&x.to_dtype(DType::F32)?).into()];
    for (outcome, words) in [
        (
            Op::new([best::ir()])?.call(&[(&x).into(), true.into()]),
            "takes (f32, bool), but the call passes (f64, a number)",
        ),
        (Op::new([look_up::ir()])?.call(&beyond), "calls.rs"),
        (call!(affine(&x, &Tensor::zeros(3, DType::F64, &Device::Cpu)?, 0, 1)), "broadcast"),
        (call!(affine(1.0, 2.0, 3.0, 4.0)), "needs a tensor"),
    ] {
        let message = outcome.unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
    Ok(())
}
