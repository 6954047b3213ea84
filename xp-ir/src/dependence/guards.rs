//! Keeps an access behind the checks that make it safe.
//!
//! Most accesses use a checked index, and so need their check anyway. The others are valid only because the program has
//! come so far: `get_unchecked` after an assertion, or a reference out of an `Option` after `unwrap`. A kernel that
//! runs such an access must run the earlier checks that could bear on it, which are those that are computed from one of
//! the same arguments.

use super::{Duty, Origin, Survey};
use crate::{Op, Value};

/// A set of arguments, reductions and coordinates. Past 128 of them some share a bit, which only adds checks.
type Sources = u128;

/// Stands in for the sources of a value that is computed from constants alone.
const CONSTANTS: Sources = 1;

impl Survey<'_> {
    /// Gives each value the bits of all values that it needs.
    fn spread_bits(&self, bits: &mut [Sources], follows_control: bool) {
        loop {
            let mut changed = false;
            for (number, node) in self.nodes.iter().enumerate() {
                let needed = node.from.iter().chain(node.after.iter().filter(|_| follows_control));
                let stored = if let Origin::Overwritten { new, .. } = &node.origin {
                    Some(new)
                } else {
                    None
                };
                let all = needed.chain(stored).fold(bits[number], |all, value| all | bits[value.0]);
                changed |= std::mem::replace(&mut bits[number], all) != all;
            }
            if !changed {
                return;
            }
        }
    }

    /// The values that decide whether `value` is valid, if it is an unchecked index or a reference that may be absent.
    fn vouchers(&self, value: Value) -> &[Value] {
        let Some(definition) = self.definitions[value.0] else { return &[] };
        let is_absent = || self.nodes[value.0].from.iter().any(|&side| self.is_undefined(side));
        match definition.op {
            Op::Assume => &definition.operands,
            Op::If if self.function.type_of(value).has_references() && is_absent() => {
                &definition.operands
            }
            _ => &[],
        }
    }

    pub(super) fn link_guards(&mut self) {
        let values = || (0..self.nodes.len()).map(Value);
        if values().all(|value| self.vouchers(value).is_empty()) {
            return;
        }
        let mut count = 0;
        let own = self.nodes.iter().map(|node| {
            let is_source = matches!(node.origin, Origin::Param(_) | Origin::Along(_));
            count += u32::from(is_source);
            Sources::from(is_source).rotate_left(count)
        });
        let mut sources: Vec<_> = own.collect();
        self.spread_bits(&mut sources, true);
        // A length counts only for an index that is a constant, or every check of that slice would be a guard.
        let first = |value| match self.vouchers(value) {
            [] => 0,
            all => {
                all.iter().map(|one| sources[one.0]).find(|&bits| bits != 0).unwrap_or(CONSTANTS)
            }
        };
        let mut relied_on: Vec<_> = values().map(first).collect();
        self.spread_bits(&mut relied_on, false);

        let mut checks = Vec::<Value>::new();
        for step in &self.steps {
            let (instruction, result) = (step.instruction, step.instruction.results[0]);
            let node = &mut self.nodes[result.0];
            if matches!(instruction.op, Op::Load | Op::Store | Op::Atomic(_)) {
                let relied_on = relied_on[instruction.operands[0].0];
                let bears = |check: &&Value| sources[check.0].max(CONSTANTS) & relied_on != 0;
                node.after.extend(checks.iter().filter(bears));
            } else if matches!(node.duty, Some(Duty::Check | Duty::Assertion)) {
                checks.push(result);
            }
        }
    }
}
