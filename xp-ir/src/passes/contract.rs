//! Chooses which products are added without being rounded first.
//!
//! A compiler that is allowed to contract decides anew in each kernel, and for each use of a product. A variable that
//! is computed in two places may then have two values, and `v - min(v)` can be negative. So the choice is made here,
//! once for the whole function, and the compiler is told to contract nothing more.

use std::collections::HashMap;

use super::{Done, renumbered, rewrite_callee};
use crate::function::Facts;
use crate::{Binary, Block, Function, Instruction, Op, Type, Unary, Value};

/// Turns each sum or difference of `f32` or `f64` into an [`Op::Contracted`], if one of its operands is a product that
/// nothing else uses. The functions that are called get the same treatment.
pub fn contract(function: &Function) -> Function {
    contracted(function, &mut HashMap::new())
}

fn contracted(function: &Function, done: &mut Done) -> Function {
    let uses = function.body.use_counts(function.value_count());
    let mut contractor =
        Contractor { values: function.values.clone(), uses, products: HashMap::new(), done };
    let body = contractor.block(&function.body);
    renumbered(function, body, &contractor.values)
}

struct Contractor<'a> {
    values: Vec<Facts>,
    uses: Vec<usize>,
    /// The factors of each product that has one use and has not been taken into a sum.
    products: HashMap<Value, [Value; 2]>,
    done: &'a mut Done,
}

impl Contractor<'_> {
    fn is_lone_product(&self, instruction: &Instruction) -> bool {
        instruction.op == Op::Binary(Binary::Mul) && {
            let product = instruction.results[0];
            self.uses[product.0] == 1 && matches!(self.values[product.0].ty, Type::F32 | Type::F64)
        }
    }

    fn block(&mut self, block: &Block) -> Block {
        let mut instructions = Vec::new();
        for Instruction { op, operands, blocks, results, position } in &block.instructions {
            let mut new = Instruction {
                op: op.clone(),
                operands: operands.clone(),
                blocks: blocks.iter().map(|inner| self.block(inner)).collect(),
                results: results.clone(),
                position: position.clone(),
            };
            if self.is_lone_product(&new) {
                self.products.insert(results[0], [operands[0], operands[1]]);
            }
            match &mut new.op {
                Op::Call(callee) => {
                    rewrite_callee(callee, self.done, contracted);
                }
                Op::Binary(Binary::Add | Binary::Sub) => {
                    instructions.extend(self.take_product(&mut new))
                }
                _ => {}
            }
            instructions.push(new);
        }
        instructions.retain(|one| {
            !self.is_lone_product(one) || self.products.contains_key(&one.results[0])
        });
        Block { params: block.params.clone(), instructions, yields: block.yields.clone() }
    }

    /// Takes a product into a sum or a difference. Gives the negation that a difference then needs before it.
    fn take_product(&mut self, sum: &mut Instruction) -> Option<Instruction> {
        let ty = self.values[sum.results[0].0].ty.clone();
        let side = [1, 0].into_iter().find(|&side| self.products.contains_key(&sum.operands[side]));
        let side = side.filter(|_| ty.is_float())?;
        let ([a, b], subtracts) =
            (self.products.remove(&sum.operands[side])?, sum.op == Op::Binary(Binary::Sub));
        (sum.op, sum.operands) = (Op::Contracted, vec![a, b, sum.operands[1 - side]]);
        subtracts.then(|| {
            self.values.push(Facts { ty, name: None, writable: false });
            let (negated, at) = (Value(self.values.len() - 1), if side == 1 { 0 } else { 2 });
            Instruction {
                op: Op::Unary(Unary::Neg),
                operands: vec![std::mem::replace(&mut sum.operands[at], negated)],
                blocks: Vec::new(),
                results: vec![negated],
                position: sum.position.clone(),
            }
        })
    }
}
