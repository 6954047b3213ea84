//! Exchange with other libraries on a GPU: cudarc's slices and streams, and DLPack's stream order.

use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::Arc;

use crate::common::gpu::gpu;
use crate::common::{array, assert_shows, kernel, trials};
use cudarc::driver::{CudaContext, CudaSlice, CudaStream, DevicePtr, DeviceSlice};
use xp::dlpack::{self, Abi, Tensor};
use xp::{Array, ArrayView, ArrayViewMut, Device, ElementwiseKernel, ErrorKind, Stream, s};

pub fn tests() -> Vec<libtest_mimic::Trial> {
    trials![
        a_cudarc_stream_lives_as_long_as_its_wrapper,
        another_context_is_refused,
        each_thread_has_its_own_per_thread_stream,
        a_slice_is_taken_over_behind_its_pending_work,
        a_slice_is_freed_behind_xps_work,
        slices_are_borrowed_on_their_own_stream,
        cudarc_reads_behind_xps_write,
        xp_writes_and_frees_behind_cudarcs_read,
        xp_reads_behind_cudarcs_write,
        what_cudarc_cannot_take_is_refused,
        a_tensor_is_ready_on_the_consumers_stream,
        a_tensor_is_freed_behind_the_consumers_work,
        an_imported_tensor_is_deleted_behind_xps_work,
        device_types_are_mapped,
    ]
}

fn on_gpu(values: &[i32]) -> Array<i32> {
    gpu().scope(|| array(values))
}

/// Two kernels for `y = x + 1`, and a stream of cudarc's under both its names.
struct Setup {
    /// It pauses first, for long enough that anything unordered overtakes it.
    slow: ElementwiseKernel,
    quick: ElementwiseKernel,
    theirs: Arc<CudaStream>,
    wrapped: Stream,
    idle: Array<i32>,
}

impl Setup {
    fn new() -> Self {
        let pause = "for (const long long start = clock64(); clock64() - start < 200000000;) {}";
        let slow = kernel("T x", "T y", &format!("{pause} y = *(const volatile T*)&x + 1"));
        let (quick, idle) = (kernel("T x", "T y", "y = x + 1"), on_gpu(&[70, 80]));
        // Loading a module makes the device wait.
        for kernel in [&slow, &quick] {
            let mut y: Array<i32> = kernel.call(&idle).unwrap();
            kernel.call_into(&idle, &mut y).unwrap();
        }
        gpu().synchronize().unwrap();
        let theirs = CudaContext::new(0).unwrap().new_stream().unwrap();
        Self { slow, quick, wrapped: Stream::from_cudarc(&theirs).unwrap(), theirs, idle }
    }

    /// Holds up a stream of cudarc's, through memory that the test does not otherwise use.
    fn hold_up(&self, stream: &Arc<CudaStream>) {
        let stream = Stream::from_cudarc(stream).unwrap();
        stream.scope(|| self.slow.call::<Array<i32>>(&self.idle)).unwrap();
    }

    fn slice(&self, values: &[i32]) -> CudaSlice<i32> {
        let slice = self.theirs.clone_htod(values).unwrap();
        self.theirs.synchronize().unwrap();
        slice
    }

    /// Takes and overwrites whatever small blocks xp has just freed.
    fn reuse(&self) -> Vec<Array<i32>> {
        (0..32).map(|_| self.quick.call(&self.idle).unwrap()).collect()
    }
}

fn read(stream: &Arc<CudaStream>, slice: &impl DevicePtr<i32>) -> Vec<i32> {
    let values = stream.clone_dtoh(slice).unwrap();
    stream.synchronize().unwrap();
    values
}

fn a_cudarc_stream_lives_as_long_as_its_wrapper() {
    let Setup { slow, theirs, wrapped, idle, .. } = Setup::new();
    assert_eq!((wrapped.as_raw(), wrapped.device()), (theirs.cu_stream().cast(), gpu()));
    let (weak, default) = (Arc::downgrade(&theirs), theirs.context().default_stream());
    drop(theirs);
    let y: Array<i32> = wrapped.scope(|| slow.call(&idle)).unwrap();
    assert_eq!(weak.strong_count(), 1);
    drop(wrapped);
    assert_eq!(weak.strong_count(), 0);

    let z: Array<i32> = Stream::from_cudarc(&default).unwrap().scope(|| slow.call(&y)).unwrap();
    assert_eq!(z.to_vec().unwrap(), [72, 82]);
}

fn each_thread_has_its_own_per_thread_stream() {
    let it = Setup::new();
    let own = Stream::from_cudarc(&it.theirs.context().per_thread_stream()).unwrap();
    let elsewhere = |work: &(dyn Fn() -> Array<i32> + Sync)| {
        std::thread::scope(|scope| scope.spawn(|| own.scope(work)).join().unwrap())
    };
    let x: Array<i32> = own.scope(|| it.slow.call(&it.idle)).unwrap();
    let y = elsewhere(&|| it.slow.call(&x).unwrap());
    drop(x);
    it.reuse();
    own.scope(|| it.reuse());
    let z = elsewhere(&|| it.quick.call(&y).unwrap());
    assert_eq!(own.scope(|| z.to_vec()).unwrap(), [73, 83]);
}

fn another_context_is_refused() {
    let refusal = |stream| Stream::from_cudarc(&stream).unwrap_err().to_string();
    // Making a context changes the thread's current one.
    let other = move || refusal(CudaContext::new_non_primary(0, 0).unwrap().default_stream());
    assert_shows(&std::thread::spawn(other).join().unwrap(), "primary context");
}

fn a_slice_is_taken_over_behind_its_pending_work() {
    let it = Setup::new();
    for writer in [it.theirs.clone(), it.theirs.fork().unwrap()] {
        let (source, mut slice) = (it.slice(&[10, 20]), it.slice(&[0, 0]));
        let address = slice.device_ptr(&it.theirs).0;
        it.hold_up(&writer);
        writer.memcpy_dtod(&source, &mut slice).unwrap();
        let x = Array::from_cudarc(slice).unwrap();
        assert_eq!((x.as_ptr().addr() as u64, x.device()), (address, gpu()));
        assert_eq!(it.quick.call::<Array<i32>>(&x).unwrap().to_vec().unwrap(), [11, 21]);
    }
}

fn a_slice_is_freed_behind_xps_work() {
    let it = Setup::new();
    // Each slice holds its stream.
    let slices = || Arc::strong_count(&it.theirs);
    let before = slices();
    let y: Array<i32> = it.slow.call(Array::from_cudarc(it.slice(&[10, 20])).unwrap()).unwrap();
    assert_eq!(slices(), before + 1);
    drop(it.theirs.alloc_zeros::<i32>(2).unwrap());
    assert_eq!(y.to_vec().unwrap(), [11, 21]);
    std::thread::spawn(|| gpu().synchronize().unwrap()).join().unwrap();
    assert_eq!(slices(), before);
    it.theirs.context().check_err().unwrap();
}

fn slices_are_borrowed_on_their_own_stream() {
    let it = Setup::new();
    let (source, mut x, mut y) = (it.slice(&[1, 2, 3, 4]), it.slice(&[0; 4]), it.slice(&[0; 3]));
    let writer = it.theirs.fork().unwrap();
    it.hold_up(&writer);
    writer.memcpy_dtod(&source, &mut x).unwrap();
    let (from, mut to) = (x.slice(2..), y.slice_mut(..2));
    // SAFETY: the kernel, and all later work on the slices, is on their own stream.
    let (from, to) = unsafe { (ArrayView::from_cudarc(&from), ArrayViewMut::from_cudarc(&mut to)) };
    it.wrapped.scope(|| it.slow.call_into(from?, to?)).unwrap();
    assert_eq!((read(&it.theirs, &x), read(&it.theirs, &y)), (vec![1, 2, 3, 4], vec![4, 5, 0]));
}

fn cudarc_reads_behind_xps_write() {
    let it = Setup::new();
    for (reader, start) in [(it.theirs.clone(), 10), (it.theirs.fork().unwrap(), 30)] {
        let y: Array<i32> = it.slow.call(on_gpu(&[0, start])).unwrap();
        let last = y.slice(s![1..]).unwrap();
        let lent = last.as_cudarc(&it.theirs).unwrap();
        assert_eq!((lent.len(), lent.device_ptr(&it.theirs).0), (1, last.as_ptr().addr() as u64));
        assert_eq!(read(&reader, &lent), [start + 1]);
    }
}

fn xp_writes_and_frees_behind_cudarcs_read() {
    let it = Setup::new();
    for free in [false, true] {
        let (mut x, mut copy) = (on_gpu(&[10, 20]), it.slice(&[0, 0]));
        it.hold_up(&it.theirs);
        it.theirs.memcpy_dtod(&x.as_cudarc(&it.theirs).unwrap(), &mut copy).unwrap();
        if free {
            drop(x);
            it.reuse();
        } else {
            it.quick.call_into(&it.idle, &mut x).unwrap();
        }
        assert_eq!(read(&it.theirs, &copy), [10, 20]);
    }
}

fn xp_reads_behind_cudarcs_write() {
    let it = Setup::new();
    let (mut x, source) = (on_gpu(&[0, 0]), it.slice(&[10, 20]));
    it.hold_up(&it.theirs);
    it.theirs.memcpy_dtod(&source, &mut x.as_cudarc_mut(&it.theirs).unwrap()).unwrap();
    assert_eq!(x.to_vec().unwrap(), [10, 20]);
}

fn what_cudarc_cannot_take_is_refused() {
    let Setup { theirs, idle, wrapped, .. } = Setup::new();
    let (bools, host) = (gpu().scope(|| array(&[true])), Device::cpu().scope(|| array(&[1])));
    let refusals = [
        idle.slice(s![..;-1]).unwrap().as_cudarc(&theirs).err(),
        bools.as_cudarc(&theirs).err(),
        host.as_cudarc(&theirs).err(),
        host.to_dlpack(Some(&wrapped)).err(),
    ];
    let kinds = [ErrorKind::Shape, ErrorKind::DType, ErrorKind::Device, ErrorKind::Device];
    assert_eq!(refusals.map(|refusal| refusal.unwrap().kind()), kinds);
}

/// Reads a tensor of two int32 values as another library would, unknown to xp.
struct Consumer(NonNull<c_void>);

impl Consumer {
    fn copy_to(&self, stream: &CudaStream, target: &CudaSlice<i32>) {
        // SAFETY: the legacy struct starts with the address of the elements, and both have two.
        unsafe {
            let (from, to) = (self.0.cast::<u64>().read(), target.device_ptr(stream).0);
            cudarc::driver::result::memcpy_dtod_async(to, from, 8, stream.cu_stream()).unwrap();
        }
    }
}

impl Drop for Consumer {
    fn drop(&mut self) {
        // SAFETY: this is the struct's only owner.
        drop(unsafe { Tensor::from_raw(self.0, Abi::Legacy) });
    }
}

fn a_tensor_is_ready_on_the_consumers_stream() {
    let it = Setup::new();
    for (named, start) in [(Some(&it.wrapped), 10), (None, 30)] {
        let copy = it.slice(&[0, 0]);
        let mut y: Array<i32> = it.slow.call(on_gpu(&[start, 0])).unwrap();
        let current = if named.is_some() { gpu().stream() } else { it.wrapped.clone() };
        let tensor = current.scope(|| y.to_dlpack_mut(named, Abi::Legacy)).unwrap();
        let consumer = Consumer(tensor.into_raw());
        consumer.copy_to(&it.theirs, &copy);
        assert_eq!(read(&it.theirs, &copy), [start + 1, 1]);
    }
}

fn a_tensor_is_freed_behind_the_consumers_work() {
    let it = Setup::new();
    for named in [Some(&it.wrapped), None] {
        let (mut x, other, copy) = (on_gpu(&[0, 0]), on_gpu(&[10, 20]), it.slice(&[0, 0]));
        let consumer = Consumer(x.to_dlpack_mut(named, Abi::Legacy).unwrap().into_raw());
        it.quick.call_into(&other, &mut x).unwrap();
        gpu().synchronize().unwrap();
        drop(x);
        it.hold_up(&it.theirs);
        consumer.copy_to(&it.theirs, &copy);
        drop(consumer);
        it.reuse();
        assert_eq!(read(&it.theirs, &copy), [11, 21]);
    }
}

fn an_imported_tensor_is_deleted_behind_xps_work() {
    let it = Setup::new();
    // The tensor holds the stream that it was made for.
    let held = it.theirs.fork().unwrap();
    let (x, stream) = (on_gpu(&[10, 20]), Stream::from_cudarc(&held).unwrap());
    let tensor = x.to_dlpack(Some(&stream)).unwrap();
    // SAFETY: the tensor is ready on that stream, and nothing writes it.
    let view = stream.scope(|| unsafe { ArrayView::<i32>::from_dlpack(tensor) }).unwrap();
    assert_eq!((view.as_ptr(), view.device()), (x.as_ptr(), gpu()));
    drop((x, stream));

    let y: Array<i32> = it.wrapped.scope(|| it.slow.call(view)).unwrap();
    assert_eq!(Arc::strong_count(&held), 2);
    it.reuse();
    assert_eq!(y.to_vec().unwrap(), [11, 21]);
    gpu().synchronize().unwrap();
    assert_eq!(Arc::strong_count(&held), 1);
}

fn device_types_are_mapped() {
    let (cpu, cuda, pinned, managed) = (1, 2, 3, 13);
    let decode = |kind| gpu().scope(|| dlpack::decode_device((kind, 0))).unwrap();
    assert_eq!(
        [cpu, cuda, pinned, managed].map(decode),
        [Device::cpu(), gpu(), Device::cpu(), gpu()]
    );
    assert_eq!([Device::cpu(), gpu()].map(dlpack::encode_device), [(cpu, 0), (cuda, 0)]);
}
