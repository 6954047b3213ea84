//! Matrix products, linear systems and Fourier transforms on the host.

#[cfg_attr(not(feature = "cpu-math"), path = "absent.rs")]
mod libraries;

use super::device::Host;
use crate::math::{FourierStep, Matrices, Number};
use crate::recording::submit;
use crate::runtime::interface::BackendMath;
use crate::runtime::order::ordered;
use crate::{Result, Stream, Use};

impl BackendMath for Host {
    fn can_multiply(&self, number: Number) -> bool {
        libraries::IS_BUILT && !matches!(number, Number::F16 | Number::BF16)
    }

    unsafe fn multiply(
        &'static self,
        stream: &Stream,
        number: Number,
        mut uses: [Use; 3],
        matrices: [Matrices; 3],
    ) -> Result<()> {
        // SAFETY: the caller vouches for the matrices, and `submit` keeps other work off them.
        submit(stream, &mut uses, move |_| unsafe { libraries::multiply(number, matrices) })
    }

    unsafe fn solve(
        &'static self,
        stream: &Stream,
        number: Number,
        mut uses: [Use; 2],
        matrices: [Matrices; 2],
    ) -> Result<()> {
        // SAFETY: the caller vouches for the matrices, and `ordered` keeps other work off them.
        ordered(stream, &mut uses, || unsafe { libraries::solve(number, matrices) })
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
