//! Loops that only add to the variables that their results come from. Such a loop is simply run again, and needs no storage.

use std::collections::HashMap;

use super::forward::Skipped;
use super::loops::Rounds;
use super::{Old, Pass};
use crate::{Binary, Block, Instruction, Math, Op, Result};

/// How a value of a round varies with the round's parameters.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Variation {
    /// Not at all.
    Free,
    /// It is the parameter at this position, plus something that is free.
    Sum(usize),
    Other,
}

struct Analysis<'p, 'a> {
    pass: &'p Pass<'a>,
    /// Values that are not listed are free.
    variations: HashMap<Old, Variation>,
}

impl Analysis<'_, '_> {
    fn of(&self, value: Old) -> Variation {
        self.variations.get(&value).copied().unwrap_or(Variation::Free)
    }

    fn set(&mut self, value: Old, variation: Variation) {
        if self.pass.activity.is_active(value) {
            self.variations.insert(value, variation);
        }
    }

    /// That of a value that is one of two.
    fn of_either(&self, first: Old, second: Old) -> Variation {
        match [first, second].map(|one| self.pass.activity.is_undefined(one)) {
            [true, _] => self.of(second),
            [_, true] => self.of(first),
            _ if self.of(first) == self.of(second) => self.of(first),
            _ => Variation::Other,
        }
    }

    fn block(&mut self, block: &Block) {
        for instruction @ Instruction { op, blocks, results, .. } in &block.instructions {
            match (op, &blocks[..]) {
                (Op::If, [then, otherwise]) => {
                    blocks.iter().for_each(|side| self.block(side));
                    for (at, &result) in results.iter().enumerate() {
                        self.set(result, self.of_either(then.yields[at], otherwise.yields[at]));
                    }
                }
                (Op::Loop(_), [round]) => self.inner_loop(instruction, round),
                _ => self.set(results[0], self.of_step(instruction)),
            }
        }
    }

    fn inner_loop(&mut self, Instruction { operands, results, .. }: &Instruction, round: &Block) {
        let (next, last) = round.yields[1..].split_at(operands.len());
        round
            .params
            .iter()
            .zip(operands)
            .for_each(|(&param, &start)| self.set(param, self.of(start)));
        loop {
            self.block(round);
            let changes =
                |&(&param, &next): &(&Old, &Old)| self.of_either(param, next) != self.of(param);
            let changed: Vec<_> = round.params.iter().zip(next).filter(changes).collect();
            if changed.is_empty() {
                break;
            }
            self.variations
                .extend(changed.into_iter().map(|(&param, _)| (param, Variation::Other)));
        }
        results.iter().zip(last).for_each(|(&result, &last)| self.set(result, self.of(last)));
    }

    fn of_step(&self, Instruction { op, results, .. }: &Instruction) -> Variation {
        let sources = self.pass.activity.sources(results[0]).iter().map(|&source| self.of(source));
        let bound: Vec<_> = sources.enumerate().filter(|one| one.1 != Variation::Free).collect();
        match (op, &bound[..]) {
            (_, []) => Variation::Free,
            (Op::Binary(Binary::Add), &[(_, only)])
            | (Op::Binary(Binary::Sub), &[(0, only)])
            | (Op::Contracted | Op::Math(Math::MulAdd), &[(2, only)]) => only,
            _ => Variation::Other,
        }
    }
}

impl Pass<'_> {
    pub(super) fn is_additive(&self, rounds: &Rounds) -> bool {
        let own = |&at: &usize| (rounds.round.params[at], Variation::Sum(at));
        let mut analysis =
            Analysis { pass: self, variations: rounds.varying.keys().map(own).collect() };
        analysis.block(rounds.round);
        rounds.varying.keys().all(|&at| analysis.of(rounds.next(at)) == Variation::Sum(at))
    }

    pub(super) fn back_in_any_order(&mut self, rounds: &mut Rounds) -> Result<()> {
        let round = rounds.round;
        let seed = |(&at, term): (&usize, &Option<_>)| Some(((rounds.next(at), 0), (*term)?));
        let seeds = rounds.varying.iter().filter_map(seed).collect();
        let starts = self.handed(&rounds.instruction.operands, &round.params);
        self.emit_loop(&starts, |this, state| {
            let (again, next) = this.copy_round(round, state, Skipped::Repeats)?;
            this.when(again, |this| {
                let found = this.through_copy(round, seeds)?;
                this.collect(rounds, found);
                Ok(())
            })?;
            Ok([vec![again], next].concat())
        })?;
        Ok(())
    }
}
