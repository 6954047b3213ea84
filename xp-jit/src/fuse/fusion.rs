//! A plan, as a user sees it.

use std::fmt;
use std::sync::Arc;

use super::Definition;
use super::plan::{CallPlan, Situation};
use super::stages::Source;
use crate::Result;
use crate::compile::{self, Unit};

/// The kernels that a call of a fused function would run. For a function `f`, `f::plan(..)` gives it.
pub struct Fusion {
    definition: Arc<Definition>,
    plan: CallPlan,
    /// Of each argument, as far as its alignment goes.
    addresses: Vec<usize>,
}

impl Fusion {
    pub(super) fn new(
        definition: Arc<Definition>,
        situation: Situation,
        addresses: Vec<usize>,
    ) -> Result<Self> {
        Ok(Self { plan: CallPlan::new(&definition, situation)?, definition, addresses })
    }

    /// The same call on `cpu`, `sim`, or a GPU such as `sm_90`, which need not be there.
    pub fn on(&self, target: &str) -> Result<Self> {
        let situation = Situation { target: target.parse()?, ..self.plan.situation.clone() };
        Self::new(self.definition.clone(), situation, self.addresses.clone())
    }

    /// How many kernels it launches.
    pub fn kernel_count(&self) -> usize {
        self.plan.launches.len()
    }

    /// The size of the arrays in which it hands values from one kernel to another.
    pub fn temporary_bytes(&self) -> usize {
        let bytes = |(_, dtype, shape): &(_, crate::DType, crate::layout::Shape)| {
            dtype.size() * shape.iter().product::<usize>()
        };
        self.plan.temporaries.iter().map(bytes).sum()
    }

    /// The CUDA source of each kernel, in order.
    pub fn sources(&self) -> Result<Vec<String>> {
        self.each_unit(|unit| Ok(unit.source))
    }

    /// Compiles those into the disk cache, and returns the binaries.
    pub fn compile(&self) -> Result<Vec<Vec<u8>>> {
        self.each_unit(|unit| Ok(compile::binary(self.plan.situation.target, &unit)?.image))
    }

    fn each_unit<R>(&self, work: impl Fn(Unit) -> Result<R>) -> Result<Vec<R>> {
        let address = |source| {
            if let Source::Param(position) = source { self.addresses[position] } else { 0 }
        };
        let units = self
            .plan
            .launches
            .iter()
            .map(|launch| launch.unit(self.plan.situation.target, address));
        units
            .map(|unit| work(unit?))
            .collect::<Result<_>>()
            .map_err(|why| why.in_kernel(self.definition.name()))
    }
}

impl fmt::Debug for Fusion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fusion")
            .field("name", &self.definition.name())
            .field("kernel_count", &self.kernel_count())
            .field("temporary_bytes", &self.temporary_bytes())
            .finish_non_exhaustive()
    }
}
