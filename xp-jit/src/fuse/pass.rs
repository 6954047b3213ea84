//! What one kernel of a call does, and what more it can take on.

use xp_ir::{Op, Value};

use super::dataflow::{Dataflow, Reductions, members};
use super::neighbours::Neighbours;
use super::shapes::kept;
use super::short::{Short, Shortened};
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
    /// An element for the partial sums of a reduction along columns.
    Partial(usize),
    /// An act or a check.
    Run(Value),
}

/// One function of a kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Stage {
    /// The reductions that the stage gives an element to.
    pub folds: Reductions,
    /// Whether those elements are partial sums, which an earlier pass has left.
    pub takes_partials: bool,
    pub sinks: Vec<Sink>,
}

/// All that a kernel's body depends on, besides the dtypes of the arrays.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Work {
    /// Each runs over all elements of a row before the next does.
    pub stages: Vec<Stage>,
    /// It runs last, once for each row; or after a running total, for each element.
    pub post: Stage,
    /// The call's short reductions, if the stages take any.
    pub short: Short,
    pub neighbours: Neighbours,
}

/// What a pass does with its elements, which decides its engine.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// It has no reductions.
    Map,
    /// It leaves the operands of its reductions in memory.
    Store,
    Scan,
    Fold,
}

impl Kind {
    /// That of a pass with these reductions, which are all of one kind.
    pub(super) fn of(dataflow: &Dataflow, reductions: Reductions) -> Self {
        match members(reductions).next().map(|number| dataflow.op(number)) {
            None => Self::Map,
            Some(Op::Stored) => Self::Store,
            Some(Op::Running { .. }) => Self::Scan,
            Some(_) => Self::Fold,
        }
    }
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
    /// Whether it reduces over pairs. It then writes nothing for each of them.
    pub is_paired: bool,
    /// The axis of its work's short reductions.
    pub short_axis: Option<usize>,
    /// The axes along which it takes neighbours.
    pub stepped: Shape,
    /// The number of partial sums for each column, if it leaves or takes any.
    pub teams: Option<usize>,
}

impl Sink {
    pub(super) fn value(self, dataflow: &Dataflow) -> Value {
        match self {
            Self::Result(position) => dataflow.results[position],
            Self::Update(position) => dataflow.updates[position].1,
            Self::Temporary(number) => dataflow.reductions[number],
            Self::Partial(number) => dataflow.operand(number),
            Self::Run(value) => value,
        }
    }

    /// Whether it is an update that goes to private bins, which only the elementwise engine has.
    pub(super) fn is_binned(self, dataflow: &Dataflow) -> bool {
        matches!(self, Self::Run(value) if dataflow.binned.iter().any(|array| array.updates.contains(&value)))
    }

    /// Whether it changes data that the caller had.
    pub(super) fn changes(self, dataflow: &Dataflow) -> bool {
        matches!(self, Self::Update(_)) || dataflow.is_affected(self.value(dataflow))
    }
}

impl Stage {
    /// The values that the stage needs: those of its reductions' elements, and then those of its sinks.
    pub(super) fn wanted<'a>(&'a self, dataflow: &'a Dataflow) -> impl Iterator<Item = Value> {
        let computed = if self.takes_partials { 0 } else { self.folds };
        let folded = members(computed).map(|number| dataflow.operand(number));
        folded.chain(self.sinks.iter().map(|sink| sink.value(dataflow)))
    }
}

impl Work {
    pub(super) fn new(stages: Vec<Stage>) -> Self {
        Self {
            stages,
            post: Stage::default(),
            short: Short::default(),
            neighbours: Neighbours::default(),
        }
    }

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
    pub(super) fn new(shape: Shape, reduced: u64, stages: Vec<Stage>, done: Reductions) -> Self {
        Self {
            shape,
            reduced,
            work: Work::new(stages),
            done,
            on_chip: false,
            is_paired: false,
            short_axis: None,
            stepped: Shape::new(),
            teams: None,
        }
    }

    pub(super) fn kind(&self, dataflow: &Dataflow) -> Kind {
        Kind::of(dataflow, self.work.folds())
    }

    /// The shape of what its last function runs over.
    pub(super) fn post_shape(&self, dataflow: &Dataflow) -> Shape {
        kept(&self.shape, if self.kind(dataflow) == Kind::Fold { self.reduced } else { 0 })
    }

    /// Takes sinks of this shape that take these reductions, if it can.
    pub(super) fn host(
        &mut self,
        dataflow: Shortened,
        shape: &Shape,
        takes: Reductions,
        sinks: &[Sink],
    ) -> bool {
        let (kind, post_shape) = (self.kind(&dataflow), self.post_shape(&dataflow));
        let (own, stages) = (self.work.folds(), &mut self.work.stages);
        let known = self.done | (own & !dataflow.of_other_rows());
        let is_binned = sinks.iter().any(|sink| sink.is_binned(&dataflow));
        let stage = if matches!(kind, Kind::Map | Kind::Store) || takes & !known != 0 || is_binned {
            return false;
        } else if *shape == post_shape {
            &mut self.work.post
        } else if self.is_paired {
            return false;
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
        dataflow: Shortened,
        value: Value,
        shape: &Shape,
        must: bool,
    ) -> bool {
        let (takes, own) = (dataflow.waits_for(value), self.work.folds());
        let guards = |stage: &Stage| stage.sinks.iter().any(|sink| sink.changes(&dataflow));
        let (mut known, mut found, kind) = (self.done, false, self.kind(&dataflow));
        for stage in &mut self.work.stages {
            // No thread of a scan may end before it has handed its total on.
            let is_wanted = kind != Kind::Scan && (must || takes & own == 0 || guards(stage));
            if is_wanted && takes & !known == 0 && covers(&self.shape, shape) {
                stage.sinks.push(Sink::Run(value));
                found = true;
            }
            known |= stage.folds & !dataflow.of_other_rows();
        }
        let is_wanted = matches!(kind, Kind::Scan | Kind::Fold)
            && (guards(&self.work.post) || (must && !found));
        if is_wanted && takes & !known == 0 && covers(&self.post_shape(&dataflow), shape) {
            self.work.post.sinks.push(Sink::Run(value));
            found = true;
        }
        found
    }
}
