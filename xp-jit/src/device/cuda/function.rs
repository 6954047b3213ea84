use std::ffi::{CString, c_void};

use cudarc::driver::sys;

use super::driver::{check, fetch};
use super::{Gpu, Queue};
use crate::device::Grid;
use crate::{Result, error};

/// A kernel in a module that is never unloaded.
#[derive(Clone, Copy)]
pub(crate) struct Function {
    raw: sys::CUfunction,
    /// Whether it waits for earlier kernels by itself, and so may start before they end.
    starts_early: bool,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Function {}
// SAFETY: as above.
unsafe impl Sync for Function {}

impl Function {
    /// `binary` is a cubin, or PTX with a final NUL, as NVRTC made it.
    pub(in crate::device) fn load(gpu: &Gpu, binary: &[u8], symbol: &str) -> Result<Self> {
        let doing = "loading the compiled kernel";
        let symbol = CString::new(symbol).map_err(|why| error!(Definition, "{doing}: {why}"))?;
        let _current = gpu.enter()?;
        let ptx_arch = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_PTX_VERSION;
        // SAFETY: the driver reads the image without knowing its length, but this one is whole: it
        // comes from the compiler or has passed the cache's checksum. Each call fills in its first
        // argument.
        unsafe {
            let module = fetch(doing, |to| sys::cuModuleLoadData(to, binary.as_ptr().cast()))?;
            let raw = fetch(doing, |to| sys::cuModuleGetFunction(to, module, symbol.as_ptr()))?;
            let arch = fetch(doing, |to| sys::cuFuncGetAttribute(to, ptx_arch, raw))?;
            // `await_stream` is empty before sm_90. Before CUDA 12.3 graphs refuse such launches.
            Ok(Self { raw, starts_early: arch >= 90 && gpu.driver() >= 12030 })
        }
    }

    /// # Safety
    ///
    /// As for [`crate::device::Function::launch`]; `params` points to each parameter.
    pub(in crate::device) unsafe fn launch(
        self,
        queue: &Queue,
        grid: Grid,
        params: &[*const c_void],
    ) -> Result<()> {
        let _current = queue.gpu().enter()?;
        let mut early = sys::CUlaunchAttribute {
            id: sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
            pad: [0; 4],
            value: sys::CUlaunchAttributeValue { programmaticStreamSerializationAllowed: 1 },
        };
        let config = sys::CUlaunchConfig {
            gridDimX: grid.blocks,
            gridDimY: 1,
            gridDimZ: 1,
            blockDimX: grid.threads,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: 0,
            hStream: queue.raw(),
            attrs: &mut early,
            numAttrs: self.starts_early.into(),
        };
        let params = params.as_ptr().cast_mut().cast();
        // SAFETY: the caller vouches for the kernel. The driver only reads the parameters, now.
        check("launching", unsafe {
            sys::cuLaunchKernelEx(&config, self.raw, params, std::ptr::null_mut())
        })
    }
}
