//! xp binds none of AMD's libraries. Matrix products run on xp's own kernels, and what needs a library is refused by name.

use super::Hip;
use crate::math::{FourierStep, Matrices, Multiplication, Number, Task};
use crate::runtime::interface::BackendMath;
use crate::{Result, Stream, Use, bail};

fn refuse<T>(stream: &Stream, work: &str, library: &str) -> Result<T> {
    let device = stream.device();
    bail!(
        Unsupported,
        "on {device}, {work} would need {library}, which xp does not use; copy the arrays to `cpu` for it"
    )
}

impl BackendMath for Hip {
    fn can_multiply(&self, _: [Number; 2], _: Number) -> bool {
        false
    }

    unsafe fn multiply(
        &'static self,
        stream: &Stream,
        _: Multiplication,
        _: [Use; 3],
        _: [Matrices; 3],
    ) -> Result<()> {
        refuse(stream, "this product", "hipBLAS")
    }

    fn working_number(&self, _: Task, number: Number) -> Number {
        number
    }

    unsafe fn factor(
        &'static self,
        stream: &Stream,
        _: Task,
        _: Number,
        _: &mut [Use],
        _: &[Matrices],
    ) -> Result<Vec<i32>> {
        refuse(stream, "this system or factorisation", "hipSOLVER")
    }

    fn fourier_axes(&self) -> usize {
        1
    }

    unsafe fn transform(
        &'static self,
        stream: &Stream,
        _: FourierStep,
        _: [Use; 2],
        _: [usize; 2],
    ) -> Result<()> {
        refuse(stream, "a Fourier transform", "hipFFT")
    }
}
