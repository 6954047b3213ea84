//! Has a value computed once and kept in memory, where computing it again would be wrong or slow.

use super::renumbered;
use crate::function::Facts;
use crate::{Block, Function, Instruction, Op, Value};

/// Puts an [`Op::Stored`] after a value, and has the later instructions use that instead. The function is flat, and the
/// value stands outside branches and loops.
pub fn store(function: &Function, value: Value) -> Function {
    let (mut body, mut values) = (function.body.clone(), function.values.clone());
    let stored = Value(values.len());
    values.push(Facts { writable: false, ..values[value.0].clone() });
    let definition = body.instructions.iter().position(|one| one.results.contains(&value));
    let position =
        definition.map_or(&function.position, |at| &body.instructions[at].position).clone();
    body.instructions.iter_mut().for_each(|instruction| replace(instruction, value, stored));
    let (operands, results) = (vec![value], vec![stored]);
    let instruction =
        Instruction { op: Op::Stored, operands, blocks: Vec::new(), results, position };
    body.instructions.insert(definition.map_or(0, |at| at + 1), instruction);
    renumbered(function, body, &values)
}

/// The closure of a reduction keeps the old value, since it cannot read an array.
fn replace(instruction: &mut Instruction, old: Value, new: Value) {
    let within = |values: &mut [Value]| {
        values.iter_mut().filter(|one| **one == old).for_each(|one| *one = new)
    };
    within(&mut instruction.operands);
    for Block { instructions, yields, .. } in &mut instruction.blocks {
        if instruction.op.reducer().is_none() {
            within(yields);
            instructions.iter_mut().for_each(|inner| replace(inner, old, new));
        }
    }
}
