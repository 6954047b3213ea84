//! The streams and the storages of candle's CUDA devices.

use std::sync::Arc;

use candle_core::cuda_backend::CudaStorageSlice;
use candle_core::{CudaDevice, CudaStorage, Error, Result, bail};
use parking_lot::Mutex;
use xp::Stream;
use xp::cudarc::driver::{CudaSlice, CudaStream, DevicePtr, DevicePtrMut};

use super::Guards;

/// The device's stream. It is kept, so that a later call learns of a check that fails in an earlier one.
pub fn stream_of(device: &CudaDevice) -> Result<Stream> {
    /// How many devices keep their streams.
    const MOST: usize = 64;
    static STREAMS: Mutex<Vec<(Arc<CudaStream>, Stream)>> = Mutex::new(Vec::new());
    let (theirs, mut streams) = (device.cuda_stream(), STREAMS.lock());
    if let Some((_, ours)) = streams.iter().find(|known| Arc::ptr_eq(&known.0, &theirs)) {
        return Ok(ours.clone());
    }
    let ours = Stream::from_cudarc(&theirs).map_err(Error::wrap)?;
    if streams.len() == MOST {
        streams.remove(0);
    }
    streams.push((theirs, ours.clone()));
    Ok(ours)
}

pub fn address<'a>(storage: &'a CudaStorage, guards: &mut Guards<'a>) -> Result<usize> {
    let (address, guard) =
        with_elements!(&storage.slice, CudaStorageSlice, slice => slice.device_ptr(slice.stream()));
    guards.push(guard);
    Ok(address as usize)
}

pub fn address_mut<'a>(storage: &'a mut CudaStorage, guards: &mut Guards<'a>) -> Result<usize> {
    fn of<'a, T>(slice: &'a mut CudaSlice<T>, guards: &mut Guards<'a>) -> usize {
        let stream = Arc::as_ptr(slice.stream());
        // SAFETY: the slice keeps its stream for as long as it is borrowed, and the stream is no part of the slice's own bytes.
        let (address, guard) = slice.device_ptr_mut(unsafe { &*stream });
        guards.push(guard);
        address as usize
    }
    Ok(with_elements!(&mut storage.slice, CudaStorageSlice, slice => of(slice, guards)))
}
