//! A fused function, with all that it calls, as steps that depend on each other.

use super::Axis;
use super::template::{Param, Reducer, Stored};

/// A node's position. Nodes are in the order of the program, so each comes after all that it needs.
pub(super) type Id = usize;

/// Bit `k` stands for the `k`th of [`Graph::reductions`].
pub(super) type Reductions = u128;

#[derive(Default)]
pub(super) struct Graph {
    pub nodes: Vec<Node>,
    /// The file and the site of each function whose steps are here.
    pub frames: Vec<(&'static str, String)>,
    /// Those of the outermost.
    pub params: Vec<Param>,
    pub reductions: Vec<Reduction>,
    pub results: Vec<(Named, Stored)>,
    /// The last values of the parameters that are changed in place, with their positions.
    pub updates: Vec<(usize, Named)>,
    /// Steps that are run for their own sake: these once for each of their elements, since that
    /// shows; and the checks wherever they fit.
    pub acts: Vec<Id>,
    pub checks: Vec<Id>,
}

pub(super) struct Node {
    pub kind: Kind,
    /// Whose code must have run before, in the same kernel.
    pub inputs: Vec<Id>,
    /// Those whose results it takes, by itself or through its inputs.
    pub takes: Reductions,
    /// Whether it is an [`Kind::Effect`], or follows from one.
    pub is_affected: bool,
    /// Whole lines. For the kinds that a kernel has to supply, the name of a variable for that.
    pub code: String,
    pub frame: usize,
    pub line: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Code,
    /// Code that uses a whole array which the function may write.
    Effect,
    Param(usize),
    Reduced(usize),
    Coordinate(Along),
    Count(Along),
}

/// Axes of a node's value.
#[derive(Clone, Copy)]
pub(super) struct Along {
    pub of: Id,
    pub axes: Axes,
}

#[derive(Clone, Copy)]
pub(super) enum Axes {
    Constant(Axis),
    Param(usize),
}

/// A C++ variable, and the node after which it has its value.
#[derive(Clone)]
pub(super) struct Named {
    pub node: Id,
    pub name: String,
}

pub(super) struct Reduction {
    pub reducer: Reducer,
    /// Its own.
    pub node: Id,
    pub along: Along,
    /// The variable and the type of the elements.
    pub operand: String,
    pub ty: String,
    pub combine: Option<Named>,
    /// Of its result, and how an array of those is kept for a later kernel.
    pub bytes: usize,
    pub kept: Stored,
}

/// The positions of the bits that are set.
pub(super) fn members(mut set: Reductions) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let first = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        first
    })
}

impl Graph {
    /// The nodes that have to run for these, in order.
    pub(super) fn slice(&self, wanted: impl IntoIterator<Item = Id>) -> Vec<Id> {
        self.closure(wanted, |_| None)
    }

    /// The same, with those that other kernels have to run for them, and with `for_shapes` those whose
    /// shapes alone they need.
    pub(super) fn origins(
        &self,
        wanted: impl IntoIterator<Item = Id>,
        for_shapes: bool,
    ) -> Vec<Id> {
        self.closure(wanted, |kind| match kind {
            Kind::Reduced(number) => Some(self.reductions[number].along.of),
            Kind::Coordinate(along) | Kind::Count(along) if for_shapes => Some(along.of),
            _ => None,
        })
    }

    fn closure(
        &self,
        wanted: impl IntoIterator<Item = Id>,
        more: impl Fn(Kind) -> Option<Id>,
    ) -> Vec<Id> {
        let mut needed = vec![false; self.nodes.len()];
        wanted.into_iter().for_each(|id| needed[id] = true);
        for (id, Node { kind, inputs, .. }) in self.nodes.iter().enumerate().rev() {
            if needed[id] {
                inputs.iter().copied().chain(more(*kind)).for_each(|input| needed[input] = true);
            }
        }
        (0..self.nodes.len()).filter(|&id| needed[id]).collect()
    }

    /// Lists the steps that report something, and the statements that nothing needs. If the program
    /// `prints`, any function of it might.
    pub(super) fn find_checks(&mut self, statements: &[Id], prints: bool) {
        let has =
            |id: Id, calls: [&str; 2]| calls.iter().any(|call| self.nodes[id].code.contains(call));
        let mut found: Vec<_> =
            (0..self.nodes.len()).filter(|&id| has(id, ["rs::print(", "rs::panic("])).collect();
        let values = self
            .results
            .iter()
            .map(|(value, _)| value)
            .chain(self.updates.iter().map(|(_, value)| value));
        let sinks: Vec<_> =
            values.map(|value| value.node).chain(self.acts.iter().copied()).collect();
        for &id in statements.iter().rev() {
            if !self.origins(sinks.iter().chain(&found).copied(), false).contains(&id) {
                found.push(id);
            }
        }
        let may_print = |id| self.slice([id]).into_iter().any(|id| has(id, ["rs::print(", "fn::"]));
        let (acts, checks): (Vec<_>, _) = found
            .into_iter()
            .partition(|&id| self.nodes[id].is_affected || (prints && may_print(id)));
        self.acts.extend(acts);
        self.checks = checks;
    }

    /// The parameters that have to be read for these.
    pub(super) fn params_for(
        &self,
        wanted: impl IntoIterator<Item = Id>,
    ) -> impl Iterator<Item = usize> {
        self.slice(wanted).into_iter().filter_map(|id| match self.nodes[id].kind {
            Kind::Param(position) => Some(position),
            _ => None,
        })
    }

    /// The reductions that must be done before this one.
    pub(super) fn before(&self, reduction: usize) -> Reductions {
        self.nodes[self.reductions[reduction].along.of].takes
    }

    /// For messages.
    pub(super) fn place(&self, id: Id) -> String {
        let Node { frame, line, .. } = self.nodes[id];
        format!("{}:{line}", self.frames[frame].0)
    }
}
