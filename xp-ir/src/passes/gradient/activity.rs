//! Which values vary with the chosen parameters. Only those get cotangents, and only there can a gradient be refused.

use super::Old;
use crate::dependence::{Dependence, Origin};
use crate::rule::Obstacle;
use crate::{Data, Function, Instruction, Math, Op, Type};

/// Which of the chosen whole arrays a reference points into, or a stride belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Owner {
    None,
    /// The parameter at this position.
    Param(usize),
    /// The program chooses between such an array and another one.
    Several,
}

pub(super) struct Activity<'a> {
    function: &'a Function,
    definitions: Vec<Option<&'a Instruction>>,
    /// For each value, those that it is computed from, without the conditions that choose between them.
    sources: Vec<Vec<Old>>,
    users: Vec<Vec<Old>>,
    is_active: Vec<bool>,
    takes_reduction: Vec<bool>,
    owners: Vec<Owner>,
}

/// Whether an operation's derivative is zero wherever it has one.
fn is_stepwise(op: &Op) -> bool {
    use Math::*;
    matches!(op, Op::Math(Ceil | Floor | Round | RoundTiesEven | Trunc | Signum | DivEuclid))
}

impl<'a> Activity<'a> {
    pub(super) fn of(function: &'a Function, chosen: &[usize]) -> Self {
        let count = function.value_count();
        let mut this = Self {
            function,
            definitions: vec![None; count],
            sources: vec![Vec::new(); count],
            users: vec![Vec::new(); count],
            is_active: Vec::new(),
            takes_reduction: Vec::new(),
            owners: vec![Owner::None; count],
        };
        let (dependence, mut reductions, mut starts) =
            (Dependence::of(function), Vec::new(), Vec::new());
        function.body.walk(&mut |instruction| {
            this.link(instruction, &dependence);
            match &instruction.op {
                Op::Reduce { .. } => reductions.push(instruction.results[0]),
                // Nothing tells whether the variable varies.
                Op::RuledCall(rule) if rule.function == Err(Obstacle::LentVariable) => {
                    starts.push(instruction.results[0])
                }
                _ => {}
            }
        });
        let params = || chosen.iter().map(|&position| (position, function.body.params[position]));
        params().for_each(|(position, param)| this.follow_references(position, param));
        starts.extend(params().map(|one| one.1));
        this.is_active = this.reached(starts, |from, to| this.passes(from, to));
        this.takes_reduction = this.reached(reductions, |_, _| true);
        this
    }

    fn link(&mut self, instruction: &'a Instruction, dependence: &Dependence) {
        let Instruction { op, operands, blocks, results, .. } = instruction;
        results.iter().for_each(|result| self.definitions[result.0] = Some(instruction));
        let mut link = |value: Old, sources: &[Old]| {
            self.sources[value.0].extend(sources);
            sources.iter().for_each(|source| self.users[source.0].push(value));
        };
        match (op, &blocks[..]) {
            (Op::If, [then, otherwise]) => (results.iter().enumerate())
                .for_each(|(at, &result)| link(result, &[then.yields[at], otherwise.yields[at]])),
            (Op::Loop(_), [round]) => {
                let (next, last) = round.yields[1..].split_at(operands.len());
                (round.params.iter().enumerate())
                    .for_each(|(at, &param)| link(param, &[operands[at], next[at]]));
                results.iter().zip(last).for_each(|(&result, &last)| link(result, &[last]));
            }
            (_, [closure]) => {
                link(results[0], &[operands[0], closure.yields[0]]);
                closure.params.iter().for_each(|&param| link(param, results));
            }
            (Op::RuledResult(_), _) => link(results[0], &operands[1..]),
            (Op::StopGradient, _) => {}
            _ => {
                link(results[0], operands);
                if let Origin::Recalled(_) = dependence[results[0]].origin {
                    link(results[0], &dependence[results[0]].after);
                }
            }
        }
    }

    /// The values that `starts` lead to, along the steps from a source to its user that `passes` allows.
    fn reached(&self, mut starts: Vec<Old>, passes: impl Fn(Old, Old) -> bool) -> Vec<bool> {
        let mut found = vec![false; self.users.len()];
        while let Some(value) = starts.pop() {
            if !std::mem::replace(&mut found[value.0], true) {
                starts.extend(self.users[value.0].iter().filter(|&&user| passes(value, user)));
            }
        }
        found
    }

    /// Whether a user varies with a source that varies. So do the integers that come from a float's bits: a float that is
    /// made of them again has a gradient, which nothing could compute.
    fn passes(&self, source: Old, user: Old) -> bool {
        let [from, to] = [source, user].map(|value| self.function.type_of(value));
        match self.definition(user).map(|instruction| &instruction.op) {
            Some(op) if is_stepwise(op) => false,
            Some(Op::Math(Math::ToBits) | Op::RuledCall(_)) => true,
            Some(Op::Cpp(_)) => to.has_floats() || to.contains(&Type::is_integer),
            Some(Op::Store) => !from.has_references(),
            _ if to.has_references() => from.has_references(),
            _ => {
                to.has_floats()
                    || (!from.has_floats()
                        && !from.has_references()
                        && to.contains(&Type::is_integer))
            }
        }
    }

    /// Notes the references into a chosen parameter, and all that comes from its strides.
    fn follow_references(&mut self, position: usize, param: Old) {
        let (function, ty) = (self.function, |value| self.function.type_of(value));
        if !ty(param).has_references() {
            return;
        }
        let passes = |source: Old, user: Old| match (ty(source), ty(user)) {
            (Type::View { .. }, Type::Array(..)) => {
                self.definition(user).is_some_and(|part| part.op == Op::Part(2))
            }
            (from, to) => to.has_references() || (!from.has_references() && to.is_integer()),
        };
        let owned = self.reached(vec![param], passes);
        let is_foreign = |&source: &Old| {
            !owned[source.0]
                && function.type_of(source).has_references()
                && !self.is_undefined(source)
        };
        let values = || (0..owned.len()).filter(|&number| owned[number]);
        let mixed = values().filter(|&number| self.sources[number].iter().any(is_foreign));
        let mixed = self.reached(mixed.map(crate::Value).collect(), passes);
        for number in values() {
            let is_only = self.owners[number] == Owner::None && !mixed[number];
            self.owners[number] = if is_only { Owner::Param(position) } else { Owner::Several };
        }
    }

    pub(super) fn definition(&self, value: Old) -> Option<&'a Instruction> {
        self.definitions[value.0]
    }

    pub(super) fn constant(&self, value: Old) -> Option<&'a crate::Constant> {
        if let Op::Constant(constant) = &self.definition(value)?.op { Some(constant) } else { None }
    }

    pub(super) fn is_undefined(&self, value: Old) -> bool {
        self.constant(value).is_some_and(|constant| *constant.data() == Data::Undefined)
    }

    pub(super) fn sources(&self, value: Old) -> &[Old] {
        &self.sources[value.0]
    }

    pub(super) fn is_active(&self, value: Old) -> bool {
        self.is_active[value.0]
    }

    /// Whether the value is computed from the result of a reduction.
    pub(super) fn takes_reduction(&self, value: Old) -> bool {
        self.takes_reduction[value.0]
    }

    pub(super) fn owner(&self, value: Old) -> Owner {
        self.owners[value.0]
    }
}
