//! Blocks, branches and scopes. A flat function has no jumps: the code that a `break` or a `return` skips goes into a
//! branch of its own.

use super::exits::Exits;
use super::nodes::{Id, Item};
use super::numbers::Number;
use super::{Enclosing, Flattener, Frame, Outcome, Stop};
use crate::{Block, Instruction, Label, Op};

pub(super) fn enclosing<'a>(frame: &'a mut Frame, label: Label) -> &'a mut Enclosing {
    frame.labels.iter_mut().rfind(|one| one.label == label).expect("the function has been verified")
}

impl Flattener<'_> {
    /// Runs a block from the instruction `first` on. What it yields goes to the cells at the address `results`.
    pub(super) fn run(
        &mut self,
        frame: &mut Frame,
        block: &Block,
        first: usize,
        results: Option<usize>,
    ) -> Outcome<Exits> {
        let (mark, results) = (self.cells.len(), results.filter(|_| !block.yields.is_empty()));
        for (at, instruction) in block.instructions.iter().enumerate().skip(first) {
            let mut exits = self.instruction(frame, instruction)?;
            if !exits.is_running() {
                if at + 1 < block.instructions.len() || results.is_some() {
                    exits = self.then(exits, |this| this.run(frame, block, at + 1, results))?;
                }
                self.release(mark);
                return Ok(exits);
            }
        }
        results.inspect(|&address| self.write(address, &frame.cells_of(&block.yields)));
        self.release(mark);
        Ok(Exits::Running)
    }

    /// Runs `rest` for the threads that are still running.
    pub(super) fn then(
        &mut self,
        exits: Exits,
        rest: impl FnOnce(&mut Self) -> Outcome<Exits>,
    ) -> Outcome<Exits> {
        if exits.is_running() {
            return rest(self);
        } else if !exits.has(&Exits::is_running) {
            return Ok(exits);
        }
        let (is_leaving, merged) =
            (self.nodes.is_at(&exits, &Exits::is_leaving), self.cells.clone());
        let running: Vec<_> = merged
            .iter()
            .map(|&id| self.nodes.restriction(id, &exits, &Exits::is_running))
            .collect();
        let branch = self.nodes.new_branch(is_leaving);
        self.cells = running.iter().map(|&(id, _)| id).collect();
        self.nodes.enter(self.nodes.branches[branch].sides[1]);
        let later = rest(self)?;
        self.nodes.leave();
        self.nodes.append(Item::Branch(branch));
        for (cell, (merged, (running, is_filled))) in merged.into_iter().zip(running).enumerate() {
            // A cell that had no value may have been given the very node that was filled in for it.
            if self.cells[cell] == running && !is_filled {
                self.cells[cell] = merged;
            } else {
                let left = self.nodes.restricted(merged, &exits, &Exits::is_leaving);
                let number = self.nodes.number_at(left, &exits, &Exits::is_leaving);
                self.merge_cell(branch, cell, left, number);
            }
        }
        let leaving = exits.replaced(&Exits::is_running, &Exits::Never);
        Ok(Exits::split(branch, [leaving, later], Some(exits)))
    }

    /// Gives a cell its node after a branch. It holds that of the second side, and `first` is that of the first.
    fn merge_cell(&mut self, branch: Id, cell: usize, first: Id, number: Number) {
        let (second, known) = (self.cells[cell], self.nodes.len());
        if first != second {
            self.cells[cell] = self.nodes.merge(branch, [first, second], number);
            if self.cells[cell] >= known && !self.is_address(cell) {
                self.nodes.name(self.cells[cell], &self.slot(cell).name.clone());
            }
        }
    }

    /// Runs `side` for each value that the condition can have, and merges the cells.
    pub(super) fn branch(
        &mut self,
        condition: Id,
        side: &mut dyn FnMut(&mut Self, bool) -> Outcome<Exits>,
    ) -> Outcome<Exits> {
        if let Some(constant) = self.nodes.integer(condition) {
            return side(self, constant != 0);
        }
        let (branch, before) = (self.nodes.new_branch(condition), self.cells.clone());
        let mut run = |this: &mut Self, which: usize| {
            this.nodes.enter(this.nodes.branches[branch].sides[which]);
            side(this, which == 0).inspect(|_| this.nodes.leave())
        };
        let first = run(self, 0)?;
        let after_first = std::mem::replace(&mut self.cells, before);
        let second = run(self, 1)?;
        self.nodes.append(Item::Branch(branch));
        // A side that always fails makes the branch a check. The other side then simply follows it.
        let (survivor, exits) = match (first, second) {
            (Exits::Never, second) => (1, second),
            (first, Exits::Never) => {
                self.cells = after_first;
                (0, first)
            }
            (first, second) => {
                after_first.into_iter().enumerate().for_each(|(cell, id)| {
                    self.merge_cell(branch, cell, id, self.nodes[id].number)
                });
                return Ok(Exits::split(branch, [first, second], None));
            }
        };
        self.nodes.splice(self.nodes.branches[branch].sides[survivor]);
        Ok(exits)
    }

    /// An [`Op::If`]. Gives the cells of its results too.
    pub(super) fn conditional(
        &mut self,
        frame: &mut Frame,
        instruction: &Instruction,
    ) -> Outcome<(Vec<Id>, Exits)> {
        let condition = frame.cells_of(&instruction.operands)[0];
        for last in instruction.blocks.iter().filter_map(|side| side.instructions.last()) {
            if let Op::Exit(label) = last.op
                && let Enclosing { target, is_counted: Some(is_counted @ false), bounds, .. } =
                    enclosing(frame, label)
            {
                *is_counted = self.nodes.integer(condition).is_some();
                *bounds = std::mem::take(&mut self.compared);
                if !*is_counted {
                    return Err(Stop::Roll { target: *target, is_counted: false });
                }
            }
        }
        let results = self.reserve(&frame.function.types_of(&instruction.results));
        let exits = self.branch(condition, &mut |this, holds| {
            this.run(frame, &instruction.blocks[usize::from(!holds)], 0, Some(results))
        })?;
        Ok((self.release(results), exits))
    }

    pub(super) fn scope(
        &mut self,
        frame: &mut Frame,
        block: &Block,
        label: Label,
    ) -> Outcome<Exits> {
        let target = self.new_target();
        frame.labels.push(Enclosing { label, target, is_counted: None, bounds: Vec::new() });
        let exits = self.run(frame, block, 0, None)?;
        frame.labels.pop();
        Ok(exits.arrived_at(target))
    }

    /// The node of a reduction with a closure.
    pub(super) fn reduction(
        &mut self,
        frame: &mut Frame,
        instruction: &Instruction,
        operands: Vec<Id>,
        block: &Block,
    ) -> Outcome<Id> {
        let (closure, before, ty) =
            (self.nodes.new_region(), self.cells.clone(), self.nodes[operands[0]].ty.clone());
        self.nodes.enter(closure);
        let params = [(); 2].map(|()| self.nodes.param(ty.clone(), false));
        let cells = params.map(|param| self.nodes.split(param)).concat();
        self.define(frame, &block.params, &cells);
        let results = self.reserve(std::slice::from_ref(&ty));
        self.run(frame, block, 0, Some(results))?;
        let cells = self.release(results);
        let result = self.nodes.pack(&ty, &cells);
        self.nodes.leave();
        (self.cells, self.nodes.position) = (before, instruction.position.clone());
        let node = self.nodes.reduction(instruction.op.clone(), operands);
        self.nodes.append(Item::Reduction { node, closure, result });
        Ok(node)
    }
}
