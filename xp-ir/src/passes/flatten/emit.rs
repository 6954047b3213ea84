//! Turns the regions and their nodes into a function, in which each node has become the value with its position.

use super::nodes::{Id, Item, Kind, Nodes};
use crate::function::Facts;
use crate::{Block, Function, Instruction, Label, Op, Value};

fn values(ids: &[Id]) -> Vec<Value> {
    ids.iter().copied().map(Value).collect()
}

impl Nodes {
    /// The result still has the values that nothing needs, and those of abandoned attempts.
    pub(super) fn into_function(self, source: &Function, yields: &[Id]) -> Function {
        let mut labels = 0;
        let mut body = self.block(0, yields, &mut labels);
        body.instructions
            .splice(..0, self.constants.iter().map(|&id| self.instruction(id, Vec::new())));
        let facts = self.all.into_iter().map(|node| Facts {
            ty: node.ty,
            name: node.name,
            writable: false,
        });
        let mut values: Vec<_> = facts.collect();
        for (new, old) in body.params.iter().zip(&source.body.params) {
            values[new.0].writable = source.values[old.0].writable;
        }
        source.rewritten(body, values)
    }

    fn instruction(&self, id: Id, blocks: Vec<Block>) -> Instruction {
        let Kind::Op(op, operands) = &self[id].kind else {
            unreachable!("other nodes are no items")
        };
        let (op, position) = (op.clone(), self[id].position.clone());
        Instruction { op, operands: values(operands), blocks, results: vec![Value(id)], position }
    }

    fn block(&self, region: Id, yields: &[Id], labels: &mut usize) -> Block {
        let instruction = |item: &Item| match item {
            Item::Node(id) => self.instruction(*id, Vec::new()),
            Item::Reduction { node, closure, result } => {
                self.instruction(*node, vec![self.block(*closure, &[*result], labels)])
            }
            Item::Branch(branch) => {
                let branch = &self.branches[*branch];
                let side = |side: usize| {
                    let given = |&choice: &Id| match self[choice].kind {
                        Kind::Choice(_, nodes) => nodes[side],
                        _ => unreachable!("a branch gives only choices"),
                    };
                    self.block(
                        branch.sides[side],
                        &branch.choices.iter().map(given).collect::<Vec<_>>(),
                        labels,
                    )
                };
                Instruction {
                    op: Op::If,
                    operands: vec![Value(branch.condition)],
                    blocks: [0, 1].map(side).into(),
                    results: values(&branch.choices),
                    position: branch.position.clone(),
                }
            }
            Item::Loop { round, starts, yields, results, position } => {
                *labels += 1;
                Instruction {
                    op: Op::Loop(Label(*labels)),
                    operands: values(starts),
                    blocks: vec![self.block(*round, yields, labels)],
                    results: values(results),
                    position: position.clone(),
                }
            }
        };
        let region = &self.regions[region];
        let instructions = region.items.iter().map(instruction).collect();
        Block { params: values(&region.params), instructions, yields: values(yields) }
    }
}
