//! Goes back through a call of a function that has a rule, by calling the rule.

use std::collections::{BTreeMap, HashSet};

use super::activity::Owner;
use super::terms::{Domain, Guard, Term};
use super::{Old, Pass};
use crate::error::bail;
use crate::rule::{Obstacle, gives_gradient};
use crate::{Binary, Function, Instruction, Op, Result, Rule, Value};

/// Whether a function, or one that it calls, has such an operation.
fn has(
    function: &Function,
    is_wanted: fn(&Op) -> bool,
    seen: &mut HashSet<*const Function>,
) -> bool {
    let mut found = false;
    function.body.walk(&mut |instruction| {
        found |= match &instruction.op {
            Op::Call(callee) => seen.insert(&**callee) && has(callee, is_wanted, seen),
            op => is_wanted(op),
        };
    });
    found
}

impl Pass<'_> {
    /// Hands the terms of a result to the mark of its call. Outside branches and loops a rule gets the whole cotangent, in the
    /// result's shape, so that it can look along axes.
    pub(super) fn back_to_call(&mut self, marked: &Instruction, first: usize) {
        let (call, result) = (marked.operands[1], marked.results[0]);
        for own in self.take_each(result).chunk_by(|first, second| first.0 == second.0) {
            let mut terms: Vec<_> = own.iter().map(|one| one.1).collect();
            if self.nesting == 0 {
                let term = self.summed(terms, result).expect("there is a term");
                let term = self.cleared(term);
                terms = vec![Term { value: self.fit(term.value, self.copy_of(result)), ..term }];
            }
            terms.into_iter().for_each(|term| self.give(call, first + own[0].0, term));
        }
    }

    pub(super) fn back_through_call(&mut self, call: &Instruction, rule: &Rule) -> Result<()> {
        let (Instruction { operands, position, .. }, owner) = (call, &rule.owner);
        let function = match &rule.function {
            Ok(function) => function,
            Err(Obstacle::WithinItself) => bail!(
                "the rule of `{owner}` calls `{owner}` at {position}, so it has no gradient itself; give it a rule too"
            ),
            Err(Obstacle::LentVariable) => bail!(
                "`{owner}` has a rule for its gradient, but the call at {position} lends it a variable; pass that by value"
            ),
        };
        let (served, others): (Vec<Old>, Vec<Old>) =
            operands.iter().partition(|&&one| gives_gradient(self.old.type_of(one)));
        if operands.iter().any(|&operand| self.activity.owner(operand) != Owner::None) {
            bail!(
                "`{owner}` is given a whole array at {position}, for which its rule gives no gradient; index the array \
                 before the call"
            );
        } else if others.iter().any(|&operand| self.activity.is_active(operand)) {
            bail!(
                "`{owner}` is given a boundary at {position}, for whose constant its rule gives no gradient; pass the constant"
            );
        }
        let mut by_domain = BTreeMap::<_, BTreeMap<_, _>>::new();
        for (float, term) in self.take_each(call.results[0]) {
            by_domain.entry(term.domain).or_default().insert(float, term);
        }
        if self.nesting == 0 && by_domain.len() > 1 {
            bail!(
                "the results of `{owner}` at {position} have different shapes, which one rule cannot serve; make a \
                 function for each shape"
            );
        }
        let params = function.types_of(&function.body.params[operands.len()..]);
        let has_sums = has(function, |op| matches!(op, Op::Reduce { .. }), &mut HashSet::new());
        let looks_along = has(function, Op::looks_along_axes, &mut HashSet::new());
        for (domain, terms) in by_domain {
            // A rule that looks along axes may hand on the cotangents of other elements.
            let guard = if looks_along {
                Guard::Nonzero
            } else {
                self.guard_of_any(terms.values().copied())
            };
            let floats = params.iter().flat_map(|ty| ty.floats()).enumerate();
            let floats: Vec<_> =
                floats.map(|(at, ty)| self.value_or_zero(terms.get(&at).copied(), &ty)).collect();
            let (mut arguments, mut floats) = (self.handed(operands, &[]), floats.into_iter());
            arguments.extend(params.iter().map(|ty| self.assemble(ty, None, &mut floats)));
            let given = self.emit_with(Op::Call(function.clone()), &arguments, Vec::new());
            let given: Vec<_> = given.into_iter().flat_map(|value| self.floats(value)).collect();
            let mut given = given.into_iter();
            for &operand in &served {
                for (float, value) in
                    given.by_ref().take(self.old.type_of(operand).float_count()).enumerate()
                {
                    let term = Term { value: self.widen(value), domain, guard };
                    if self.activity.is_active(operand) {
                        let term = self.placed(term, operand, operands, has_sums);
                        self.give(operand, float, term);
                    }
                }
            }
        }
        Ok(())
    }

    /// The guard of what counts wherever one of the terms does.
    fn guard_of_any(&mut self, terms: impl Iterator<Item = Term>) -> Guard {
        let each: Option<Vec<Value>> = terms.map(|term| self.counts(term)).collect();
        let any =
            each.and_then(|each| each.into_iter().reduce(|a, b| self.binary(Binary::BitOr, a, b)));
        any.map_or(Guard::None, Guard::When)
    }

    /// Gives what a rule has returned for an argument its domain: the broadcast of the argument and the result, and for a rule
    /// without reductions of all other arguments too. Where the rule might mean another domain, which would change the sum,
    /// the shape of what it returns must show that it means this one.
    fn placed(&mut self, term: Term, argument: Old, arguments: &[Old], has_sums: bool) -> Term {
        if self.nesting > 0 {
            return term;
        }
        let Domain { ref shape, witness } = self.domains[term.domain];
        let own = self.joined((shape.clone(), witness), argument);
        let others = arguments.iter().filter(|_| !has_sums);
        let (shape, witness) = others.fold(own.clone(), |all, &other| self.joined(all, other));
        let shown = if has_sums { term.value } else { self.emit(Op::Spread, &[term.value, own.1]) };
        let checked = self.fit(witness, shown);
        let value = self.fit(term.value, checked);
        Term { value: self.fit(value, witness), domain: self.domain(&shape, witness), ..term }
    }

    /// The broadcast of a shape and that of a value, each with a witness.
    fn joined(&mut self, (shape, witness): (Vec<usize>, Value), value: Old) -> (Vec<usize>, Value) {
        let extent = |(axis, &own): (usize, &usize)| {
            self.shape(value).get(axis).copied().filter(|_| own == 1).unwrap_or(own)
        };
        let both: Vec<_> = shape.iter().enumerate().map(extent).collect();
        (both, self.emit(Op::Spread, &[witness, self.copy_of(value)]))
    }
}
