//! A plan, as a user sees it.

use std::fmt;
use std::sync::Arc;

use xp_device::Target;

use super::Definition;
use super::plan::{CallPlan, Situation};
use super::stages::Source;
use crate::Result;
use crate::compile::{self, Unit};

/// The kernels that a call of a fused function would run. For a function `f`, `f::plan(..)` gives it.
pub struct Fusion {
    /// The call itself, and for a gradient also those that round the gradients of whole arrays.
    parts: Vec<Part>,
    /// The size of the arrays that pass between those.
    shared_bytes: usize,
}

struct Part {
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
        let part = Part { plan: CallPlan::new(&definition, situation)?, definition, addresses };
        Ok(Self { parts: vec![part], shared_bytes: 0 })
    }

    /// Adds a call that follows, and which takes an array of so many bytes from this one.
    pub(super) fn append(&mut self, mut later: Self, bytes: usize) {
        self.parts.append(&mut later.parts);
        self.shared_bytes += bytes;
    }

    /// The same call on `cpu`, `sim`, or a GPU such as `sm_90`, which need not be there.
    pub fn on(&self, target: &str) -> Result<Self> {
        let (target, mut all) = (target.parse()?, Self { parts: Vec::new(), ..*self });
        for Part { definition, plan, addresses } in &self.parts {
            let situation = Situation { target, ..plan.situation.clone() };
            all.append(Self::new(definition.clone(), situation, addresses.clone())?, 0);
        }
        Ok(all)
    }

    /// How many kernels it launches.
    pub fn kernel_count(&self) -> usize {
        self.parts.iter().map(|part| part.plan.launches.len()).sum()
    }

    /// The size of the arrays in which it hands values from one kernel to another.
    pub fn temporary_bytes(&self) -> usize {
        let bytes = |(_, dtype, shape): &(_, crate::DType, crate::layout::Shape)| {
            dtype.size() * shape.iter().product::<usize>()
        };
        let own = self.parts.iter().flat_map(|part| &part.plan.temporaries);
        own.map(bytes).sum::<usize>() + self.shared_bytes
    }

    /// The CUDA source of each kernel, in order.
    pub fn sources(&self) -> Result<Vec<String>> {
        self.each_unit(|_, unit| Ok(unit.source))
    }

    /// Compiles those into the disk cache, and returns the binaries.
    pub fn compile(&self) -> Result<Vec<Vec<u8>>> {
        self.each_unit(|target, unit| Ok(compile::binary(target, &unit)?.image))
    }

    fn each_unit<R>(&self, work: impl Fn(Target, Unit) -> Result<R>) -> Result<Vec<R>> {
        let mut all = Vec::new();
        for Part { definition, plan, addresses } in &self.parts {
            let address = |source| if let Source::Param(at) = source { addresses[at] } else { 0 };
            for launch in &plan.launches {
                let target = plan.situation.target;
                let done = launch.unit(target, address).and_then(|unit| work(target, unit));
                all.push(done.map_err(|why| why.in_kernel(definition.name()))?);
            }
        }
        Ok(all)
    }
}

impl fmt::Debug for Fusion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fusion")
            .field("name", &self.parts[0].definition.name())
            .field("kernel_count", &self.kernel_count())
            .field("temporary_bytes", &self.temporary_bytes())
            .finish_non_exhaustive()
    }
}
