//! Trains a small classifier through xp's RMS norm and cross-entropy. At each step it checks their gradients against those of
//! candle's separate operations.

use candle_core::{D, DType, Device, Result, Tensor, Var};
use xp::{Element, Float, coordinate, reduce};

#[xp::fuse]
fn rms_norm<T: Float>(x: T, gain: T) -> T {
    x / (reduce::mean(x * x, -1) + 1e-6.cast()).sqrt() * gain
}

#[xp::fuse]
fn cross_entropy<T: Float>(logits: T, label: usize) -> T {
    let shifted = logits - reduce::max(logits, -1);
    let picked = reduce::sum(if coordinate(logits, -1) == label { shifted } else { 0.cast() }, -1);
    reduce::sum(shifted.exp(), -1).ln() - picked
}

const SAMPLES: usize = 256;
const WIDTH: usize = 32;
const CLASSES: usize = 10;

fn loss_with_xp([first, gain, second]: &[Var; 3], x: &Tensor, labels: &Tensor) -> Result<Tensor> {
    let hidden = xp_candle::call!(rms_norm(&x.matmul(first)?, gain))?;
    xp_candle::call!(cross_entropy(&hidden.relu()?.matmul(second)?, labels))?.mean_all()
}

fn loss_with_candle(
    [first, gain, second]: &[Var; 3],
    x: &Tensor,
    labels: &Tensor,
) -> Result<Tensor> {
    let hidden = x.matmul(first)?;
    let size = (hidden.sqr()?.mean_keepdim(D::Minus1)? + 1e-6)?.sqrt()?;
    let logits = hidden.broadcast_div(&size)?.broadcast_mul(gain)?.relu()?.matmul(second)?;
    (logits.log_sum_exp(D::Minus1)? - logits.gather(labels, 1)?.squeeze(1)?)?.mean_all()
}

/// Numbers between -1 and 1 that look random, and are the same on every device.
fn noise(seed: u64, shape: [usize; 2], device: &Device) -> Result<Tensor> {
    let values =
        (0..(shape[0] * shape[1]) as u64).map(|at| 2.0 * xp::gpu::random::uniform(seed, at) - 1.0);
    Tensor::from_vec(values.collect(), &shape, device)
}

fn greatest(tensor: &Tensor) -> Result<f32> {
    tensor.abs()?.flatten_all()?.max(0)?.to_scalar()
}

fn main() -> Result<()> {
    let device = Device::cuda_if_available(0)?;
    let x = noise(1, [SAMPLES, WIDTH], &device)?;
    let labels = x.matmul(&noise(2, [WIDTH, CLASSES], &device)?)?.argmax_keepdim(1)?;
    let weights = [
        Var::from_tensor(&(noise(3, [WIDTH, WIDTH], &device)? * 0.3)?)?,
        Var::ones(WIDTH, DType::F32, &device)?,
        Var::from_tensor(&(noise(4, [WIDTH, CLASSES], &device)? * 0.3)?)?,
    ];

    let (mut losses, mut worst) = (Vec::new(), 0f32);
    for _ in 0..100 {
        let loss = loss_with_xp(&weights, &x, &labels)?;
        let (ours, theirs) =
            (loss.backward()?, loss_with_candle(&weights, &x, &labels)?.backward()?);
        for weight in &weights {
            let [ours, theirs] =
                [&ours, &theirs].map(|all| all.get(weight).expect("the loss depends on it"));
            worst = worst.max(greatest(&(ours - theirs)?)? / greatest(theirs)?);
            weight.set(&weight.sub(&(ours * 0.5)?)?)?;
        }
        losses.push(loss.to_scalar::<f32>()?);
    }
    let (first, last) = (losses[0], losses[losses.len() - 1]);
    println!("On {:?}, the loss fell from {first:.3} to {last:.3}.", device.location());
    println!("The gradients were within {worst:.1e} of candle's, relative to the greatest.");
    assert!(last < first / 4.0 && worst < 1e-4);
    Ok(())
}
