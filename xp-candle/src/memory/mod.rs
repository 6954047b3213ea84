//! Lends the memory of candle's tensors to xp, and has candle allocate xp's results.

use candle_core::backend::BackendDevice;
use candle_core::cpu_backend::CpuDevice;
use candle_core::{CpuStorage, DType, Device, Error, Layout, Result, Shape, Storage, bail};
use xp::{Arg, Stream};
use xp_jit::Strided;

use crate::forms::to_xp;
use crate::{Given, Operand};

/// Evaluates `$then` with the vector or the slice that a storage of the enum `$kind` has, if xp has its dtype.
macro_rules! with_elements {
    ($storage:expr, $kind:ident, $elements:ident => $then:expr) => {
        with_elements!($storage, $kind, $elements => $then, U8 U32 I16 I32 I64 F8E4M3 BF16 F16 F32 F64)
    };
    ($storage:expr, $kind:ident, $elements:ident => $then:expr, $($dtype:ident)*) => {
        match $storage {
            $($kind::$dtype($elements) => $then,)*
            _ => bail!("xp has no floats of fewer than 8 bits, and none without a mantissa"),
        }
    };
}

#[cfg(feature = "cuda")]
mod cuda;

/// Holds what must last until the work on a storage has been queued.
#[cfg(feature = "cuda")]
type Guards<'a> = Vec<xp::cudarc::driver::SyncOnDrop<'a>>;
#[cfg(not(feature = "cuda"))]
type Guards<'a> = Vec<&'a ()>;

/// Where a call runs.
struct Place<'a> {
    stream: Stream,
    #[cfg_attr(not(feature = "cuda"), expect(dead_code, reason = "only CUDA's storages need it"))]
    guards: Guards<'a>,
}

impl<'a> Place<'a> {
    fn of(device: &Device) -> Result<Self> {
        let stream = match device {
            Device::Cpu => xp::Device::cpu().stream(),
            #[cfg(feature = "cuda")]
            Device::Cuda(device) => cuda::stream_of(device)?,
            _ => bail!(
                "xp runs on candle's CPU, and with the feature `cuda` on its CUDA devices; not on {device:?}"
            ),
        };
        Ok(Self { stream, guards: Guards::new() })
    }

    fn address(&mut self, storage: &'a Storage) -> Result<usize> {
        match storage {
            Storage::Cpu(storage) => {
                Ok(with_elements!(storage, CpuStorage, all => all.as_ptr().expose_provenance()))
            }
            #[cfg(feature = "cuda")]
            Storage::Cuda(storage) => cuda::address(storage, &mut self.guards),
            _ => bail!("a tensor is on another device than the first"),
        }
    }

    fn address_mut(&mut self, storage: &'a mut Storage) -> Result<usize> {
        match storage {
            Storage::Cpu(storage) => {
                Ok(with_elements!(storage, CpuStorage, all => all.as_mut_ptr().expose_provenance()))
            }
            #[cfg(feature = "cuda")]
            Storage::Cuda(storage) => cuda::address_mut(storage, &mut self.guards),
            _ => bail!("a tensor is on another device than the first"),
        }
    }

    /// # Safety
    ///
    /// The storage at `address` holds the layout, and lasts until the stream's work on it has run.
    unsafe fn array(&self, address: usize, dtype: DType, layout: &Layout) -> Result<Strided> {
        let first = std::ptr::with_exposed_provenance_mut(
            address + layout.start_offset() * dtype.size_in_bytes(),
        );
        let strides: Vec<_> = layout.stride().iter().map(|&stride| stride as isize).collect();
        // SAFETY: the caller's promises.
        unsafe {
            Strided::from_raw_parts(
                self.stream.device(),
                to_xp(dtype)?,
                first,
                layout.dims(),
                &strides,
            )
        }
        .map_err(Error::wrap)
    }
}

/// Lends the operands to `work`, with a new storage for each of the `outputs`, which it must fill. `outputs` takes the operands too.
pub fn run(
    operands: &[Operand],
    outputs: impl FnOnce(&[Arg]) -> Result<Vec<(DType, Shape)>>,
    work: impl FnOnce(&[Arg], &[Arg]) -> xp::Result<()>,
) -> Result<Vec<(Storage, Shape)>> {
    let tensors: Vec<_> = operands.iter().filter_map(Operand::tensor).collect();
    let Some(device) = tensors.first().map(|tensor| tensor.device()) else {
        bail!("an operation needs a tensor")
    };
    if let Some(other) = tensors.iter().find(|tensor| !tensor.device().same_device(device)) {
        bail!("the tensors are on two devices, {device:?} and {:?}", other.device());
    }
    let locked: Vec<_> = tensors.iter().map(|tensor| tensor.storage_and_layout()).collect();
    let mut fresh: Vec<(Storage, Shape)> = Vec::new();
    let (mut place, mut arrays) = (Place::of(device)?, Vec::new());
    for ((storage, layout), tensor) in locked.iter().zip(&tensors) {
        let address = place.address(storage)?;
        // SAFETY: the storage is locked until the work has run on the CPU. On a GPU, candle frees it in the stream of that work.
        arrays.push(unsafe { place.array(address, tensor.dtype(), layout) }?);
    }
    let mut next_array = arrays.iter();
    let arg = |operand: &Operand| match operand.0 {
        Given::Tensor(_) => Arg::array(next_array.next().expect("each tensor has an array"), false),
        Given::Number(number) => number.into(),
    };
    let inputs: Vec<_> = operands.iter().map(arg).collect();

    let (wanted, mut written) = (outputs(&inputs)?, Vec::new());
    for (dtype, shape) in &wanted {
        // SAFETY: `work` fills it, and it is dropped unread if that fails.
        let storage = unsafe {
            match device {
                Device::Cuda(device) => Storage::Cuda(device.alloc_uninit(shape, *dtype)?),
                _ => Storage::Cpu(CpuDevice.alloc_uninit(shape, *dtype)?),
            }
        };
        fresh.push((storage, shape.clone()));
    }
    for ((storage, _), (dtype, shape)) in fresh.iter_mut().zip(&wanted) {
        let address = place.address_mut(storage)?;
        // SAFETY: as for the operands, and it was made for this shape.
        written.push(unsafe { place.array(address, *dtype, &Layout::contiguous(shape)) }?);
    }
    let written: Vec<_> = written.iter().map(|array| Arg::array(array, true)).collect();
    let stream = &place.stream;
    let outcome = stream.poll().and_then(|()| stream.scope(|| work(&inputs, &written)));
    let waited = if device.is_cpu() { stream.synchronize() } else { Ok(()) };
    drop(place);
    outcome.and(waited).map_err(Error::wrap)?;
    Ok(fresh)
}
