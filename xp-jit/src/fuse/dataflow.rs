//! A fused function as the planner sees it: a flat function, with what each value needs, and all that must be run.

use xp_ir::dependence::{Along, Dependence, Duty, Origin, Reach};
use xp_ir::{Data, Function, Op, Position, Reducer, Type, Value};

use crate::cpp::Arithmetic;
use crate::engine::axes::AxisList;
use crate::{Error, Result, bail, error};

/// Bit `k` stands for the `k`th of [`Dataflow::reductions`].
pub(super) type Reductions = u128;

pub(super) struct Dataflow {
    /// Its values are numbered in the order of the program.
    pub function: Function,
    pub dependence: Dependence,
    pub params: Vec<Param>,
    pub reductions: Vec<Value>,
    pub results: Vec<Value>,
    /// The positions of the parameters that are changed in place, with their last values.
    pub updates: Vec<(usize, Value)>,
    /// The values that are computed for their own sake, exactly once for each of their elements, since that shows.
    pub acts: Vec<Value>,
    /// The values that are computed because they may fail, in any kernel that they fit into.
    pub checks: Vec<Value>,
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

/// The name by which the user calls a reduction, a count or a coordinate.
pub(super) fn called(op: &Op) -> String {
    match op {
        Op::Reduce { reducer, .. } => format!("reduce::{reducer:?}").to_lowercase(),
        Op::Count { .. } => "reduce::count".into(),
        _ => "coordinate".into(),
    }
}

/// The error for a function that cannot be built, or that a pass refuses.
pub(crate) fn ill_formed(why: xp_ir::Error) -> Error {
    error!(Definition, "{why}")
}

impl Dataflow {
    pub(super) fn new(source: &Function, arithmetic: Arithmetic) -> Result<Self> {
        let function = xp_ir::passes::flatten(source).map_err(ill_formed)?;
        let function = arithmetic.contracted(&function).unwrap_or(function);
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
        let reductions = body
            .instructions
            .iter()
            .filter(|instruction| matches!(instruction.op, Op::Reduce { .. }));
        let mut dataflow = Self {
            reductions: reductions.map(|instruction| instruction.results[0]).collect(),
            results: results.into(),
            updates: updates.collect(),
            acts: Vec::new(),
            checks: Vec::new(),
            takes: vec![0; function.value_count()],
            is_affected: vec![false; function.value_count()],
            params,
            dependence,
            function,
        };
        if dataflow.reductions.len() > Reductions::BITS as usize {
            bail!(
                Definition,
                "a fused function can have {} reductions; split this one",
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
                for &needed in node.from.iter().chain(&node.after) {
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
        if self.axes_source(along.axes).is_none() {
            bail!(
                Definition,
                "the axes at {position} must be known before any kernel runs; use a constant, or a parameter of the \
                 type `Axis`"
            );
        } else if matches!(along.op, Op::Reduce { .. }) && used.any(|&used| self.is_affected(used))
        {
            bail!(
                Definition,
                "`{name}` at {position} takes a value from a whole array that the function may write; return that \
                 value, and reduce it in another call"
            );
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
        duties > 1 || !self.reductions.is_empty()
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

    /// The reductions, counts and coordinates.
    fn alongs(&self) -> impl Iterator<Item = (Value, &Along)> {
        self.dependence.values().filter_map(|value| match &self.dependence[value].origin {
            Origin::Along(along) => Some((value, along)),
            _ => None,
        })
    }

    /// What a reduction, a count or a coordinate looks at.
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

    pub(super) fn reducer(&self, number: usize) -> Reducer {
        let Op::Reduce { reducer, .. } = self.along(self.reductions[number]).op else {
            unreachable!("it is listed")
        };
        reducer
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
