//! The marks that tell a gradient where to stop, and where to use a rule. A function that is flattened for running has none.

use super::cells::{self, ELSEWHERE};
use super::nodes::Id;
use super::{Flattener, Outcome, Purpose};
use crate::error::bail;
use crate::{Function, Op};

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
    pub(super) fn mark_call(&mut self, callee: &Function, arguments: &[Id]) -> Outcome<Option<Id>> {
        let (Some(rule), Purpose::Differentiating) = (&callee.rule, self.purpose) else {
            return Ok(None);
        };
        let types = callee.types_of(&callee.body.params);
        for ((_, is_address), &cell) in types.iter().flat_map(cells::layout).zip(arguments) {
            if is_address && self.nodes.integer(cell) != Some(ELSEWHERE as i128) {
                bail!(
                    "`{}` has a rule for its gradient, but the call at {} lends it a variable; pass that by value",
                    callee.name,
                    self.nodes.position
                );
            }
        }
        let packed = self.nodes.pack_each(&types, arguments);
        Ok(Some(self.nodes.op(Op::RuledCall(rule.clone()), &packed)))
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
