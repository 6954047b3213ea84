//! Loops. One whose count is a small constant is unrolled, so that its counter is a constant in each round, and the items
//! of an array that it indexes keep their own shapes. Any other loop stays, and carries the cells that it changes.

use std::collections::{BTreeMap, BTreeSet};

use super::exits::{Exits, Target};
use super::flow::enclosing;
use super::memory::Pointees;
use super::nodes::{Id, Item, Memory};
use super::{Enclosing, Flattener, Frame, Outcome, Stop};
use crate::{Instruction, Label, Op, Type};

/// The most rounds and operations that are unrolled.
const SHORT: [usize; 2] = [16, 512];
/// The same for a loop that indexes an array in a variable, where unrolling keeps the items apart.
const INDEXING: [usize; 2] = [256, 4096];
/// Each round after a `break` that may be taken lies one branch deeper, and compilers limit that depth.
const DEEPEST: usize = 100;

/// One run of a loop.
struct Loop<'i> {
    instruction: &'i Instruction,
    label: Label,
    target: Target,
    /// The addresses of the cells of its parameters, and of those for what a round yields.
    params: usize,
    yields: usize,
}

/// The counters when the unrolling of a loop began.
#[derive(Clone, Copy)]
struct Start {
    size: usize,
    indexings: usize,
}

impl Flattener<'_> {
    /// Gives the cells of the loop's results too.
    pub(super) fn repeat(
        &mut self,
        frame: &mut Frame,
        instruction: &Instruction,
        label: Label,
    ) -> Outcome<(Vec<Id>, Exits)> {
        let (function, round) = (frame.function, &instruction.blocks[0]);
        let params = self.reserve(&function.types_of(&round.params));
        self.write(params, &frame.cells_of(&instruction.operands));
        let yields = self.reserve(&function.types_of(&round.yields));
        let run = Loop { instruction, label, target: self.new_target(), params, yields };
        frame.labels.push(Enclosing {
            label,
            target: run.target,
            is_counted: None,
            bounds: Vec::new(),
        });

        let (before, depth, labels) = (self.cells.clone(), self.nodes.depth(), frame.labels.len());
        let (start, trial) =
            (Start { size: self.nodes.size, indexings: self.indexings }, self.nodes.new_region());
        self.nodes.enter(trial);
        self.nodes.trials.insert(trial);
        let loops = self.loops;
        self.loops += 1;
        // Only the condition of an exit can count the rounds. A trial in vain would double the time for each loop around.
        let mut has_exit = false;
        round.walk(&mut |inner| has_exit |= inner.op == Op::Exit(label));
        let tried = match has_exit {
            true => self.unrolled(frame, &run, 0, start),
            false => Err(Stop::Roll { target: run.target, is_counted: false }),
        };
        let exits = match tried {
            Ok(exits) => {
                self.nodes.leave();
                self.nodes.splice(trial);
                exits
            }
            Err(Stop::Roll { target, is_counted }) if target == run.target => {
                self.nodes.leave_to(depth);
                self.release(before.len());
                (self.cells, self.nodes.size, self.loops) = (before, start.size, loops + 1);
                frame.labels.truncate(labels);
                enclosing(frame, label).is_counted = None;
                // What a first round overwrites for certain has no part in the results.
                let exits = if is_counted { self.round(frame, &run)? } else { Exits::Running };
                self.then(exits, |this| this.rolled(frame, &run))?
            }
            Err(other) => return Err(other),
        };
        frame.labels.pop();
        self.loops = loops;
        if loops == 0 {
            self.too_long.clear();
        }
        let results = self.release(params).split_off(2 * (yields - params) + 1);
        Ok((results, exits.arrived_at(run.target)))
    }

    /// Runs the loop's block once. The threads that are then still running go round again.
    fn round(&mut self, frame: &mut Frame, run: &Loop) -> Outcome<Exits> {
        let (block, count) = (&run.instruction.blocks[0], run.yields - run.params);
        let params = self.cells[run.params..run.yields].to_vec();
        self.define(frame, &block.params, &params);
        if let [again] = block.yields[..]
            && frame.values[again.0].first().and_then(|&id| self.nodes.integer(id)) == Some(1)
            && block.instructions.iter().all(|instruction| !instruction.results.contains(&again))
        {
            return self.run(frame, block, 0, None);
        }
        let exits = self.run(frame, block, 0, Some(run.yields))?;
        self.then(exits, |this| {
            this.cells.copy_within(run.yields + 1..run.yields + 1 + count, run.params);
            let mut side = |_: &mut Self, again| {
                Ok(if again { Exits::Running } else { Exits::To(run.target) })
            };
            this.branch(this.cells[run.yields], &mut side)
        })
    }

    /// Runs the rounds from the one with the number `done` on.
    fn unrolled(
        &mut self,
        frame: &mut Frame,
        run: &Loop,
        done: usize,
        start: Start,
    ) -> Outcome<Exits> {
        let [rounds, size] = if self.indexings > start.indexings { INDEXING } else { SHORT };
        if done > rounds
            || self.nodes.size - start.size > size
            || (done > 0 && self.nodes.depth() > DEEPEST)
        {
            return Err(Stop::Roll { target: run.target, is_counted: true });
        }
        enclosing(frame, run.label).is_counted = Some(false);
        self.compared.clear();
        let exits = self.round(frame, run)?;
        if exits.has(&Exits::is_running) && enclosing(frame, run.label).is_counted == Some(false) {
            return Err(Stop::Roll { target: run.target, is_counted: false });
        }
        let own = enclosing(frame, run.label);
        let key = (done == 0).then(|| (std::ptr::from_ref(run.instruction), own.bounds.clone()));
        // Without this memory, each loop around another would multiply the time by its number of tried rounds.
        if key.as_ref().is_some_and(|key| self.too_long.contains(key)) {
            own.is_counted = None;
            return self.then(exits, |this| this.rolled(frame, run));
        }
        let outcome = self.then(exits, |this| this.unrolled(frame, run, done + 1, start));
        if matches!(outcome, Err(Stop::Roll { target, is_counted: true }) if target == run.target) {
            self.too_long.extend(key);
        }
        outcome
    }

    /// Makes a loop of the rounds that are left. A round is tried until the cells that it changes, and the places that
    /// the addresses among them may point to, are those that were assumed.
    fn rolled(&mut self, frame: &mut Frame, run: &Loop) -> Outcome<Exits> {
        let (mut before, mut size, key) =
            (self.cells.clone(), self.nodes.size, std::ptr::from_ref(run.instruction));
        // Without this guess, the time would double with each loop around another.
        let mut guess = self.carried.remove(&key);
        let guessed = guess.iter().flatten().filter(|&&cell| cell < before.len());
        let mut carried: BTreeMap<_, _> =
            guessed.map(|&cell| (cell, Pointees::default())).collect();
        loop {
            (self.cells, self.nodes.size) = (before.clone(), size);
            let round = self.nodes.new_region();
            self.nodes.enter(round);
            for (&cell, pointees) in &mut carried {
                let ty = self.nodes[before[cell]].ty.clone();
                self.cells[cell] = self.nodes.param(ty.clone(), ty.has_references());
                self.nodes.name(self.cells[cell], &self.slot(cell).name.clone());
                if self.is_address(cell) {
                    *pointees = std::mem::take(pointees).join(self.pointees(before[cell]));
                    self.note_pointees(self.cells[cell], pointees.clone());
                }
            }
            let starts = self.cells.clone();
            let exits = self.round(frame, run)?;
            let (mut changed, mut next, mut is_settled) = (BTreeSet::new(), Vec::new(), true);
            for (cell, start) in starts.into_iter().enumerate() {
                next.push(self.nodes.restricted(self.cells[cell], &exits, &Exits::is_running));
                // Only a thread that leaves the loop writes the results of what lies around it.
                let is_result = cell < run.params && !self.is_variable(cell);
                if !is_result && !self.nodes.can_stand_for(start, next[cell]) {
                    changed.insert(cell);
                    let known = carried.get(&cell).cloned();
                    let more = if self.is_address(cell) {
                        self.pointees(next[cell])
                    } else {
                        Pointees::default()
                    };
                    let pointees = known.clone().unwrap_or_default().join(more);
                    is_settled &= known.as_ref() == Some(&pointees);
                    carried.insert(cell, pointees);
                }
            }
            if guess.take().is_some() && changed.len() < carried.len() {
                carried.retain(|cell, _| changed.contains(cell));
                is_settled = false;
            }
            if is_settled {
                self.carried.insert(key, changed);
                let starts = carried.keys().map(|&cell| before[cell]).collect();
                let next = carried.keys().map(|&cell| next[cell]).collect();
                return Ok(self.close_loop(run, round, [starts, next], &exits));
            }
            self.nodes.leave();
            // A cell without a value may as well start with the one that it gets, if that needs nothing from the loop.
            self.nodes.size = size;
            carried.retain(|&cell, _| {
                let is_empty = self.nodes.is_undefined(before[cell]);
                let start = is_empty.then(|| self.nodes.foreseen(next[cell])).flatten();
                start.map(|start| before[cell] = start).is_none()
            });
            size = self.nodes.size;
        }
    }

    /// Ends the region of a round. The cells get the values with which threads leave the loop.
    fn close_loop(
        &mut self,
        run: &Loop,
        round: Id,
        [starts, next]: [Vec<Id>; 2],
        exits: &Exits,
    ) -> Exits {
        let mut yields = [vec![self.nodes.is_at(exits, &Exits::is_running)], next].concat();
        let mut targets = exits.targets();
        let mut last: Vec<_> = self
            .cells
            .iter()
            .map(|&id| self.nodes.restricted(id, exits, &Exits::is_leaving))
            .collect();
        let (leaving, fallback) =
            (exits.replaced(&Exits::is_running, &Exits::Never), targets.pop());
        for &target in &targets {
            last.push(
                self.nodes
                    .is_at(&leaving, &|leaf| matches!(leaf, Exits::To(own) if *own == target)),
            );
        }
        self.nodes.leave();

        // What is computed anew after the loop must come after it, so the loop is added once that is known.
        let (after, mut results) = (self.nodes.new_region(), Vec::new());
        self.nodes.enter(after);
        for (cell, id) in last.iter_mut().enumerate() {
            let (inner, is_cell) = (*id, cell < self.cells.len());
            let number = self.nodes.number_at(inner, exits, &Exits::is_leaving);
            *id = self.nodes.invariant(number).unwrap_or_else(|| {
                let ty: Type = self.nodes[inner].ty.clone();
                let memory = if ty.has_references() { Memory::Any } else { Memory::Unchanging };
                let result = self.nodes.handed(ty, memory);
                if is_cell && self.is_address(cell) {
                    let pointees = self.pointees(inner);
                    self.note_pointees(result, pointees);
                } else if is_cell {
                    self.nodes.name(result, &self.slot(cell).name.clone());
                }
                yields.push(inner);
                results.push(result);
                result
            });
        }
        self.nodes.leave();
        self.nodes.append(Item::Loop {
            round,
            starts,
            yields,
            results,
            position: run.instruction.position.clone(),
        });
        self.nodes.splice(after);

        let flags = last.split_off(self.cells.len());
        self.cells = last;
        let rest = fallback.map_or(Exits::Never, Exits::To);
        targets.into_iter().zip(flags).fold(rest, |others, (target, flag)| {
            Exits::split(self.nodes.empty_branch(flag), [Exits::To(target), others], None)
        })
    }
}
