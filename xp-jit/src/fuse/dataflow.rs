//! A fused function as the planner sees it: a flat function, with what each value needs, and all that must be run.

use xp_ir::dependence::{Along, Dependence, Duty, Origin, Reach};
use xp_ir::passes::gradient::Gradient;
use xp_ir::{Binary, Data, Function, Instruction, Op, Position, Reducer, Type, Value};

use super::bins::{self, Binned};
use super::stored;
use crate::cpp::Arithmetic;
use crate::engine::axes::AxisList;
use crate::{Error, Result, bail, error};

/// Bit `k` stands for the `k`th of [`Dataflow::reductions`].
pub(super) type Reductions = u128;

/// The farthest that a neighbour can lie.
const FARTHEST: i128 = 1 << 30;

pub(super) struct Dataflow {
    /// Its values are numbered in the order of the program.
    pub function: Function,
    pub dependence: Dependence,
    pub params: Vec<Param>,
    /// The values that need a pass, in order: reductions, running totals and stored values.
    pub reductions: Vec<Value>,
    pub results: Vec<Value>,
    /// The positions of the parameters that are changed in place, with their last values.
    pub updates: Vec<(usize, Value)>,
    /// The values that are computed for their own sake, exactly once for each of their elements, since that shows.
    pub acts: Vec<Value>,
    /// The values that are computed because they may fail, in any kernel that they fit into.
    pub checks: Vec<Value>,
    /// The arrays whose atomic updates go to private bins.
    pub binned: Vec<Binned>,
    /// Whether the function is a gradient, whose atomic updates each run over the shape of their own operands.
    pub is_gradient: bool,
    /// For each value, the reductions whose results it needs.
    takes: Vec<Reductions>,
    /// For each value, whether it needs something from a whole array that the function may write.
    is_affected: Vec<bool>,
}

pub(crate) struct Param {
    /// As messages have it.
    pub name: String,
    /// Without the reference, if the parameter is updated in place.
    pub ty: Type,
    pub is_updated: bool,
    /// Whether it is a whole array that may be written.
    pub is_writable: bool,
}

/// Where the numbers of a reduction's axes come from.
pub(super) enum AxesSource {
    /// `None` stands for all axes.
    Constant(Option<AxisList>),
    Param(usize),
}

/// The positions of the bits that are set.
pub(super) fn members(mut set: Reductions) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let first = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        first
    })
}

/// The name by which the user calls an operation that looks along axes.
pub(super) fn called(op: &Op) -> String {
    match op {
        Op::Reduce { reducer, .. } => format!("reduce::{reducer:?}").to_lowercase(),
        Op::Count { .. } => "reduce::count".into(),
        Op::Running { reducer, .. } => format!("running::{reducer:?}").to_lowercase(),
        Op::Coordinate => "coordinate".into(),
        Op::Neighbour => "neighbour".into(),
        _ => "a neighbour or a running total".into(),
    }
}

/// The error for a function that cannot be built, or that a pass refuses.
pub(crate) fn ill_formed(why: xp_ir::Error) -> Error {
    error!(Definition, "{why}")
}

impl Dataflow {
    pub(super) fn new(source: &Function, arithmetic: Arithmetic) -> Result<Self> {
        Self::planned(source, xp_ir::passes::flatten(source).map_err(ill_formed)?, arithmetic)
    }

    pub(super) fn of_gradient(gradient: Gradient, arithmetic: Arithmetic) -> Result<Self> {
        let dataflow = Self::planned(&gradient.declared, gradient.flat, arithmetic)?;
        Ok(Self { is_gradient: true, ..dataflow })
    }

    /// Runs the passes that follow `flatten`.
    fn planned(source: &Function, flat: Function, arithmetic: Arithmetic) -> Result<Self> {
        let mut dataflow = Self::of_flat(source, arithmetic.contracted(&flat).unwrap_or(flat))?;
        while let Some(value) = stored::next(&dataflow) {
            dataflow = Self::of_flat(source, xp_ir::passes::store(&dataflow.function, value))?;
        }
        Ok(dataflow)
    }

    pub(super) fn of_flat(source: &Function, function: Function) -> Result<Self> {
        let (body, dependence) = (function.body(), Dependence::of(&function));
        let params: Vec<_> = (source.body().params.iter().zip(&body.params))
            .map(|(&declared, &flat)| Param {
                name: source.name_of(declared).unwrap_or_default().into(),
                ty: function.type_of(flat).clone(),
                is_updated: source.type_of(declared).referent().is_some(),
                is_writable: source.is_writable(declared),
            })
            .collect();
        let updated: Vec<_> =
            (0..params.len()).filter(|&position| params[position].is_updated).collect();
        let (results, last) = body.yields.split_at(body.yields.len() - updated.len());
        let updates = updated
            .into_iter()
            .zip(last.iter().copied())
            .filter(|&(at, last)| last != body.params[at]);
        let reductions =
            body.instructions.iter().filter(|instruction| instruction.op.needs_a_pass());
        let mut dataflow = Self {
            reductions: reductions.map(|instruction| instruction.results[0]).collect(),
            results: results.into(),
            updates: updates.collect(),
            acts: Vec::new(),
            checks: Vec::new(),
            binned: bins::find(&function, &dependence),
            is_gradient: false,
            takes: vec![0; function.value_count()],
            is_affected: vec![false; function.value_count()],
            params,
            dependence,
            function,
        };
        if dataflow.reductions.len() > Reductions::BITS as usize {
            bail!(
                Definition,
                "a fused function can have {} reductions and running totals; split this one",
                Reductions::BITS
            );
        }
        dataflow.follow_needs();
        dataflow.alongs().try_for_each(|(value, along)| dataflow.check_along(value, along))?;
        dataflow.sort_duties();
        Ok(dataflow)
    }

    /// Fills in `takes` and `is_affected`. A loop can bring either back to an earlier value.
    fn follow_needs(&mut self) {
        self.reductions
            .iter()
            .enumerate()
            .for_each(|(number, value)| self.takes[value.number()] = 1 << number);
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for value in self.dependence.values() {
                let (node, own) =
                    (&self.dependence[value], (self.takes(value), self.is_affected(value)));
                let (mut takes, mut is_affected) =
                    (own.0, own.1 || node.duty == Some(Duty::Effect));
                let shifted = self.is_neighbour(value).then(|| self.along(value).of);
                for &needed in node.from.iter().chain(&node.after).chain(&shifted) {
                    (takes, is_affected) =
                        (takes | self.takes(needed), is_affected || self.is_affected(needed));
                }
                changed |= (takes, is_affected) != own;
                (self.takes[value.number()], self.is_affected[value.number()]) =
                    (takes, is_affected);
            }
        }
    }

    fn check_along(&self, value: Value, along: &Along) -> Result<()> {
        let (name, position) = (called(&along.op), self.position(value));
        let mut used = along.closure.iter().flat_map(|closure| &closure.wanted).chain([&along.of]);
        if along.axes.is_some_and(|axes| self.axes_source(axes).is_none()) {
            bail!(
                Definition,
                "the axes at {position} must be known before any kernel runs; use a constant, or a parameter of the \
                 type `Axis`"
            );
        } else if !matches!(along.op, Op::Count { .. } | Op::Coordinate)
            && used.any(|&used| self.is_affected(used))
        {
            bail!(
                Definition,
                "`{name}` at {position} takes a value from a whole array that the function may write; return that \
                 value, and reduce it in another call"
            );
        } else if along.op == Op::Neighbour && self.offsets(value).is_none() {
            bail!(
                Definition,
                "the offsets of `neighbour` at {position} must be constants, of at most {FARTHEST} either way; for an offset \
                 that varies, index a `View` by `coordinate`"
            );
        } else if let (Op::Running { .. }, Some(closure)) = (&along.op, &along.closure) {
            let size = self.function.type_of(value).size();
            if size > Op::RUNNING_BYTES {
                bail!(
                    Definition,
                    "`{name}` at {position} has a total of {size} bytes, but the most is {}",
                    Op::RUNNING_BYTES
                );
            } else if self.may_fail(closure.wanted.clone()) {
                bail!(
                    Definition,
                    "the closure of `{name}` at {position} may fail, which that of a running total must not; leave out \
                     assertions, and indices and integer divisors that vary"
                );
            }
        }
        Ok(())
    }

    /// Lists the acts and the checks. An operation that may fail needs no place of its own if it is computed anyway.
    fn sort_duties(&mut self) {
        let (implied, mut wanted): (Vec<_>, Vec<_>) =
            self.dependence.duties().partition(|&(_, duty)| duty == Duty::Check);
        let given = self.results.iter().copied().chain(self.updates.iter().map(|&(_, last)| last));
        let mut computed =
            self.dependence.closure(given.chain(wanted.iter().map(|one| one.0)), Reach::Call);
        for (value, duty) in implied.into_iter().rev() {
            if !computed[value.number()] {
                self.dependence.extend(&mut computed, [value], Reach::Call);
                wanted.push((value, duty));
            }
        }
        for (value, duty) in wanted {
            let acts = duty == Duty::Print || self.is_affected(value);
            if acts { &mut self.acts } else { &mut self.checks }.push(value);
        }
    }

    /// Whether a value can be computed in more than one stage or kernel.
    pub(super) fn may_recompute(&self) -> bool {
        let duties = self.results.len() + self.updates.len() + self.acts.len() + self.checks.len();
        self.is_gradient
            || duties > 1
            || !self.reductions.is_empty()
            || self.neighbours().next().is_some()
    }

    pub(super) fn takes(&self, value: Value) -> Reductions {
        self.takes[value.number()]
    }

    pub(super) fn is_affected(&self, value: Value) -> bool {
        self.is_affected[value.number()]
    }

    pub(super) fn position(&self, value: Value) -> &Position {
        &self.dependence[value].position
    }

    /// Whether computing these values can fail, given the results of the reductions that they take.
    pub(super) fn may_fail(&self, wanted: impl IntoIterator<Item = Value>) -> bool {
        let fails =
            |value| matches!(self.dependence[value].duty, Some(Duty::Check | Duty::Assertion));
        self.needed(wanted, Reach::Kernel).any(fails)
    }

    /// Whether a value outside branches and loops is the product of a real number and itself.
    pub(super) fn is_square(&self, value: Value) -> bool {
        let defines = |one: &&Instruction| one.results == [value];
        self.function.body().instructions.iter().find(defines).is_some_and(|one| {
            one.op == Op::Binary(Binary::Mul)
                && one.operands[0] == one.operands[1]
                && !self.function.type_of(value).is_complex()
        })
    }

    pub(super) fn is_neighbour(&self, value: Value) -> bool {
        matches!(&self.dependence[value].origin, Origin::Along(along) if along.op == Op::Neighbour)
    }

    pub(super) fn neighbours(&self) -> impl Iterator<Item = (Value, &Along)> {
        self.alongs().filter(|(_, along)| along.op == Op::Neighbour)
    }

    /// The offsets of a neighbour, if they are constants and within the limit.
    pub(super) fn offsets(&self, neighbour: Value) -> Option<AxisList> {
        let AxesSource::Constant(offsets) = self.axes_source(self.along(neighbour).offsets?)?
        else {
            return None;
        };
        offsets.filter(|offsets| offsets.iter().all(|offset| offset.abs() <= FARTHEST))
    }

    /// The values that look along axes.
    pub(super) fn alongs(&self) -> impl Iterator<Item = (Value, &Along)> {
        self.dependence.values().filter_map(|value| match &self.dependence[value].origin {
            Origin::Along(along) => Some((value, along)),
            _ => None,
        })
    }

    /// What one of those looks at.
    pub(super) fn along(&self, value: Value) -> &Along {
        let Origin::Along(along) = &self.dependence[value].origin else {
            unreachable!("the value has no axes")
        };
        along
    }

    /// The values that need the number of elements along their axes.
    pub(super) fn counted(&self) -> impl Iterator<Item = Value> {
        let needs_count =
            |op: &Op| matches!(op, Op::Count { .. } | Op::Reduce { reducer: Reducer::Mean, .. });
        self.alongs().filter(move |(_, along)| needs_count(&along.op)).map(|(value, _)| value)
    }

    pub(super) fn op(&self, number: usize) -> &Op {
        &self.along(self.reductions[number]).op
    }

    /// Whether it is a reduction in the narrow sense, which has one result for each row.
    pub(super) fn is_fold(&self, number: usize) -> bool {
        matches!(self.op(number), Op::Reduce { .. })
    }

    /// Whether it is a running total that begins with the last element.
    pub(super) fn runs_backward(&self, number: usize) -> bool {
        matches!(self.op(number), Op::Running { backward: true, .. })
    }

    /// That of a reduction that is no stored value.
    pub(super) fn reducer(&self, number: usize) -> Reducer {
        self.op(number).reducer().expect("it combines elements")
    }

    /// The value whose elements a reduction takes.
    pub(super) fn operand(&self, number: usize) -> Value {
        self.along(self.reductions[number]).of
    }

    /// The reductions that must be done before this one.
    pub(super) fn before(&self, number: usize) -> Reductions {
        self.takes(self.operand(number))
    }

    /// `None` if only a kernel could tell. A call notes one `Axis` for each argument.
    pub(super) fn axes_source(&self, axes: Value) -> Option<AxesSource> {
        fn count(ty: &Type) -> usize {
            usize::from(*ty == Type::Axes) + ty.parts().map(|part| count(&part)).sum::<usize>()
        }
        match (&self.dependence[axes].origin, &self.dependence[axes].from[..]) {
            _ if count(self.function.type_of(axes)) != 1 => None,
            (Origin::Axes(constant), _) => match constant.data() {
                Data::Axes(Some(numbers)) => {
                    Some(AxesSource::Constant(Some(numbers.iter().map(|&n| n.into()).collect())))
                }
                _ => Some(AxesSource::Constant(None)),
            },
            (Origin::Param(position), _) => Some(AxesSource::Param(*position)),
            (Origin::Computed, [whole]) => self.axes_source(*whole),
            _ => None,
        }
    }

    /// The values that are needed for these, in order.
    pub(super) fn needed(
        &self,
        wanted: impl IntoIterator<Item = Value>,
        reach: Reach,
    ) -> impl Iterator<Item = Value> {
        let needed = self.dependence.closure(wanted, reach);
        self.dependence.values().filter(move |value| needed[value.number()])
    }

    /// The positions of the parameters that are needed for these values.
    pub(super) fn params_for(
        &self,
        wanted: impl IntoIterator<Item = Value>,
        reach: Reach,
    ) -> impl Iterator<Item = usize> {
        self.needed(wanted, reach).filter_map(|value| match self.dependence[value].origin {
            Origin::Param(position) => Some(position),
            _ => None,
        })
    }
}
