//! Copies the old function's instructions into the new one. A block is copied anew wherever its values are needed.
//!
//! A reference into a chosen whole array has a shadow: its distance in bytes from the first item, were the array in C order. Branches and
//! loops hand a shadow on beside its reference.

use std::collections::HashMap;

use super::{Old, Pass};
use crate::function::Extent;
use crate::{Binary, Block, Function, Instruction, Op, Result, Type, Value};

/// The latest copy of each old value.
pub(super) struct Copies {
    values: Vec<Option<Value>>,
    pub shadows: HashMap<Old, Value>,
    /// How the latest copy of each loop has ended.
    pub endings: HashMap<*const Instruction, Ending>,
    /// How often the old function uses each value.
    uses: Vec<usize>,
}

#[derive(Clone)]
pub(super) struct Ending {
    /// What the loop's last round was entered with.
    pub state: Vec<Value>,
    /// The number of rounds before that one.
    pub count: Value,
}

/// What a copy of a block leaves out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Skipped {
    Nothing,
    Prints,
    /// Assertions too, since the block has run before.
    Repeats,
    /// Also the branches whose results the block only yields. Each would be copied again for every branch around it.
    Yields,
}

impl Copies {
    pub(super) fn new(function: &Function) -> Self {
        let count = function.value_count();
        Self {
            values: vec![None; count],
            shadows: HashMap::new(),
            endings: HashMap::new(),
            uses: function.body.use_counts(count),
        }
    }
}

impl Pass<'_> {
    pub(super) fn copy_of(&self, value: Old) -> Value {
        self.copies.values[value.0].expect("a value is copied before its uses")
    }

    /// The copies of `values`, which are handed on to `receivers`, and then the shadows that those need.
    pub(super) fn handed(&mut self, values: &[Old], receivers: &[Old]) -> Vec<Value> {
        let mut all: Vec<_> = values.iter().map(|&value| self.copy_of(value)).collect();
        for (&value, &receiver) in values.iter().zip(receivers) {
            if self.has_shadow(receiver) {
                all.push(self.shadow_of(value));
            }
        }
        all
    }

    /// Takes what has been [handed](Self::handed) on to `receivers` as their copies.
    pub(super) fn bind(&mut self, receivers: &[Old], handed: &[Value]) {
        let (copies, mut shadows) = (&handed[..receivers.len()], handed[receivers.len()..].iter());
        for (&receiver, &copy) in receivers.iter().zip(copies) {
            self.copies.values[receiver.0] = Some(copy);
            self.old.name_of(receiver).inspect(|name| self.builder.name(copy, name));
            if self.has_shadow(receiver)
                && let Some(&shadow) = shadows.next()
            {
                self.copies.shadows.insert(receiver, shadow);
            }
        }
    }

    pub(super) fn copy_block(&mut self, block: &Block, skipped: Skipped) -> Result<()> {
        for instruction in &block.instructions {
            if !self.is_skipped(instruction, block, skipped) {
                self.copy(instruction, skipped.min(Skipped::Repeats))?;
            }
        }
        Extent::expect_room_for(self.builder.value_count())
    }

    fn is_skipped(&self, instruction: &Instruction, block: &Block, skipped: Skipped) -> bool {
        match (&instruction.op, &instruction.operands[..]) {
            (Op::Print(_), _) => skipped >= Skipped::Prints,
            (Op::Fail(_), _) | (Op::Check(_), [_]) => skipped >= Skipped::Repeats,
            (Op::If, _) if skipped == Skipped::Yields => {
                let yielded = |result| block.yields.iter().filter(|&one| one == result).count();
                let mut is_needed =
                    instruction.results.iter().any(|one| self.copies.uses[one.0] > yielded(one));
                for side in &instruction.blocks {
                    side.walk(&mut |inner| is_needed |= inner.op == Op::Store);
                }
                !is_needed
            }
            _ => false,
        }
    }

    fn copy(&mut self, instruction: &Instruction, skipped: Skipped) -> Result<()> {
        let Instruction { op, operands, blocks, results, position } = instruction;
        let mut inner = Vec::new();
        if let Op::Loop(_) = op {
            return self.copy_loop(instruction, skipped);
        }
        for block in blocks {
            inner.push(self.block(&self.old.types_of(&block.params), |this, params| {
                this.bind(&block.params, params);
                this.copy_block(block, skipped)?;
                Ok(this.handed(&block.yields, results))
            })?);
        }
        self.builder.position = position.clone();
        let operands = self.handed(operands, &[]);
        let mut copies = match op {
            Op::StopGradient | Op::RuledResult(_) | Op::Stored => vec![operands[0]],
            Op::RuledCall(_) => vec![self.emit(Op::Aggregate(Type::unit()), &[])],
            Op::Constant(constant) => vec![self.builder.constant(constant.clone())],
            _ => self.emit_with(op.clone(), &operands, inner),
        };
        if blocks.is_empty() && self.has_shadow(results[0]) {
            copies.push(self.new_shadow(instruction));
        }
        self.bind(results, &copies);
        Ok(())
    }

    /// Copies one round of a loop, which is entered with `state`. Gives whether the loop goes on, and with what.
    pub(super) fn copy_round(
        &mut self,
        round: &Block,
        state: &[Value],
        skipped: Skipped,
    ) -> Result<(Value, Vec<Value>)> {
        self.bind(&round.params, state);
        self.copy_block(round, skipped)?;
        let next = &round.yields[1..][..round.params.len()];
        Ok((self.copy_of(round.yields[0]), self.handed(next, &round.params)))
    }

    /// Adds a loop whose round yields what `fill` gives.
    pub(super) fn emit_loop(
        &mut self,
        starts: &[Value],
        fill: impl FnOnce(&mut Self, &[Value]) -> Result<Vec<Value>>,
    ) -> Result<Vec<Value>> {
        let types: Vec<_> = starts.iter().map(|&start| self.ty(start)).collect();
        let (position, label) = (self.builder.position.clone(), self.builder.label());
        let round = self.block(&types, fill)?;
        self.builder.position = position;
        Ok(self.emit_with(Op::Loop(label), starts, vec![round]))
    }

    /// The copy also counts its rounds, and gives its last state. Both are dropped later if nothing needs them.
    fn copy_loop(&mut self, instruction: &Instruction, skipped: Skipped) -> Result<()> {
        let (Instruction { operands, results, position, .. }, round) =
            (instruction, &instruction.blocks[0]);
        self.builder.position = position.clone();
        let mut starts = self.handed(operands, &round.params);
        starts.push(self.builder.constant(0u64));
        let mut given = self.emit_loop(&starts, |this, params| {
            let (&count, state) = params.split_last().expect("the count was added");
            let (again, next) = this.copy_round(round, state, skipped)?;
            let count = this.with_number(Binary::Add, count, 1.0);
            let last = this.handed(&round.yields[1 + operands.len()..], results);
            Ok([&[again], &next[..], &[count], &last, params].concat())
        })?;
        let mut state = given.split_off(given.len() - starts.len());
        let count = state.pop().expect("the count was added");
        self.copies.endings.insert(instruction, Ending { state, count });
        self.bind(results, &given);
        Ok(())
    }
}
