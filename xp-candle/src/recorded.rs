//! Puts a call in candle's graph of gradients.

use std::sync::Arc;

use candle_core::op::BackpropOp;
use candle_core::{
    CpuStorage, CudaStorage, CustomOp1, CustomOp2, CustomOp3, Error, Layout, Result, Shape,
    Storage, Tensor, bail,
};
use parking_lot::Mutex;
use xp::Arg;

use crate::forms::{Variant, to_candle};
use crate::{Operand, memory};

pub fn call(variant: Arc<Variant>, operands: &[Operand]) -> Result<Tensor> {
    let shapes =
        |inputs: &[Arg]| match &variant.function.result_shapes(inputs).map_err(Error::wrap)?[..] {
            [(dtype, shape)] => Ok(vec![(to_candle(*dtype)?, Shape::from_dims(shape))]),
            several => bail!(
                "an operation gives one tensor, but the function has {} results",
                several.len()
            ),
        };
    let (storage, shape) = memory::run(operands, shapes, |inputs, outputs| {
        variant.function.call_into(inputs, outputs)
    })?
    .remove(0);
    let tensors =
        operands.iter().enumerate().filter_map(|(at, operand)| Some((at, operand.tensor()?)));
    let is_tracked = |(_, tensor): &(usize, &Tensor)| {
        storage.dtype().is_float() && tensor.dtype().is_float() && tensor.track_op()
    };
    let (positions, tracked): (Vec<_>, Vec<_>) = tensors.filter(is_tracked).unzip();
    if tracked.is_empty() {
        return Ok(untracked((storage, shape)));
    }
    let recorded = Recorded {
        variant,
        operands: operands.into(),
        positions,
        result: Some((storage, shape)).into(),
    };
    match tracked[..] {
        [first] => first.apply_op1(recorded),
        [first, second] => first.apply_op2(second, recorded),
        [first, second, third] => first.apply_op3(second, third, recorded),
        _ => bail!(
            "candle lets three of an operation's tensors have gradients, but {} need one",
            tracked.len()
        ),
    }
}

fn untracked((storage, shape): (Storage, Shape)) -> Tensor {
    Tensor::from_storage(storage, shape, BackpropOp::none(), false)
}

/// A call that has run. candle takes it for an operation on those of its tensors that need a gradient, so the others can be many.
struct Recorded {
    variant: Arc<Variant>,
    operands: Vec<Operand>,
    positions: Vec<usize>,
    /// candle takes it once.
    result: Mutex<Option<(Storage, Shape)>>,
}

impl Recorded {
    fn on_cpu(&self) -> Result<(CpuStorage, Shape)> {
        let Some((Storage::Cpu(storage), shape)) = self.result.lock().take() else {
            bail!("the result is not on the CPU")
        };
        Ok((storage, shape))
    }

    fn on_cuda(&self) -> Result<(CudaStorage, Shape)> {
        let Some((Storage::Cuda(storage), shape)) = self.result.lock().take() else {
            bail!("the result is not on a GPU")
        };
        Ok((storage, shape))
    }

    fn gradients<const N: usize>(&self, cotangent: &Tensor) -> Result<[Option<Tensor>; N]> {
        let (gradient, count) = (self.variant.gradient(&self.positions)?, self.operands.len());
        let tracked = self.positions.iter().filter_map(|&at| self.operands[at].tensor());
        let shapes = |_: &[Arg]| {
            Ok(tracked.map(|tensor| (tensor.dtype(), tensor.shape().clone())).collect())
        };
        let operands = [&self.operands[..], &[cotangent.into()]].concat();
        let found = memory::run(&operands, shapes, |inputs, outputs| {
            gradient.grad_into(&inputs[..count], &inputs[count..], outputs)
        })?;
        let mut found = found.into_iter().map(untracked);
        Ok(std::array::from_fn(|_| found.next()))
    }
}

/// Implements one of candle's traits, whose methods take these arguments for the operands.
macro_rules! custom_op {
    ($trait:ident, [$($operand:tt)*], $gradients:ty, $convert:expr) => {
        impl $trait for Recorded {
            fn name(&self) -> &'static str {
                "xp"
            }

            fn cpu_fwd(&self, $($operand: &CpuStorage, _: &Layout),*) -> Result<(CpuStorage, Shape)> {
                self.on_cpu()
            }

            fn cuda_fwd(&self, $($operand: &CudaStorage, _: &Layout),*) -> Result<(CudaStorage, Shape)> {
                self.on_cuda()
            }

            fn bwd(&self, $($operand: &Tensor,)* _: &Tensor, cotangent: &Tensor) -> Result<$gradients> {
                self.gradients(cotangent).map($convert)
            }
        }
    };
}

custom_op!(CustomOp1, [_], Option<Tensor>, |[only]| only);
custom_op!(CustomOp2, [_ _], (Option<Tensor>, Option<Tensor>), |[a, b]| (a, b));
custom_op!(CustomOp3, [_ _ _], (Option<Tensor>, Option<Tensor>, Option<Tensor>), |[a, b, c]| (a, b, c));
