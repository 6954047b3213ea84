//! Runs one launch on copies of its arrays, on each of two devices, and compares what it wrote.

use crate::args::Passed;
use crate::{Arg, Device, Result, Scalar, Strided, bail};

/// `launch` runs the kernel, and `label` names the argument at a position.
pub(super) fn compare(
    devices: [Device; 2],
    args: &[Arg],
    tolerance: f64,
    launch: impl Fn(Device, &[Arg]) -> Result<()>,
    label: impl Fn(usize) -> String,
) -> Result<()> {
    let run_on = |device: Device| {
        let copy = |arg: &Arg| arg.0.array().map(|array| array.copy_span_to(device)).transpose();
        let copies: Vec<_> = args.iter().map(copy).collect::<Result<_>>()?;
        let moved = args.iter().zip(&copies).map(|(arg, copy)| match (arg.0, copy) {
            (Passed::Array { writable, .. }, Some(copy)) => Arg::array(copy, writable),
            _ => *arg,
        });
        device.scope(|| launch(device, &moved.collect::<Vec<_>>()))?;
        device.stream().synchronize().map(|()| copies)
    };
    let (first, second) = (run_on(devices[0])?, run_on(devices[1])?);
    for (at, copies) in first.iter().zip(&second).enumerate() {
        let ((Some(a), Some(b)), Passed::Array { writable: true, .. }) = (copies, args[at].0)
        else {
            continue;
        };
        if a.dtype().is_struct() {
            bail!(Unsupported, "{} holds structs, which cannot be compared", label(at));
        }
        let (bytes_a, bytes_b) = (a.read_bytes()?, b.read_bytes()?);
        let pair = |flat| (element(a, &bytes_a, flat), element(b, &bytes_b, flat));
        let mut differing = (0..a.layout().len()).filter(|&flat| {
            let (x, y) = pair(flat);
            !y.is_near(&x, tolerance)
        });
        if let Some(flat) = differing.next() {
            let ((x, y), [on_a, on_b]) = (pair(flat), devices);
            bail!(
                Mismatch,
                "{} differs in {} of {} elements; at {:?} it is {x:?} on {on_a} and {y:?} on {on_b}",
                label(at),
                1 + differing.count(),
                a.layout().len(),
                coordinates(a.layout().shape(), flat)
            );
        }
    }
    Ok(())
}

fn coordinates(shape: &[usize], flat: usize) -> Vec<usize> {
    let along = |axis: usize| flat / shape[axis + 1..].iter().product::<usize>() % shape[axis];
    (0..shape.len()).map(along).collect()
}

/// The element at a position in C order. `bytes` are those of the array's span, which starts its buffer.
fn element(array: &Strided, bytes: &[u8], flat: usize) -> Scalar {
    let (offset, size) = (array.layout().offset_of(flat), array.dtype().size());
    Scalar::from_bytes(array.dtype(), &bytes[offset as usize * size..][..size])
}
