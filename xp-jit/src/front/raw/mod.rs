//! Whole CUDA modules, whose kernels are launched with explicit threads.

mod code_object;
mod compare;
mod declarations;
pub(crate) mod examine;
mod host_call;
mod image;
mod kernel;
mod marshal;
mod module;
mod ptxas;
mod resolve;
mod signature;

pub use host_call::HostCall;
pub use kernel::RawKernel;
pub use module::RawModule;
