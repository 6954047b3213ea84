//! Goes back through a block's instructions, through branches, and through the steps that only move floats about.

use std::collections::{BTreeMap, BTreeSet};

use super::forward::Skipped;
use super::terms::{Cotangents, Float, Guard, Term};
use super::{Old, Pass};
use crate::error::bail;
use crate::function::Extent;
use crate::passes::flatten::MOST_DIFFERENTIATED;
use crate::{Binary, Block, Instruction, Op, Result, Type, Value};

/// Terms for some of the values that a block yields.
pub(super) type Seeds = Vec<(Float, Term)>;

fn defines(block: &Block, value: Old) -> bool {
    block.instructions.iter().any(|instruction| instruction.results.contains(&value))
}

/// How many floats come before those of a part.
fn floats_before(ty: &Type, part: usize) -> usize {
    match ty {
        Type::Array(item, _) => item.float_count() * part,
        _ => ty.parts().take(part).map(|part| part.float_count()).sum(),
    }
}

impl Pass<'_> {
    /// The block has been copied, and its values have their terms from all that comes after it.
    pub(super) fn go_back(&mut self, block: &Block) -> Result<()> {
        for instruction in block.instructions.iter().rev() {
            let has_terms = |&result: &Old| {
                self.cotangents.range((result, 0)..=(result, usize::MAX)).next().is_some()
            };
            if instruction.results.iter().any(has_terms) {
                self.builder.position = instruction.position.clone();
                self.step_back(instruction)?;
                Extent::expect_room_for(self.builder.value_count())?;
            }
        }
        Ok(())
    }

    /// Goes back through an inner block that has just been copied. Gives the terms of its parameters, and of the values
    /// from outside it.
    pub(super) fn through_copy(&mut self, block: &Block, seeds: Seeds) -> Result<Cotangents> {
        let (outer, position) =
            (std::mem::take(&mut self.cotangents), self.builder.position.clone());
        seeds.into_iter().for_each(|((value, float), term)| self.give(value, float, term));
        self.nesting += 1;
        self.go_back(block)?;
        (self.nesting, self.builder.position) = (self.nesting - 1, position);
        Ok(std::mem::replace(&mut self.cotangents, outer))
    }

    /// The same for a block whose parameters have been bound, and which is copied first if that is needed.
    pub(super) fn through(&mut self, block: &Block, seeds: Seeds) -> Result<Cotangents> {
        let position = self.builder.position.clone();
        if seeds.iter().any(|&((value, _), _)| defines(block, value)) {
            self.copy_block(block, Skipped::Yields)?;
        }
        self.builder.position = position;
        self.through_copy(block, seeds)
    }

    fn step_back(&mut self, instruction: &Instruction) -> Result<()> {
        let result = instruction.results[0];
        match instruction.op {
            Op::If => self.back_through_branch(instruction),
            Op::Loop(_) => self.back_through_loop(instruction),
            Op::Reduce { reducer, .. } => self.back_through_reduction(instruction, reducer),
            Op::Running { reducer, backward } => {
                self.back_through_running(instruction, reducer, backward)
            }
            Op::RuledCall(ref rule) => self.back_through_call(instruction, rule),
            Op::RuledResult(first) => {
                self.back_to_call(instruction, first);
                Ok(())
            }
            _ => {
                // What follows from a reduction is summed at once, so that the steps up to it are taken once for a row.
                if self.activity.takes_reduction(result) || instruction.op == Op::Load {
                    for (float, term) in self.take_each(result) {
                        let term = self.summed_early(term, result);
                        self.give(result, float, term);
                    }
                }
                let mut terms = self.take_each(result).into_iter();
                terms.try_for_each(|(float, term)| self.hand_back(instruction, float, term))
            }
        }
    }

    /// Gives the operands their shares of one term of the result.
    fn hand_back(&mut self, instruction: &Instruction, float: usize, term: Term) -> Result<()> {
        let (Instruction { op, operands, results, .. }, old) = (instruction, self.old);
        let count = old.type_of(results[0]).float_count();
        match (op, &operands[..]) {
            (Op::Spread | Op::Fit | Op::Stored, &[value, ..]) => self.give(value, float, term),
            (Op::Part(part), &[whole]) => {
                self.give(whole, floats_before(old.type_of(whole), *part) + float, term);
            }
            (Op::Repeat(len), &[item]) => self.give(item, float % (count / len), term),
            (Op::Aggregate(_), parts) => {
                let mut within = float;
                for &part in parts {
                    let Some(rest) = within.checked_sub(old.type_of(part).float_count()) else {
                        self.give(part, within, term);
                        break;
                    };
                    within = rest;
                }
            }
            (Op::Item, &[array, index]) => {
                for item in 0..old.type_of(array).part_count().expect("it is an array") {
                    let is_hit = self.with_number(Binary::Eq, self.copy_of(index), item as f64);
                    let share = self.only(term, is_hit);
                    self.give(array, item * count + float, share);
                }
            }
            (Op::Overwrite, &[is_hit, new, before]) => {
                self.choose_back(self.copy_of(is_hit), 0, (new, float), term);
                self.choose_back(self.copy_of(is_hit), 1, (before, float), term);
            }
            (Op::Load, _) => return self.scatter(instruction, float, term),
            (Op::Neighbour, _) if old.type_of(results[0]).is_float() => {
                self.back_through_neighbour(instruction, term);
            }
            _ => return self.back_through_arithmetic(instruction, term),
        }
        Ok(())
    }

    /// Gives a term to the value on one side of a choice. The first side is taken if the condition holds.
    fn choose_back(&mut self, condition: Value, side: usize, (value, float): Float, term: Term) {
        if self.activity.is_active(value) {
            let share =
                if side == 0 { self.only(term, condition) } else { self.unless(term, condition) };
            self.give(value, float, share);
        }
    }

    /// The side that was taken is run again, and is then gone through backwards.
    fn back_through_branch(&mut self, instruction: &Instruction) -> Result<()> {
        let Instruction { operands, blocks, results, .. } = instruction;
        let (condition, mut seeds) = (self.copy_of(operands[0]), [Seeds::new(), Seeds::new()]);
        for (at, &result) in results.iter().enumerate() {
            for (float, term) in self.take_each(result) {
                for (side, block) in blocks.iter().enumerate() {
                    match block.yields[at] {
                        own if !defines(block, own) => {
                            self.choose_back(condition, side, (own, float), term);
                        }
                        own if self.activity.is_active(own) => {
                            seeds[side].push(((own, float), term))
                        }
                        _ => {}
                    }
                }
            }
        }
        if seeds.iter().all(Vec::is_empty) {
            return Ok(());
        }
        self.expect_repeatable(instruction)?;
        let (mut sides, mut given) = (Vec::new(), Vec::new());
        for (block, seeds) in blocks.iter().zip(seeds) {
            let mut own = BTreeMap::new();
            sides.push(self.block(&[], |this, _| {
                for (float, terms) in this.through(block, seeds)? {
                    for term in terms {
                        own.insert(
                            (float, term.domain),
                            (this.cleared(term).value, this.counts(term)),
                        );
                    }
                }
                Ok(Vec::new())
            })?);
            given.push(own);
        }
        // For each term, both sides yield a value and whether it counts.
        let keys: BTreeSet<_> = given.iter().flat_map(BTreeMap::keys).copied().collect();
        let [never, always] = [false, true].map(|holds| self.builder.constant(holds));
        let mut wholes = Vec::new();
        for key in &keys {
            let terms = [0, 1].map(|side| given[side].get(key).copied());
            let zero =
                self.number(&self.ty(terms[0].or(terms[1]).expect("one side has it").0), 0.0);
            for (side, term) in sides.iter_mut().zip(terms) {
                side.yields.extend(
                    term.map_or([zero, never], |(value, counts)| [value, counts.unwrap_or(always)]),
                );
            }
            wholes.push(terms.iter().all(|term| matches!(term, Some((_, None)))));
        }
        let pairs = self.emit_with(Op::If, &[condition], sides);
        for ((((outer, float), domain), pair), is_whole) in
            keys.into_iter().zip(pairs.chunks(2)).zip(wholes)
        {
            let guard = if is_whole { Guard::None } else { Guard::Within(pair[1]) };
            self.give(outer, float, Term { value: pair[0], domain, guard });
        }
        Ok(())
    }

    /// Refuses a branch or a loop that would do something else if it ran again, since it uses an array in memory that has
    /// been made before it and is still written.
    pub(super) fn expect_repeatable(&self, instruction: &Instruction) -> Result<()> {
        let (mut own, mut used) = (BTreeSet::new(), BTreeSet::new());
        for block in &instruction.blocks {
            block.walk(&mut |inner| {
                own.extend(&inner.results);
                if matches!(inner.op, Op::Load | Op::Store) {
                    used.extend(self.variables_behind(inner.operands[0]));
                }
            });
        }
        used.retain(|variable| !own.contains(variable));
        let mut store = None;
        if let (Some(&first), false) = (own.first(), used.is_empty()) {
            self.old.body.walk(&mut |inner| {
                let writes = |one: &Old| used.contains(one);
                if inner.op == Op::Store
                    && inner.results[0] >= first
                    && self.variables_behind(inner.operands[0]).iter().any(writes)
                {
                    store = Some(&inner.position);
                }
            });
        }
        if let Some(store) = store {
            bail!(
                "the gradient has to run the branch or the loop at {} again, but that uses a large array which is \
                 written at {store}; use one of up to {MOST_DIFFERENTIATED} items, or give the function a rule",
                instruction.position
            );
        }
        Ok(())
    }

    /// The variables that a reference may point into.
    fn variables_behind(&self, reference: Old) -> Vec<Old> {
        let (mut found, mut seen, mut next) = (Vec::new(), BTreeSet::new(), vec![reference]);
        while let Some(value) = next.pop() {
            if self.old.type_of(value).has_references() && seen.insert(value) {
                let op = self.activity.definition(value).map(|definition| &definition.op);
                found.extend(matches!(op, Some(Op::Variable(_))).then_some(value));
                next.extend(self.activity.sources(value));
            }
        }
        found
    }
}
