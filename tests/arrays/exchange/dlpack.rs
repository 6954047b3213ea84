//! DLPack on the host, against a producer and a consumer that are declared here.

use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use xp::dlpack::{self, Abi, Tensor};
use xp::{Array, ArrayView, Device, DynArray, Element, ErrorKind, s};

use crate::common::array;
use crate::exchange::{each_dtype, refused, sample};

#[derive(Clone, Copy)]
#[repr(C)]
struct DLTensor {
    data: *mut u8,
    device: [i32; 2],
    ndim: i32,
    code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

type Deleter<M> = Option<unsafe extern "C" fn(*mut M)>;

#[repr(C)]
struct Versioned {
    version: [u32; 2],
    context: *const AtomicUsize,
    deleter: Deleter<Self>,
    flags: u64,
    tensor: DLTensor,
}

#[repr(C)]
struct Legacy {
    tensor: DLTensor,
    context: *const AtomicUsize,
    deleter: Deleter<Self>,
}

/// Holds the int32 values 0 to 11, and counts the calls of its deleter.
struct Producer {
    memory: *mut i32,
    deleted: Arc<AtomicUsize>,
}

const ABIS: [Abi; 2] = [Abi::Versioned, Abi::Legacy];

impl Producer {
    fn new() -> Self {
        Self { memory: Vec::from_iter(0..12).leak().as_mut_ptr(), deleted: Arc::default() }
    }

    /// Of shape `[3, 4]`, until `change` says otherwise.
    fn tensor(&self, abi: Abi, change: impl FnOnce(&mut Versioned)) -> Tensor {
        unsafe extern "C" fn count(managed: *mut Versioned) {
            // SAFETY: the struct is never freed, nor is its counter.
            unsafe { (*(*managed).context).fetch_add(1, Ordering::SeqCst) };
        }
        unsafe extern "C" fn count_legacy(managed: *mut Legacy) {
            // SAFETY: as above.
            unsafe { (*(*managed).context).fetch_add(1, Ordering::SeqCst) };
        }
        let tensor = DLTensor {
            data: self.memory.cast(),
            device: [1, 0],
            ndim: 2,
            code: 0,
            bits: 32,
            lanes: 1,
            shape: list(&[3, 4]),
            strides: list(&[4, 1]),
            byte_offset: 0,
        };
        let context = Arc::into_raw(self.deleted.clone());
        let mut managed =
            Versioned { version: [1, 3], context, deleter: Some(count), flags: 0, tensor };
        change(&mut managed);
        let deleter = managed.deleter.and(Some(count_legacy as _));
        let raw = match abi {
            Abi::Versioned => leak(managed),
            Abi::Legacy => leak(Legacy { tensor: managed.tensor, context, deleter }),
        };
        // SAFETY: the struct is of that kind, and nothing that it points to is ever freed.
        unsafe { Tensor::from_raw(raw, abi) }
    }

    fn deleted(&self) -> usize {
        self.deleted.load(Ordering::SeqCst)
    }
}

fn list(numbers: &'static [i64]) -> *const i64 {
    numbers.as_ptr()
}

fn leak<M>(managed: M) -> NonNull<c_void> {
    NonNull::from(Box::leak(Box::new(managed))).cast()
}

fn import(tensor: Tensor) -> xp::Result<Array<i32>> {
    // SAFETY: the tests' tensors are within their memory or are refused, and only one thread uses it.
    unsafe { Array::from_dlpack(tensor) }
}

/// The device for host memory.
fn host() -> Device {
    dlpack::decode_device((1, 0)).unwrap()
}

#[xp::fuse]
fn negate(x: &mut i32) {
    *x = -*x;
}

#[test]
fn an_import_shares_the_memory_until_the_array_is_gone() {
    for abi in ABIS {
        let producer = Producer::new();
        let x = import(producer.tensor(abi, |_| ())).unwrap();
        assert_eq!((x.as_ptr(), x.device()), (producer.memory.cast_const(), host()));
        let mut row = x.slice_move(s![1]).unwrap();
        negate(&mut row).unwrap();
        // SAFETY: the element is there, and work on the host is done when its call returns.
        assert_eq!((unsafe { *producer.memory.add(5) }, producer.deleted()), (-5, 0));
        std::thread::spawn(|| drop(row)).join().unwrap();
        assert_eq!(producer.deleted(), 1);
    }
}

type Change = fn(&mut DLTensor);

#[test]
fn every_layout_is_imported() {
    let cases: [(Change, &[usize], &[i32]); 8] = [
        (|t| (t.shape, t.strides) = (list(&[2, 2]), ptr::null()), &[2, 2], &[0, 1, 2, 3]),
        (|t| (t.shape, t.byte_offset) = (list(&[2, 2]), 4), &[2, 2], &[1, 2, 5, 6]),
        (|t| (t.ndim, t.strides, t.byte_offset) = (1, list(&[-5]), 44), &[3], &[11, 6, 1]),
        (|t| (t.ndim, t.strides, t.byte_offset) = (1, list(&[(1 << 62) - 1]), 8), &[3], &[2, 1, 0]),
        (|t| (t.shape, t.strides) = (list(&[2, 2]), list(&[0, 3])), &[2, 2], &[0, 3, 0, 3]),
        (|t| (t.ndim, t.shape, t.strides) = (0, ptr::null(), ptr::null()), &[], &[0]),
        (|t| (t.shape, t.data) = (list(&[0, 4]), ptr::null_mut()), &[0, 4], &[]),
        (|t| (t.ndim, t.device) = (1, [3, 0]), &[3], &[0, 4, 8]),
    ];
    for (abi, (change, shape, values)) in ABIS.into_iter().flat_map(|abi| cases.map(|c| (abi, c))) {
        let producer = Producer::new();
        let x = import(producer.tensor(abi, |managed| change(&mut managed.tensor))).unwrap();
        assert_eq!((x.shape(), &x.to_vec().unwrap()[..], x.device()), (shape, values, host()));
        drop(x);
        assert_eq!(producer.deleted(), 1);
    }
}

#[test]
fn a_refused_tensor_is_deleted_once() {
    use ErrorKind::{Argument, DType, Format, Shape};
    let cases: [(Change, ErrorKind, &str); 12] = [
        (|t| t.code = 2, DType, "the array holds float32, not int32"),
        (|t| t.lanes = 4, DType, "xp has no dtype for code 0, bits 32, lanes 4"),
        (|t| t.bits = 4, DType, "xp has no dtype for code 0, bits 4, lanes 1"),
        (|t| t.device = [8, 0], ErrorKind::Device, "device 0 of type 8 is neither the host nor"),
        (|t| t.device = [2, 999], ErrorKind::Device, "cuda:999 is unavailable"),
        (|t| t.ndim = -1, Shape, "it claims -1 axes, and xp takes 0 to 64"),
        (|t| t.ndim = 65, Shape, "it claims 65 axes"),
        (|t| t.shape = ptr::null(), Format, "it has 2 axes, but no shape"),
        (|t| t.shape = list(&[3, -4]), Shape, "its shape [3, -4] has a negative extent"),
        (|t| t.strides = list(&[1 << 60, 1]), Shape, "shape [3, 4] with strides"),
        (|t| t.data = ptr::null_mut(), Format, "it has shape [3, 4], but its data pointer is null"),
        (|t| t.byte_offset = 2, Argument, "a int32 pointer must be a multiple of 4"),
    ];
    for (abi, (change, kind, cause)) in ABIS.into_iter().flat_map(|abi| cases.map(|c| (abi, c))) {
        let producer = Producer::new();
        let error =
            import(producer.tensor(abi, |managed| change(&mut managed.tensor))).unwrap_err();
        assert!(error.to_string().starts_with(&format!("a DLPack tensor: {cause}")), "{error}");
        assert_eq!((error.kind(), producer.deleted()), (kind, 1), "{error}");
    }
}

#[test]
fn versions_flags_and_missing_deleters_are_heeded() {
    let producer = Producer::new();
    let future = producer.tensor(Abi::Versioned, |managed| managed.version = [2, 0]);
    let message = "a DLPack tensor: its version is 2.0; xp reads 1.x";
    refused(import(future), ErrorKind::Format, message);

    let read_only = || producer.tensor(Abi::Versioned, |managed| managed.flags = 3);
    let message = "a DLPack tensor: it is read-only; take it with `ArrayView::from_dlpack`";
    refused(import(read_only()), ErrorKind::Argument, message);
    // SAFETY: as in `import`.
    let view = unsafe { ArrayView::<i32>::from_dlpack(read_only()) }.unwrap();
    let clone = view.clone();
    drop(view);
    assert_eq!((clone.to_vec().unwrap(), producer.deleted()), (Vec::from_iter(0..12), 2));

    drop((clone, ABIS.map(|abi| producer.tensor(abi, |_| ()))));
    drop(ABIS.map(|abi| import(producer.tensor(abi, |managed| managed.deleter = None)).unwrap()));
    assert_eq!(producer.deleted(), 5);
}

#[test]
fn an_export_describes_the_elements_and_keeps_them_alive() {
    let producer = Producer::new();
    let x = import(producer.tensor(Abi::Versioned, |_| ())).unwrap();
    let mut x = x.slice_move(s![1.., ..;-2]).unwrap();
    let stream = x.device().stream();
    let read_only = x.to_dlpack(Some(&stream)).unwrap().into_raw().cast::<Versioned>().as_ptr();
    let [writable, legacy] =
        ABIS.map(|abi| x.to_dlpack_mut(None, abi).unwrap().into_raw().as_ptr());
    let (writable, legacy) = (writable.cast::<Versioned>(), legacy.cast::<Legacy>());
    drop(x);

    // SAFETY: each struct is of its kind, and is not used once it is deleted.
    unsafe {
        assert_eq!(((*read_only).version[0], (*read_only).flags, (*writable).flags), (1, 1, 0));
        for t in [(*read_only).tensor, (*writable).tensor, (*legacy).tensor] {
            assert_eq!((t.device, t.ndim, t.code, t.bits, t.lanes), ([1, 0], 2, 0, 32, 1));
            assert_eq!([t.shape, t.strides].map(|at| *at.cast::<[i64; 2]>()), [[2, 2], [4, -2]]);
            assert_eq!((t.data, t.byte_offset), (producer.memory.add(7).cast(), 0));
        }
        (*read_only).deleter.unwrap()(read_only);
        (*writable).deleter.unwrap()(writable);
        assert_eq!(producer.deleted(), 0);
        (*legacy).deleter.unwrap()(legacy);
    }
    assert_eq!(producer.deleted(), 1);
}

fn description(tensor: Tensor) -> DLTensor {
    let raw = tensor.into_raw();
    // SAFETY: it is a versioned struct, whose owner is made again after it is read.
    unsafe { (raw.cast::<Versioned>().as_ref().tensor, Tensor::from_raw(raw, Abi::Versioned)).0 }
}

/// On the current device, which may be a GPU. Returns DLPack's code and bits.
fn there_and_back<T: Element>() -> (u8, u8) {
    let mut x = sample::<T>().transpose();
    for abi in ABIS {
        let tensor = x.to_dlpack_mut(Some(&x.device().stream()), abi).unwrap();
        // SAFETY: both arrays are only read, on one stream.
        let y = unsafe { DynArray::from_dlpack(tensor) }.unwrap().into_typed::<T>().unwrap();
        assert_eq!((y.as_ptr(), y.strides(), y.device()), (x.as_ptr(), x.strides(), x.device()));
        assert_eq!(y.to_vec().unwrap(), x.to_vec().unwrap());
    }
    let DLTensor { code, bits, .. } = description(x.to_dlpack(None).unwrap());
    (code, bits)
}

#[test]
fn every_dtype_goes_there_and_back() {
    let (codes, bits): (Vec<_>, Vec<_>) = each_dtype!(there_and_back()).into_iter().unzip();
    assert_eq!(codes, [6, 0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 5, 5]);
    assert_eq!(bits, [8, 8, 16, 32, 64, 8, 16, 32, 64, 16, 32, 64, 64, 128]);
    assert_eq!(there_and_back::<xp::bf16>(), (4, 16));
    assert_eq!(each_dtype!(there_and_back(): xp::f8e4m3, xp::f8e5m2), [(10, 8), (12, 8)]);
}

#[test]
fn an_empty_export_has_no_data() {
    let x = array(&[1, 2]);
    assert!(description(x.slice(s![1..1]).unwrap().to_dlpack(None).unwrap()).data.is_null());
}

#[test]
fn what_cannot_be_exported_is_refused() {
    #[derive(Clone, Copy, xp::Storable)]
    #[repr(C)]
    struct Point {
        x: f32,
    }
    let error = Array::from_vec(vec![Point { x: 1.0 }]).unwrap().to_dlpack(None).unwrap_err();
    assert!(error.to_string().starts_with("DLPack has no type for "), "{error}");

    let mut windows = array(&[1, 2, 3]).as_strided([2, 2], [1, 1], 0).unwrap();
    let message = "shape [2, 2] with strides [1, 1] overlaps itself, so is read-only";
    refused(windows.to_dlpack_mut(None, Abi::Legacy), ErrorKind::Shape, message);
}

#[test]
fn an_exported_copy_says_that_it_is_one() {
    let x = sample::<i32>().transpose();
    let raw = x.to_dlpack_copy(None, Abi::Versioned).unwrap().into_raw();
    // SAFETY: it is a versioned struct, whose owner is made again after it is read.
    let (flags, tensor) =
        unsafe { (raw.cast::<Versioned>().as_ref().flags, Tensor::from_raw(raw, Abi::Versioned)) };
    let mut copy = import(tensor).unwrap();
    assert_eq!((flags, copy.to_vec().unwrap()), (2, x.to_vec().unwrap()));
    negate(&mut copy).unwrap();
    assert_eq!(x.to_vec().unwrap(), sample::<i32>().transpose().to_vec().unwrap());
}
