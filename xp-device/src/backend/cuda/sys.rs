//! The driver's functions, bound to `libcuda.so.1`, and the structs that they take.
//!
//! cudarc's functions are not used. They look for `libcuda.so` first, which may be
//! the toolkit's stub; they panic where a symbol is missing; and their codes are a closed enum. Nor are its types,
//! since a crate that depends on it has to choose a version of CUDA for the whole build.
//!
//! # Safety
//!
//! Each function has the contract that cuda.h gives it. One that the driver lacks returns [`NOT_SUPPORTED`].
#![allow(non_snake_case, non_camel_case_types, reason = "the names are those of cuda.h")]

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::sync::LazyLock;

use libloading::Library;

pub(super) use crate::backend::gpu::calls::{
    Code as CUresult, NOT_SUPPORTED, RawContext as CUcontext, RawEvent as CUevent,
    RawFunction as CUfunction, RawModule as CUmodule, RawStream as CUstream,
};
use crate::backend::gpu::calls::{functions, handles};

pub(super) type CUdevice = c_int;

handles!(
    CUgraph to CUgraph_st, CUgraphExec to CUgraphExec_st, CUgraphNode to CUgraphNode_st,
    CUmemoryPool to CUmemPoolHandle_st
);

/// Declares the values of cuda.h's enums that xp passes.
macro_rules! enums {
    ($($name:ident { $($variant:ident = $value:literal),* $(,)? })*) => {$(
        #[derive(Clone, Copy)]
        #[repr(u32)]
        pub(crate) enum $name {
            $($variant = $value),*
        }
    )*};
}

enums! {
    CUdevice_attribute {
        CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
        CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE = 38,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
        CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97,
        CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED = 115,
    }
    CUfunction_attribute {
        CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0,
        CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES = 1,
        CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES = 2,
        CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES = 3,
        CU_FUNC_ATTRIBUTE_NUM_REGS = 4,
        CU_FUNC_ATTRIBUTE_PTX_VERSION = 5,
        CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH = 11,
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT = 12,
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH = 13,
        CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED = 14,
    }
    CUjit_option { CU_JIT_ERROR_LOG_BUFFER = 5, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES = 6 }
    CUlaunchAttributeID {
        CU_LAUNCH_ATTRIBUTE_COOPERATIVE = 2,
        CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION = 4,
        CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION = 6,
    }
    CUmemPool_attribute {
        CU_MEMPOOL_ATTR_RELEASE_THRESHOLD = 4,
        CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT = 5,
        CU_MEMPOOL_ATTR_USED_MEM_CURRENT = 7,
    }
}

/// The union of that name. Each attribute that xp sets has only the first of these numbers, or the first three.
#[repr(C, align(8))]
pub(crate) struct CUlaunchAttributeValue(pub [c_uint; 16]);

#[repr(C)]
pub(crate) struct CUlaunchAttribute {
    pub id: CUlaunchAttributeID,
    pub value: CUlaunchAttributeValue,
}

#[repr(C)]
pub(super) struct CUlaunchConfig {
    pub blocks: [c_uint; 3],
    pub threads: [c_uint; 3],
    pub shared: c_uint,
    pub stream: CUstream,
    pub attributes: *const CUlaunchAttribute,
    pub attribute_count: c_uint,
}

#[repr(C)]
#[derive(Default)]
pub(super) struct CUmemPoolProps {
    pub allocation_type: c_uint,
    pub handle_types: c_uint,
    /// The kind of place, and its number.
    pub location: [c_int; 2],
    /// Zero is the default for all of these.
    pub others: [usize; 9],
}

/// `CUDA_KERNEL_NODE_PARAMS_v1`
#[repr(C)]
pub(super) struct KernelNode {
    pub function: CUfunction,
    pub blocks: [c_uint; 3],
    pub threads: [c_uint; 3],
    pub shared: c_uint,
    pub params: *const *const c_void,
    pub extra: usize,
}

/// `CUDA_KERNEL_NODE_PARAMS_v2`
#[repr(C)]
pub(super) struct KernelNodeInContext {
    pub launch: KernelNode,
    pub kernel: usize,
    pub context: CUcontext,
}

/// `CUdevResource_v1`, which only the driver looks into.
#[repr(C)]
#[derive(Default)]
pub(super) struct Resource([u64; 18]);

/// `CUDA_MEMSET_NODE_PARAMS`
#[repr(C)]
pub(super) struct FillNode {
    pub address: usize,
    pub pitch: usize,
    pub value: c_uint,
    pub element_size: c_uint,
    pub width_and_height: [usize; 2],
}

/// `CUDA_MEMCPY3D`
#[repr(C)]
pub(super) struct CopyNode {
    pub from: CopyEnd,
    pub to: CopyEnd,
    pub extents: [usize; 3],
}

#[repr(C)]
#[derive(Default)]
pub(super) struct CopyEnd {
    pub corner_and_level: [usize; 4],
    pub memory_type: c_uint,
    pub host_address: usize,
    pub address: usize,
    pub array_and_pitches: [usize; 4],
}

/// NVIDIA's driver, if it is installed. It is never unloaded.
pub(super) static LIBRARY: LazyLock<Option<Library>> = LazyLock::new(|| {
    // SAFETY: this is NVIDIA's driver, which is safe to load.
    unsafe { Library::new("libcuda.so.1") }.ok()
});

functions! {
    LIBRARY;
    cuDriverGetVersion(version: *mut c_int);
    cuInit(flags: c_uint);
    cuGetErrorString(code: CUresult, text: *mut *const c_char);
    cuThreadExchangeStreamCaptureMode(mode: *mut c_uint);

    cuDeviceGetCount(count: *mut c_int);
    cuDeviceGet(device: *mut CUdevice, ordinal: c_int);
    cuDeviceGetAttribute(value: *mut c_int, which: CUdevice_attribute, device: CUdevice);
    cuDeviceGetName(name: *mut c_char, room: c_int, device: CUdevice);
    cuDeviceCanAccessPeer(can: *mut c_int, device: CUdevice, peer: CUdevice);
    cuDevicePrimaryCtxRetain(context: *mut CUcontext, device: CUdevice);
    cuCtxGetCurrent(context: *mut CUcontext);
    cuCtxSetCurrent(context: CUcontext);
    cuCtxSynchronize();
    cuCtxEnablePeerAccess(peer: CUcontext, flags: c_uint);

    cuDeviceGetDevResource(device: CUdevice, resource: *mut Resource, kind: c_uint);
    cuDevResourceGenerateDesc(share: *mut *mut c_void, resources: *const Resource, count: c_uint);
    cuGreenCtxCreate(context: *mut *mut c_void, share: *mut c_void, device: CUdevice, flags: c_uint);
    cuGreenCtxDestroy(context: *mut c_void);
    cuGreenCtxStreamCreate(stream: *mut CUstream, context: *mut c_void, flags: c_uint, priority: c_int);

    cuMemGetInfo_v2(free: *mut usize, total: *mut usize);
    cuMemAlloc_v2(address: *mut u64, size: usize);
    cuMemFree_v2(address: u64);
    cuMemHostAlloc(address: *mut *mut c_void, size: usize, flags: c_uint);
    cuMemFreeHost(address: *mut c_void);
    cuMemPoolCreate(pool: *mut CUmemoryPool, properties: *const CUmemPoolProps);
    cuMemPoolGetAttribute(pool: CUmemoryPool, which: CUmemPool_attribute, value: *mut u64);
    cuMemPoolSetAttribute(pool: CUmemoryPool, which: CUmemPool_attribute, value: *const u64);
    cuMemPoolSetAccess(pool: CUmemoryPool, grants: *const [c_int; 3], count: usize);
    cuMemPoolTrimTo(pool: CUmemoryPool, size: usize);
    cuMemAllocFromPoolAsync(address: *mut u64, size: usize, pool: CUmemoryPool, stream: CUstream);
    cuMemFreeAsync(address: u64, stream: CUstream);
    cuMemcpyAsync(to: u64, from: u64, size: usize, stream: CUstream);
    cuMemsetD8Async(address: u64, value: u8, size: usize, stream: CUstream);

    cuStreamCreate(stream: *mut CUstream, flags: c_uint);
    cuStreamDestroy_v2(stream: CUstream);
    cuStreamGetId(stream: CUstream, id: *mut u64);
    cuStreamQuery(stream: CUstream);
    cuStreamSynchronize(stream: CUstream);
    cuStreamWaitEvent(stream: CUstream, event: CUevent, flags: c_uint);
    cuStreamIsCapturing(stream: CUstream, status: *mut c_uint);
    cuStreamGetCaptureInfo_v2(
        stream: CUstream, status: *mut c_uint, id: *mut u64, graph: *mut CUgraph, nodes: usize, count: usize);
    cuStreamBeginCapture_v2(stream: CUstream, mode: c_uint);
    cuStreamEndCapture(stream: CUstream, graph: *mut CUgraph);

    cuEventCreate(event: *mut CUevent, flags: c_uint);
    cuEventDestroy_v2(event: CUevent);
    cuEventRecord(event: CUevent, stream: CUstream);
    cuEventQuery(event: CUevent);
    cuEventSynchronize(event: CUevent);
    cuEventElapsedTime(milliseconds: *mut f32, start: CUevent, end: CUevent);

    cuModuleLoadDataEx(
        module: *mut CUmodule, image: *const c_void, count: c_uint, options: *mut CUjit_option,
        values: *mut *mut c_void);
    cuModuleUnload(module: CUmodule);
    cuModuleGetFunction(function: *mut CUfunction, module: CUmodule, name: *const c_char);
    cuModuleGetGlobal_v2(address: *mut u64, size: *mut usize, module: CUmodule, name: *const c_char);
    cuFuncGetAttribute(value: *mut c_int, which: CUfunction_attribute, function: CUfunction);
    cuFuncSetAttribute(function: CUfunction, which: CUfunction_attribute, value: c_int);
    cuFuncGetParamInfo(function: CUfunction, position: usize, offset: *mut usize, size: *mut usize);
    cuOccupancyMaxPotentialBlockSize(
        blocks: *mut c_int, threads: *mut c_int, function: CUfunction, shared_for_block: usize, shared: usize,
        limit: c_int);
    cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks: *mut c_int, function: CUfunction, threads: c_int, shared: usize);
    cuOccupancyMaxPotentialClusterSize(blocks: *mut c_int, function: CUfunction, config: *const CUlaunchConfig);
    cuLaunchKernelEx(config: *const CUlaunchConfig, function: CUfunction, params: *const *const c_void, extra: usize);

    cuGraphCreate(graph: *mut CUgraph, flags: c_uint);
    cuGraphDestroy(graph: CUgraph);
    cuGraphGetNodes(graph: CUgraph, nodes: *mut CUgraphNode, count: *mut usize);
    cuGraphNodeGetType(node: CUgraphNode, kind: *mut c_uint);
    cuGraphKernelNodeGetParams_v2(node: CUgraphNode, kernel: *mut KernelNodeInContext);
    cuGraphKernelNodeSetParams_v2(node: CUgraphNode, kernel: *const KernelNodeInContext);
    cuGraphAddKernelNode(
        node: *mut CUgraphNode, graph: CUgraph, after: *const CUgraphNode, count: usize, kernel: *const KernelNode);
    cuGraphKernelNodeSetAttribute(node: CUgraphNode, which: CUlaunchAttributeID, value: *const CUlaunchAttributeValue);
    cuGraphAddMemsetNode(
        node: *mut CUgraphNode, graph: CUgraph, after: *const CUgraphNode, count: usize, fill: *const FillNode,
        context: CUcontext);
    cuGraphAddMemcpyNode(
        node: *mut CUgraphNode, graph: CUgraph, after: *const CUgraphNode, count: usize, copy: *const CopyNode,
        context: CUcontext);
    cuGraphAddChildGraphNode(
        node: *mut CUgraphNode, graph: CUgraph, after: *const CUgraphNode, count: usize, child: CUgraph);
    cuGraphAddDependencies_v2(
        graph: CUgraph, from: *const CUgraphNode, to: *const CUgraphNode, edges: *const [u8; 8], count: usize);
    cuGraphInstantiateWithFlags(compiled: *mut CUgraphExec, graph: CUgraph, flags: u64);
    cuGraphLaunch(compiled: CUgraphExec, stream: CUstream);
    cuGraphExecDestroy(compiled: CUgraphExec);
    cuUserObjectCreate(
        object: *mut *mut c_void, data: *const c_void, destroy: unsafe extern "C" fn(*const c_void),
        references: c_uint, flags: c_uint);
    cuUserObjectRelease(object: *mut c_void, references: c_uint);
    cuGraphRetainUserObject(graph: CUgraph, object: *mut c_void, references: c_uint, flags: c_uint);
}

#[test]
fn the_structs_have_the_sizes_of_cudarcs() {
    use cudarc::driver::sys::{CUDA_MEMCPY3D, CUDA_MEMSET_NODE_PARAMS};
    use std::mem::offset_of;

    assert_eq!(size_of::<CopyNode>(), size_of::<CUDA_MEMCPY3D>());
    assert_eq!(offset_of!(CopyNode, to.address), offset_of!(CUDA_MEMCPY3D, dstDevice));
    assert_eq!(size_of::<FillNode>(), size_of::<CUDA_MEMSET_NODE_PARAMS>());
}
