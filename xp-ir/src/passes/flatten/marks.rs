//! The marks that tell a gradient where to stop, and where to use a rule. A function that is flattened for running has none.

use super::cells::{self, ELSEWHERE};
use super::nodes::{Id, Memory};
use super::{Flattener, Purpose};
use crate::rule::Obstacle;
use crate::{Function, Op, Rule};

impl Flattener<'_> {
    pub(super) fn mark_stops(&mut self, mut cells: Vec<Id>) -> Vec<Id> {
        for cell in &mut cells {
            if self.purpose == Purpose::Differentiating && self.takes_mark(*cell) {
                *cell = self.nodes.op(Op::StopGradient, &[*cell]);
            }
        }
        cells
    }

    fn takes_mark(&self, cell: Id) -> bool {
        self.nodes[cell].ty.has_floats() && !self.nodes.is_undefined(cell)
    }

    /// The mark of a call, if the callee has a rule.
    pub(super) fn mark_call(&mut self, callee: &Function, arguments: &[Id]) -> Option<Id> {
        let rule = callee.rule.clone().filter(|_| self.purpose == Purpose::Differentiating)?;
        let types = callee.types_of(&callee.body.params);
        let is_lent = |((_, is_address), &cell): ((_, bool), &Id)| match is_address {
            true => self.nodes.integer(cell) != Some(ELSEWHERE as i128),
            false => self.nodes[cell].memory == Memory::Local,
        };
        if types.iter().flat_map(cells::layout).zip(arguments).any(is_lent) {
            let rule = Rule { function: Err(Obstacle::LentVariable), ..rule };
            return Some(self.nodes.op(Op::RuledCall(rule), &[]));
        }
        let packed = self.nodes.pack_each(&types, arguments);
        Some(self.nodes.op(Op::RuledCall(rule), &packed))
    }

    pub(super) fn mark_results(&mut self, call: Option<Id>, mut results: Vec<Id>) -> Vec<Id> {
        let (Some(call), mut position) = (call, 0) else { return results };
        for cell in &mut results {
            let count = self.nodes[*cell].ty.float_count();
            if self.takes_mark(*cell) {
                *cell = self.nodes.op(Op::RuledResult(position), &[*cell, call]);
            }
            position += count;
        }
        results
    }
}
