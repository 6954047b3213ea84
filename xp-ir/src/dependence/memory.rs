//! Links each load to the stores that it may see, and finds the instructions that use a whole array which may be
//! written. A flat function keeps no reference in memory, so each can be followed back to where it was made.

use std::collections::{BTreeMap, HashSet};

use super::{Duty, Origin, Step, Survey};
use crate::{Constant, Op, Value};

/// Where a reference may point.
#[derive(Default)]
struct Target {
    /// The variables that it may point into.
    variables: Vec<Value>,
    /// Whether it may point into a whole array that the function may write.
    is_shared: bool,
    /// The positions of the parts on the way to it from the variable, as far as they are known.
    path: Vec<u64>,
    /// Whether the path goes on at an index that varies.
    varies: bool,
}

impl Survey<'_> {
    fn target(&self, reference: Value) -> Target {
        let mut target = Target::default();
        let (mut next, mut seen) = (vec![reference], HashSet::new());
        while let Some(value) = next.pop() {
            target.is_shared |= self.function.is_writable(value);
            match self.definitions[value.0].map(|definition| &definition.op) {
                Some(Op::Variable(_)) => target.variables.push(value),
                Some(Op::Load) => {}
                _ => {
                    let node = &self.nodes[value.0];
                    let stored = if let Origin::Overwritten { new, .. } = &node.origin {
                        Some(new)
                    } else {
                        None
                    };
                    let sources = node.from.iter().chain(stored);
                    next.extend(sources.filter(|&&one| {
                        self.function.type_of(one).has_references() && seen.insert(one)
                    }));
                }
            }
        }
        (target.path, target.varies) = self.path(reference);
        target
    }

    fn path(&self, reference: Value) -> (Vec<u64>, bool) {
        let Some(definition) = self.definitions[reference.0] else { return (Vec::new(), true) };
        let (mut path, varies) = match definition.op {
            Op::Variable(_) => return (Vec::new(), false),
            Op::PartOf(_) | Op::Offset => self.path(definition.operands[0]),
            _ => return (Vec::new(), true),
        };
        match definition.op {
            _ if varies => (path, true),
            Op::PartOf(position) => ([path, vec![position as u64]].concat(), false),
            _ => {
                let (first, count) =
                    (path.pop(), self.constant(definition.operands[1]).and_then(Constant::integer));
                let position =
                    first.zip(count).map(|(first, count)| first.wrapping_add(count as u64));
                path.extend(position);
                (path, position.is_none())
            }
        }
    }

    pub(super) fn link_memory(&mut self) {
        let is_access =
            |step: &&Step| matches!(step.instruction.op, Op::Load | Op::Store | Op::Atomic(_));
        let accesses: Vec<_> = self.steps.iter().filter(is_access).collect();
        let targets: Vec<_> =
            accesses.iter().map(|step| self.target(step.instruction.operands[0])).collect();
        let mut stores = BTreeMap::<Value, Vec<usize>>::new();
        for (at, (step, target)) in accesses.iter().zip(&targets).enumerate() {
            let node = &mut self.nodes[step.instruction.results[0].0];
            node.duty = target.is_shared.then_some(Duty::Effect);
            if step.instruction.op == Op::Store {
                // The conditions that a store runs under choose between its value and an older one.
                node.from.append(&mut node.after);
                target
                    .variables
                    .iter()
                    .for_each(|&variable| stores.entry(variable).or_default().push(at));
            }
        }
        for (at, (load, target)) in accesses.iter().zip(&targets).enumerate() {
            if load.instruction.op != Op::Load {
                continue;
            }
            let may_be_seen = |&store: &usize| {
                let shares_loop = load.outermost_loop.is_some()
                    && load.outermost_loop == accesses[store].outermost_loop;
                (store < at || shares_loop)
                    && target.path.iter().zip(&targets[store].path).all(|(a, b)| a == b)
            };
            let seen =
                target.variables.iter().filter_map(|variable| stores.get(variable)).flatten();
            let (mut pieces, mut results) = (Vec::new(), Vec::new());
            for store in seen.copied().filter(may_be_seen) {
                let (instruction, varies) = (accesses[store].instruction, targets[store].varies);
                results.push(instruction.results[0]);
                match self.definitions[instruction.operands[1].0] {
                    Some(whole) if matches!(whole.op, Op::Aggregate(_)) && !varies => {
                        pieces.extend(whole.operands.iter().map(|&item| (item, false)));
                    }
                    _ => pieces.push((instruction.results[0], varies)),
                }
            }
            let node = &mut self.nodes[load.instruction.results[0].0];
            if target.varies {
                // The index chooses among all that has been stored.
                node.from.append(&mut results);
            } else if !results.is_empty() {
                node.after.append(&mut results);
                node.origin = Origin::Recalled(pieces);
            }
        }
    }
}
