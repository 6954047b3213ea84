//! What one kernel of a call does, and what more it can take on.

use xp_ir::Value;

use super::dataflow::{Dataflow, Reductions, members};
use super::shapes::kept;
use crate::layout::{Shape, covers};

/// Something that a kernel computes for the sake of what lies outside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Sink {
    /// A result, by its position.
    Result(usize),
    /// A parameter's new value, by its position among the updates.
    Update(usize),
    /// A reduction's result, for a later pass.
    Temporary(usize),
    /// An act or a check.
    Run(Value),
}

/// One function of a kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Stage {
    /// The reductions that the stage gives an element to.
    pub folds: Reductions,
    pub sinks: Vec<Sink>,
}

/// All that a kernel's body depends on, besides the dtypes of the arrays.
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
    /// The reductions that earlier passes have done.
    pub done: Reductions,
    /// Whether it may have more than one stage.
    pub on_chip: bool,
}

impl Sink {
    pub(super) fn value(self, dataflow: &Dataflow) -> Value {
        match self {
            Self::Result(position) => dataflow.results[position],
            Self::Update(position) => dataflow.updates[position].1,
            Self::Temporary(number) => dataflow.reductions[number],
            Self::Run(value) => value,
        }
    }

    /// Whether it changes data that the caller had.
    pub(super) fn changes(self, dataflow: &Dataflow) -> bool {
        matches!(self, Self::Update(_)) || dataflow.is_affected(self.value(dataflow))
    }
}

impl Stage {
    /// The values that the stage needs: those of its reductions' elements, and then those of its sinks.
    pub(super) fn wanted<'a>(&'a self, dataflow: &'a Dataflow) -> impl Iterator<Item = Value> {
        let folded = members(self.folds).map(|number| dataflow.operand(number));
        folded.chain(self.sinks.iter().map(|sink| sink.value(dataflow)))
    }
}

impl Work {
    pub(super) fn folds(&self) -> Reductions {
        self.stages.iter().fold(0, |all, stage| all | stage.folds)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Stage> {
        self.stages.iter().chain([&self.post])
    }

    pub(super) fn wanted<'a>(&'a self, dataflow: &'a Dataflow) -> impl Iterator<Item = Value> {
        self.all().flat_map(|stage| stage.wanted(dataflow))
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
    pub(super) fn check(
        &mut self,
        dataflow: &Dataflow,
        value: Value,
        shape: &Shape,
        must: bool,
    ) -> bool {
        let (takes, own) = (dataflow.takes(value), self.work.folds());
        let guards = |stage: &Stage| stage.sinks.iter().any(|sink| sink.changes(dataflow));
        let (mut known, mut found) = (self.done, false);
        for stage in &mut self.work.stages {
            let is_wanted = must || takes & own == 0 || guards(stage);
            if is_wanted && takes & !known == 0 && covers(&self.shape, shape) {
                stage.sinks.push(Sink::Run(value));
                found = true;
            }
            known |= stage.folds;
        }
        let is_wanted = own != 0 && (guards(&self.work.post) || (must && !found));
        if is_wanted && takes & !known == 0 && covers(&kept(&self.shape, self.reduced), shape) {
            self.work.post.sinks.push(Sink::Run(value));
            found = true;
        }
        found
    }
}
