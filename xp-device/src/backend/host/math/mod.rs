//! Matrix products, factorisations and Fourier transforms on the host.

#[cfg_attr(not(feature = "cpu-math"), path = "absent.rs")]
mod libraries;

use super::device::Host;
use crate::math::{FourierStep, Matrices, Multiplication, Number, Task};
use crate::recording::submit;
use crate::runtime::interface::BackendMath;
use crate::runtime::order::ordered;
use crate::{Result, Stream, Use};

impl BackendMath for Host {
    fn can_multiply(&self, operands: [Number; 2], result: Number) -> bool {
        use Number::{C64, C128, F32, F64};
        libraries::IS_BUILT && operands == [result; 2] && matches!(result, F32 | F64 | C64 | C128)
    }

    unsafe fn multiply(
        &'static self,
        stream: &Stream,
        how: Multiplication,
        mut uses: [Use; 3],
        matrices: [Matrices; 3],
    ) -> Result<()> {
        // SAFETY: the caller vouches for the matrices, and `submit` keeps other work off them.
        submit(stream, &mut uses, move |_| unsafe { libraries::multiply(how, matrices) })
    }

    fn working_number(&self, task: Task, number: Number) -> Number {
        match task {
            Task::Solve => number,
            _ => number.pick([Number::F64, Number::F64, Number::C128, Number::C128]),
        }
    }

    unsafe fn factor(
        &'static self,
        stream: &Stream,
        task: Task,
        number: Number,
        uses: &mut [Use],
        stacks: &[Matrices],
    ) -> Result<Vec<i32>> {
        let mut codes = Vec::new();
        ordered(stream, uses, || {
            // SAFETY: the caller vouches for the matrices, and `ordered` keeps other work off them.
            unsafe { libraries::factor(task, number, stacks) }.map(|found| codes = found)
        })?;
        Ok(codes)
    }

    fn fourier_axes(&self) -> usize {
        1
    }

    unsafe fn transform(
        &'static self,
        stream: &Stream,
        step: FourierStep,
        mut uses: [Use; 2],
        ends: [usize; 2],
    ) -> Result<()> {
        let plan = libraries::FourierPlan::of(&step)?;
        // SAFETY: the caller vouches for the arrays, and `submit` keeps other work off them.
        submit(stream, &mut uses, move |_| unsafe { plan.run(ends) })
    }
}
