//! `xp_kernels._core`, which runs kernels on the arrays of Python's libraries. The package around it, in python/, has the public
//! classes and traces fused functions. python/xp_kernels/_core.pyi describes this module to type checkers.

mod builder;
mod call;
mod error;
mod library;
mod operand;
mod program;
mod raw;
mod snippets;
mod torch;

#[pyo3::pymodule]
mod _core {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        builder::{Builder, Function},
        call::{set_host, synchronize},
        error::{CompileError, Fault},
        program::{Program, call_traced, kinds},
        raw::{Kernel, Module},
        snippets::{Elementwise, Reduction},
    };

    /// Has xp look for NVIDIA's packages in these folders.
    #[pyfunction]
    fn look_in(folders: Vec<std::path::PathBuf>) {
        xp_jit::also_look_in(folders);
    }
}
