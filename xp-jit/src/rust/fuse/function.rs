//! What a process keeps for one instance of a fused function: its graph, the kernels that its calls
//! have needed, and its latest plans.

use std::any::TypeId;
use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use dashmap::DashMap;
use parking_lot::{Mutex, RwLock};
use rustc_hash::FxBuildHasher;
use xp_device::Sites;

use super::code::{self, Kernel};
use super::graph::{Along, Graph, Id, Kind, Reductions, members};
use super::pass::Work;
use super::plan::Plan;
use super::template::{Inlined, Reducer, Returns, Stored};
use crate::rust::Program;
use crate::rust::stack::with_room_for_constants;
use crate::{Result, bail};

/// More operations than this make a body that is slow to compile many times over.
const HEAVY_OPERATIONS: usize = 120;
const PLANS_KEPT: usize = 16;

pub(super) struct Function {
    pub name: &'static str,
    pub options: Vec<String>,
    pub graph: Graph,
    /// The C++ of the types and functions that the graph uses.
    pub program: String,
    pub sites: Sites,
    pub prints: bool,
    pub heavy: bool,
    /// The largest of any parameter's.
    pub alignment: usize,
    /// By their work, and by which arguments are arrays. They stay, as their modules do.
    kernels: Mutex<HashMap<(Work, Vec<bool>), &'static Kernel>>,
    /// The newest is last.
    plans: RwLock<Vec<Arc<Plan>>>,
}

impl Function {
    /// `writes` gives, for each parameter, whether it holds a whole array that may be written.
    #[inline]
    pub(super) fn of<F: Returns>(writes: &dyn Fn() -> Vec<bool>) -> Result<&'static Self> {
        Self::find(typeid::of::<F>(), &|| {
            Self::new(Inlined::of::<F>(), F::OPTIONS, F::results, &writes())
        })
    }

    fn find(id: TypeId, make: &dyn Fn() -> Result<Self>) -> Result<&'static Self> {
        static ALL: LazyLock<DashMap<TypeId, &Function, FxBuildHasher>> =
            LazyLock::new(DashMap::default);
        if let Some(known) = ALL.get(&id) {
            return Ok(*known);
        }
        let new = with_room_for_constants(make)?;
        Ok(*ALL.entry(id).or_insert_with(|| Box::leak(Box::new(new))))
    }

    fn new(
        function: Inlined,
        options: &[&str],
        results: fn(&mut Program) -> Vec<Stored>,
        writes: &[bool],
    ) -> Result<Self> {
        let mut program = Program::default();
        let results = results(&mut program);
        let graph = super::build::graph(&mut program, function, results, writes)?;
        let text = program.text()?;
        if program.uses_threads() {
            bail!(
                Definition,
                "a fused function has no threads of its own, so of `gpu` it can use only `random`; use `coordinate` and `reduce`, or write a `#[kernel]`"
            );
        }
        let pieces = graph.nodes.iter().map(|node| &node.code).chain([&text]);
        Ok(Self {
            name: function.name,
            options: options.iter().map(|&option| option.into()).collect(),
            heavy: pieces.map(|code| code.matches("rs::").count()).sum::<usize>()
                > HEAVY_OPERATIONS,
            alignment: graph.params.iter().map(|param| param.alignment).fold(8, usize::max),
            graph,
            program: text,
            prints: program.prints(),
            sites: program.into_sites(function.name),
            kernels: Mutex::default(),
            plans: RwLock::default(),
        })
    }

    /// The nodes that need the number of elements along some axes.
    pub(super) fn counted(&self) -> impl Iterator<Item = (Id, Along)> {
        self.graph.nodes.iter().enumerate().filter_map(|(id, node)| match node.kind {
            Kind::Count(along) => Some((id, along)),
            Kind::Reduced(number) => {
                let reduction = &self.graph.reductions[number];
                (reduction.reducer == Reducer::Mean).then_some((id, reduction.along))
            }
            _ => None,
        })
    }

    /// About the size of these reductions' totals.
    pub(super) fn total_bytes(&self, folds: Reductions) -> usize {
        let bytes = members(folds).map(|number| match &self.graph.reductions[number] {
            reduction if reduction.reducer.needs_positions() => 16,
            // With no identity it has a flag, and padding after that.
            reduction if reduction.combine.is_some() => 2 * reduction.bytes.max(4),
            // A mean has two sums, and a product of floats has an exponent.
            reduction if reduction.reducer == Reducer::Mean => 2 * reduction.bytes.max(4),
            reduction if reduction.reducer == Reducer::Prod => reduction.bytes.max(8) + 8,
            reduction => reduction.bytes.max(4),
        });
        bytes.sum()
    }

    pub(super) fn kernel(&'static self, work: &Work, arrays: &[bool]) -> Result<&'static Kernel> {
        let (mut kernels, key) = (self.kernels.lock(), (work.clone(), arrays.to_vec()));
        if let Some(known) = kernels.get(&key) {
            return Ok(known);
        }
        let new = Box::leak(Box::new(code::kernel(self, work, arrays)?));
        Ok(kernels.entry(key).or_insert(new))
    }

    #[inline]
    pub(super) fn plan(
        &self,
        suits: impl Fn(&Plan) -> bool,
        make: impl FnOnce() -> Result<Plan>,
    ) -> Result<Arc<Plan>> {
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
