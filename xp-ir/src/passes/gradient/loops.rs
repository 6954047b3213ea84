//! Goes back through a loop that has not been unrolled.
//!
//! The last round gives the results, and is gone through first. That leaves cotangents for the variables that it was entered
//! with. If the earlier rounds only add to those variables, each of them has the same cotangents, and they can be taken in any
//! order (`additive`). Otherwise they are taken from the last to the first (`checkpoints`).

use std::collections::{BTreeMap, BTreeSet};

use super::backward::Seeds;
use super::forward::Ending;
use super::terms::{Cotangents, Float, Guard, Term};
use super::{Old, Pass};
use crate::{Binary, Block, Instruction, Result, Value};

/// The rounds of a loop before its last one, for the terms of one domain.
pub(super) struct Rounds<'i> {
    pub instruction: &'i Instruction,
    pub round: &'i Block,
    pub domain: usize,
    /// The positions of the parameters that the results vary with, each with its term after those rounds if it has one.
    pub varying: BTreeMap<usize, Option<Term>>,
    /// The depth of the new block in which the loop stands.
    depth: usize,
    /// The variables that collect the terms of values from outside the loop.
    sums: BTreeMap<Float, Value>,
}

impl Rounds<'_> {
    /// The value that the parameter at this position has in the next round.
    pub(super) fn next(&self, param: usize) -> Old {
        self.round.yields[1 + param]
    }
}

impl Pass<'_> {
    pub(super) fn back_through_loop(&mut self, instruction: &Instruction) -> Result<()> {
        self.expect_repeatable(instruction)?;
        let (round, mut by_domain) = (&instruction.blocks[0], BTreeMap::<_, Seeds>::new());
        for (&result, &last) in
            instruction.results.iter().zip(&round.yields[1 + round.params.len()..])
        {
            for (float, term) in self.take_each(result) {
                by_domain.entry(term.domain).or_default().push(((last, float), term));
            }
        }
        let Ending { state, count } = self.copies.endings[&std::ptr::from_ref(instruction)].clone();
        for (domain, seeds) in by_domain {
            self.bind(&round.params, &state);
            let mut found = self.through(round, seeds)?;
            let mut varying = BTreeMap::new();
            for (at, &param) in round.params.iter().enumerate() {
                varying.extend(found.remove(&(param, 0)).map(|terms| (at, Some(terms[0]))));
            }
            self.give_all(found);
            if varying.is_empty() {
                continue;
            }
            self.add_feeding_params(round, &mut varying);
            let (depth, sums) = (self.builder.depth(), BTreeMap::new());
            let mut rounds = Rounds { instruction, round, domain, varying, depth, sums };
            if self.is_additive(&rounds) {
                self.back_in_any_order(&mut rounds)?;
            } else {
                self.back_by_checkpoints(&mut rounds, count)?;
            }
            for ((outer, float), sum) in rounds.sums {
                let value = self.load(sum);
                self.give(outer, float, Term { value, domain, guard: Guard::Nonzero });
            }
            for (at, term) in rounds.varying {
                term.inspect(|&term| self.give(instruction.operands[at], 0, term));
            }
        }
        Ok(())
    }

    /// Adds the parameters that those in `varying` are computed from, in any number of rounds.
    fn add_feeding_params(&self, round: &Block, varying: &mut BTreeMap<usize, Option<Term>>) {
        let mut next: Vec<_> = varying.keys().map(|&at| round.yields[1 + at]).collect();
        let mut seen = BTreeSet::new();
        while let Some(value) = next.pop() {
            if value < round.params[0] || !self.activity.is_active(value) || !seen.insert(value) {
                continue;
            }
            match round.params.binary_search(&value) {
                Ok(at) if self.old.type_of(value).is_float() => {
                    varying.entry(at).or_default();
                    next.push(round.yields[1 + at]);
                }
                Ok(_) => {}
                Err(_) => next.extend(self.activity.sources(value)),
            }
        }
    }

    /// Adds one round's terms for the values from outside the loop to their sums. Gives those of the round's parameters.
    pub(super) fn collect(
        &mut self,
        rounds: &mut Rounds,
        mut found: Cotangents,
    ) -> BTreeMap<usize, Term> {
        let params = rounds.round.params.iter().enumerate();
        let own =
            params.filter_map(|(at, &param)| Some((at, found.remove(&(param, 0))?[0]))).collect();
        for (float, terms) in found {
            let value = self.cleared(terms[0]).value;
            let sum = *rounds.sums.entry(float).or_insert_with(|| {
                let zero = self.number(&self.ty(value), 0.0);
                self.variable_at(rounds.depth, zero)
            });
            let before = self.load(sum);
            let after = self.binary(Binary::Add, before, value);
            self.store(sum, after);
        }
        own
    }
}
