//! What a process keeps for one fused function: its dataflow, the kernels that its calls have needed, and its latest
//! plans. Dropping it frees them all.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use xp_device::Sites;
use xp_ir::{Function, Op, Reducer, Type};

use super::dataflow::{Dataflow, Param, Reductions, members};
use super::kernel::{PassKernel, Storage};
use super::pass::Work;
use super::plan::CallPlan;
use crate::Result;
use crate::cpp::{Arithmetic, Reports};

/// More operations than this make a body that is slow to compile many times over.
const HEAVY_OPERATIONS: usize = 120;
const PLANS_KEPT: usize = 16;

pub(crate) struct Definition {
    pub(super) dataflow: Dataflow,
    pub(super) arithmetic: Arithmetic,
    pub(super) reports: Reports,
    pub(crate) sites: Arc<Sites>,
    pub(super) prints: bool,
    pub(super) heavy: bool,
    /// Whether its elements race on purpose for those of a whole array.
    pub(crate) is_racy: bool,
    /// The largest of any parameter's.
    pub(super) alignment: usize,
    kernels: Mutex<HashMap<(Work, Storage), Arc<PassKernel>>>,
    /// The newest is last.
    plans: RwLock<Vec<Arc<CallPlan>>>,
}

impl Definition {
    pub(crate) fn new(function: &Function, arithmetic: Arithmetic) -> Result<Self> {
        Dataflow::new(function, arithmetic).map(|dataflow| Self::of(dataflow, arithmetic))
    }

    pub(super) fn of(dataflow: Dataflow, arithmetic: Arithmetic) -> Self {
        let (reports, mut operations) = (Reports::of(&dataflow.function), 0);
        dataflow.function.body().walk(&mut |instruction| {
            let is_free = matches!(
                instruction.op,
                Op::Constant(_) | Op::Part(_) | Op::PartOf(_) | Op::Spread | Op::Fit
            );
            operations += usize::from(!is_free);
        });
        Self {
            sites: reports.register(dataflow.function.name()).into(),
            prints: reports.prints(),
            is_racy: false,
            heavy: operations > HEAVY_OPERATIONS,
            alignment: dataflow.params.iter().map(|param| param.ty.alignment()).fold(8, usize::max),
            dataflow,
            arithmetic,
            reports,
            kernels: Mutex::default(),
            plans: RwLock::default(),
        }
    }

    pub(crate) fn name(&self) -> &str {
        self.dataflow.function.name()
    }

    pub(crate) fn params(&self) -> &[Param] {
        &self.dataflow.params
    }

    pub(crate) fn result_types(&self) -> impl ExactSizeIterator<Item = &Type> {
        self.dataflow.results.iter().map(|&result| self.dataflow.function.type_of(result))
    }

    /// About the size of these reductions' totals.
    pub(super) fn total_bytes(&self, folds: Reductions) -> usize {
        let bytes = members(folds).map(|number| {
            let size = self.dataflow.function.type_of(self.dataflow.reductions[number]).size();
            match self.dataflow.reducer(number) {
                Reducer::ArgMin | Reducer::ArgMax => 16,
                // With no identity a total has a flag, and padding after that. A mean has two sums.
                Reducer::With | Reducer::Mean => 2 * size.max(4),
                // A product of floats has an exponent.
                Reducer::Prod => size.max(8) + 8,
                _ => size.max(4),
            }
        });
        bytes.sum()
    }

    pub(super) fn kernel(&self, work: &Work, storage: &Storage) -> Result<Arc<PassKernel>> {
        let (mut kernels, key) = (self.kernels.lock(), (work.clone(), storage.clone()));
        if let Some(known) = kernels.get(&key) {
            return Ok(known.clone());
        }
        let new =
            Arc::new(crate::stack::with_large_stack(|| PassKernel::new(self, work, storage))?);
        Ok(kernels.entry(key).or_insert(new).clone())
    }

    #[inline]
    pub(super) fn plan(
        &self,
        suits: impl Fn(&CallPlan) -> bool,
        make: impl FnOnce() -> Result<CallPlan>,
    ) -> Result<Arc<CallPlan>> {
        if let Some(known) = self.plans.read().iter().rfind(|plan| suits(plan)) {
            return Ok(known.clone());
        }
        let (new, mut plans) = (Arc::new(make()?), self.plans.write());
        if plans.len() == PLANS_KEPT {
            plans.remove(0);
        }
        plans.push(new.clone());
        Ok(new)
    }
}
