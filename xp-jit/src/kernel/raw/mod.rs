//! Whole CUDA modules, whose kernels are launched with explicit threads.

mod compare;
mod declarations;
mod host_call;
mod image;
mod kernel;
mod marshal;
mod module;
mod resolve;
mod signature;

pub use host_call::HostCall;
pub use kernel::RawKernel;
pub use module::RawModule;
