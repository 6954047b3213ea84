//! What one kernel of a call does, and what more it can take on.

use super::graph::{Graph, Id, Reductions, members};
use super::shapes::kept;
use crate::layout::{Shape, covers};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Sink {
    /// These two are positions in the graph's lists.
    Result(usize),
    Update(usize),
    /// A reduction's result, for a later pass.
    Temporary(usize),
    Run(Id),
}

/// One function of a kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Stage {
    /// Those that it gives an element to.
    pub folds: Reductions,
    pub sinks: Vec<Sink>,
}

/// All that a kernel's body depends on, besides which arguments are arrays.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Work {
    /// Each runs over all elements of a row before the next does.
    pub stages: Vec<Stage>,
    /// It runs last, once for each row.
    pub post: Stage,
}

#[derive(Clone)]
pub(super) struct Pass {
    pub shape: Shape,
    /// Bit `k` stands for axis `k`.
    pub reduced: u64,
    pub work: Work,
    /// Those that earlier passes have done.
    pub done: Reductions,
    /// Whether it may have more than one stage.
    pub on_chip: bool,
}

impl Sink {
    pub(super) fn node(self, graph: &Graph) -> Id {
        match self {
            Self::Result(position) => graph.results[position].0.node,
            Self::Update(position) => graph.updates[position].1.node,
            Self::Temporary(number) => graph.reductions[number].node,
            Self::Run(id) => id,
        }
    }

    /// Whether it changes data that the caller had.
    pub(super) fn changes(self, graph: &Graph) -> bool {
        matches!(self, Self::Update(_)) || graph.nodes[self.node(graph)].is_affected
    }
}

impl Stage {
    /// The nodes whose values it needs.
    pub(super) fn wanted<'a>(&'a self, graph: &'a Graph) -> impl Iterator<Item = Id> {
        let folded = members(self.folds).map(|number| graph.reductions[number].along.of);
        folded.chain(self.sinks.iter().map(|sink| sink.node(graph)))
    }
}

impl Work {
    pub(super) fn folds(&self) -> Reductions {
        self.stages.iter().fold(0, |all, stage| all | stage.folds)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Stage> {
        self.stages.iter().chain([&self.post])
    }

    pub(super) fn wanted<'a>(&'a self, graph: &'a Graph) -> impl Iterator<Item = Id> {
        self.all().flat_map(|stage| stage.wanted(graph))
    }
}

impl Pass {
    /// Takes sinks of this shape that take these reductions, if it can.
    pub(super) fn host(&mut self, shape: &Shape, takes: Reductions, sinks: &[Sink]) -> bool {
        let (own, stages) = (self.work.folds(), &mut self.work.stages);
        let stage = if own == 0 || takes & !(self.done | own) != 0 {
            return false;
        } else if *shape == kept(&self.shape, self.reduced) {
            &mut self.work.post
        } else if *shape == self.shape && stages.len() == 1 && takes & own == 0 {
            &mut stages[0]
        } else if *shape == self.shape && self.on_chip {
            stages.push(Stage::default());
            stages.last_mut().expect("it was just added")
        } else {
            return false;
        };
        stage.sinks.extend(sinks);
        true
    }

    /// Has the stages that can run a check run it, and returns whether there was one.
    ///
    /// A check of this pass's own results could end a thread before that hands them on, and a later
    /// kernel would then see no failure. So it runs here only to guard a change, or if it `must`.
    pub(super) fn check(&mut self, graph: &Graph, id: Id, shape: &Shape, must: bool) -> bool {
        let (takes, own) = (graph.nodes[id].takes, self.work.folds());
        let guards = |stage: &Stage| stage.sinks.iter().any(|sink| sink.changes(graph));
        let (mut known, mut found) = (self.done, false);
        for stage in &mut self.work.stages {
            let is_wanted = must || takes & own == 0 || guards(stage);
            if is_wanted && takes & !known == 0 && covers(&self.shape, shape) {
                stage.sinks.push(Sink::Run(id));
                found = true;
            }
            known |= stage.folds;
        }
        let is_wanted = own != 0 && (guards(&self.work.post) || (must && !found));
        if is_wanted && takes & !known == 0 && covers(&kept(&self.shape, self.reduced), shape) {
            self.work.post.sinks.push(Sink::Run(id));
            found = true;
        }
        found
    }
}
