//! Removes from a flat function what nothing needs.

use super::verified;
use crate::dependence::{Dependence, Reach};
use crate::function::Facts;
use crate::{Block, Function, Instruction, Op, Value};

/// Keeps the results, and all that acts or may fail. The values are numbered anew, in the order in which they are
/// defined.
pub(crate) fn prune(function: &Function) -> Function {
    let dependence = Dependence::of(function);
    let wanted =
        dependence.duties().map(|(value, _)| value).chain(function.body.yields.iter().copied());
    let mut body = retain(&function.body, &dependence.closure(wanted, Reach::Shapes));
    (body.params, body.yields) = (function.body.params.clone(), function.body.yields.clone());
    let mut numbering = Numbering {
        old: function,
        new: vec![Value(0); function.value_count()],
        values: Vec::new(),
    };
    numbering.block(&mut body);
    verified(function.rewritten(body, numbering.values))
}

/// The instructions of a flat function's block that define the values for which `kept` holds. Branches and loops hand
/// on only such values. The block itself gets no parameters and yields nothing.
pub(crate) fn retain(block: &Block, kept: &[bool]) -> Block {
    let mut instructions = Vec::new();
    for Instruction { op, operands, blocks, results, position } in &block.instructions {
        let mut inner: Vec<_> = blocks.iter().map(|block| retain(block, kept)).collect();
        // Picks the values that stand in the places of the kept ones among `deciding`.
        let pick = |values: &[Value], deciding: &[Value]| -> Vec<Value> {
            values
                .iter()
                .zip(deciding)
                .filter(|(_, decides)| kept[decides.0])
                .map(|(value, _)| *value)
                .collect()
        };
        let (mut operands, kept_results) = (operands.clone(), pick(results, results));
        let has_inside = inner.iter().any(|block| !block.instructions.is_empty());
        match (op, &mut inner[..]) {
            // A closure whose reduction is not wanted is wanted for its own sake.
            (Op::Reduce { .. } | Op::Running { .. }, [closure]) if kept_results.is_empty() => {
                instructions.append(&mut closure.instructions);
                continue;
            }
            _ if kept_results.is_empty() && !has_inside => continue,
            (Op::If, sides) => {
                sides
                    .iter_mut()
                    .zip(blocks)
                    .for_each(|(new, old)| new.yields = pick(&old.yields, results));
            }
            (Op::Loop(_), [round]) => {
                let Block { params, yields, .. } = &blocks[0];
                let (next, last) = yields[1..].split_at(params.len());
                (operands, round.params) = (pick(&operands, params), pick(params, params));
                round.yields = [vec![yields[0]], pick(next, params), pick(last, results)].concat();
            }
            (_, [closure]) => {
                (closure.params, closure.yields) =
                    (blocks[0].params.clone(), blocks[0].yields.clone())
            }
            _ => {}
        }
        let (op, position) = (op.clone(), position.clone());
        instructions.push(Instruction {
            op,
            operands,
            blocks: inner,
            results: kept_results,
            position,
        });
    }
    Block { instructions, ..Block::default() }
}

struct Numbering<'a> {
    old: &'a Function,
    /// For each old value, the one that it has become.
    new: Vec<Value>,
    values: Vec<Facts>,
}

impl Numbering<'_> {
    fn define(&mut self, values: &mut [Value]) {
        for value in values {
            self.new[value.0] = Value(self.values.len());
            self.values.push(self.old.values[value.0].clone());
            *value = self.new[value.0];
        }
    }

    fn block(&mut self, block: &mut Block) {
        self.define(&mut block.params);
        for instruction in &mut block.instructions {
            instruction.operands.iter_mut().for_each(|value| *value = self.new[value.0]);
            instruction.blocks.iter_mut().for_each(|inner| self.block(inner));
            self.define(&mut instruction.results);
        }
        block.yields.iter_mut().for_each(|value| *value = self.new[value.0]);
    }
}
