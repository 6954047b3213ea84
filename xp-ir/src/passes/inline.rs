//! Takes small functions into their callers, so that [`contract`](super::contract) sees the product and the sum of `x + v * dt`
//! also where those are the operators of a struct, or a closure and its caller.

use std::collections::HashMap;

use super::{Done, renumbered, rewrite_callee};
use crate::function::Facts;
use crate::{Block, Function, Instruction, Op, Value};

/// The most instructions of a function that is inlined.
const MOST_INSTRUCTIONS: usize = 96;

/// Replaces each call of a short function without branches by its code, and each part of a value that has just been put
/// together by the value of that part. The functions that are still called get the same treatment.
pub fn inline(function: &Function) -> Function {
    inlined(function, &mut HashMap::new())
}

fn inlined(function: &Function, done: &mut Done) -> Function {
    let values = function.values.clone();
    let mut inliner = Inliner { values, replaced: HashMap::new(), parts: HashMap::new(), done };
    let mut body = inliner.block(&function.body);
    let mut uses = body.use_counts(inliner.values.len());
    drop_unused_aggregates(&mut body, &mut uses);
    renumbered(function, body, &inliner.values)
}

/// Whether each call can have a copy of the function's code. Shared memory, for one, belongs to its place in the source.
fn is_small(function: &Function) -> bool {
    let is_plain = |instruction: &Instruction| {
        instruction.blocks.is_empty()
            && !instruction.op.diverges()
            && !matches!(instruction.op, Op::Thread(_))
    };
    let instructions = &function.body.instructions;
    !function.never_inline
        && instructions.len() <= MOST_INSTRUCTIONS
        && instructions.iter().all(is_plain)
}

struct Inliner<'a> {
    values: Vec<Facts>,
    /// What stands for the results of the instructions that have gone.
    replaced: HashMap<Value, Value>,
    /// The operands of each aggregate.
    parts: HashMap<Value, Vec<Value>>,
    done: &'a mut Done,
}

impl Inliner<'_> {
    fn current(&self, values: &[Value]) -> Vec<Value> {
        values.iter().map(|value| *self.replaced.get(value).unwrap_or(value)).collect()
    }

    fn block(&mut self, block: &Block) -> Block {
        let mut instructions = Vec::new();
        for Instruction { op, operands, blocks, results, position } in &block.instructions {
            let mut new = Instruction {
                op: op.clone(),
                operands: self.current(operands),
                blocks: blocks.iter().map(|inner| self.block(inner)).collect(),
                results: results.clone(),
                position: position.clone(),
            };
            if let Op::Call(callee) = &mut new.op {
                rewrite_callee(callee, self.done, inlined);
                if is_small(callee) {
                    let yields = self.copy(callee, &new.operands, &mut instructions);
                    self.replaced.extend(results.iter().copied().zip(yields));
                    continue;
                }
            }
            self.push(new, &mut instructions);
        }
        Block { params: block.params.clone(), instructions, yields: self.current(&block.yields) }
    }

    /// Appends the code of a small function, and gives its results.
    fn copy(
        &mut self,
        callee: &Function,
        arguments: &[Value],
        to: &mut Vec<Instruction>,
    ) -> Vec<Value> {
        let first = self.values.len();
        self.values.extend_from_slice(&callee.values);
        let moved = |values: &[Value]| -> Vec<_> {
            values.iter().map(|value| Value(first + value.0)).collect()
        };
        self.replaced.extend(moved(&callee.body.params).into_iter().zip(arguments.iter().copied()));
        for instruction in &callee.body.instructions {
            let (operands, results) =
                (self.current(&moved(&instruction.operands)), moved(&instruction.results));
            self.push(Instruction { operands, results, ..instruction.clone() }, to);
        }
        self.current(&moved(&callee.body.yields))
    }

    fn push(&mut self, new: Instruction, to: &mut Vec<Instruction>) {
        match new.op {
            Op::Aggregate(_) => _ = self.parts.insert(new.results[0], new.operands.clone()),
            Op::Part(at) => {
                if let Some(parts) = self.parts.get(&new.operands[0]) {
                    self.replaced.insert(new.results[0], parts[at]);
                    return;
                }
            }
            _ => {}
        }
        to.push(new);
    }
}

/// An aggregate that nothing uses would count as a use of each of its parts.
fn drop_unused_aggregates(block: &mut Block, uses: &mut [usize]) {
    let mut kept = Vec::new();
    while let Some(mut instruction) = block.instructions.pop() {
        if matches!(instruction.op, Op::Aggregate(_)) && uses[instruction.results[0].0] == 0 {
            instruction.operands.iter().for_each(|part| uses[part.0] -= 1);
        } else {
            instruction.blocks.iter_mut().for_each(|inner| drop_unused_aggregates(inner, uses));
            kept.push(instruction);
        }
    }
    block.instructions.extend(kept.into_iter().rev());
}
