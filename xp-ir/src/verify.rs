//! Checks that a function is well formed.

use crate::error::bail;
use crate::print::op_name;
use crate::{Block, Function, Instruction, Label, Op, Result, Value, typing};

/// Checks that each value is defined once and before its uses, that each instruction has the types that its operation
/// takes and gives, and that each exit has a loop or a scope to leave.
///
/// # Errors
///
/// The first fault that is found, with its position.
pub fn verify(function: &Function) -> Result<()> {
    let states = vec![State::Undefined; function.value_count()];
    Verifier { function, states, labels: Vec::new() }.block(&function.body)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Undefined,
    Visible,
    OutOfScope,
}

struct Verifier<'a> {
    function: &'a Function,
    states: Vec<State>,
    /// The labels that an exit may name here.
    labels: Vec<Label>,
}

impl Verifier<'_> {
    fn define(&mut self, values: &[Value]) -> Result<()> {
        for value in values {
            match self.states.get_mut(value.0) {
                Some(state @ State::Undefined) => *state = State::Visible,
                _ => bail!("a value of `{}` is defined twice", self.function.name),
            }
        }
        Ok(())
    }

    fn are_visible(&self, values: &[Value]) -> bool {
        values.iter().all(|value| self.states.get(value.0) == Some(&State::Visible))
    }

    fn block(&mut self, block: &Block) -> Result<()> {
        self.define(&block.params)?;
        block.instructions.iter().try_for_each(|instruction| self.instruction(instruction))?;
        if !self.are_visible(&block.yields) {
            bail!(
                "`{}` hands on a value from a branch or a loop that has ended",
                self.function.name
            );
        }
        let results = block.instructions.iter().flat_map(|instruction| &instruction.results);
        results.chain(&block.params).for_each(|value| self.states[value.0] = State::OutOfScope);
        Ok(())
    }

    fn instruction(&mut self, instruction: &Instruction) -> Result<()> {
        let (Instruction { op, operands, blocks, results, position }, function) =
            (instruction, self.function);
        let name = || op_name(op);
        if !self.are_visible(operands) {
            bail!(
                "`{}` at {position} takes a value from a branch or a loop that has ended",
                name()
            );
        }
        let outside = self.labels.clone();
        match op {
            Op::Loop(label) | Op::Scope(label) if results.is_empty() => self.labels.push(*label),
            Op::Reduce { .. } | Op::Running { .. } => self.labels.clear(),
            Op::Exit(label) if !self.labels.contains(label) => {
                bail!("the exit at {position} is in no loop or scope that it can leave");
            }
            Op::Return
                if function.types_of(operands) != function.types_of(&function.body.yields) =>
            {
                bail!("what is returned at {position} is not what `{}` gives", function.name);
            }
            _ => {}
        }
        blocks.iter().try_for_each(|block| self.block(block))?;
        self.labels = outside;
        self.define(results)?;
        if typing::results(function, op, operands, blocks)? != function.types_of(results) {
            bail!("the results of `{}` at {position} have other types than it gives", name());
        }
        Ok(())
    }
}
