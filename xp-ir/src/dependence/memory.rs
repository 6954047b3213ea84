//! Links each load to the stores that it may see, and finds the instructions that use a whole array which may be
//! written. A flat function keeps no reference in memory, so each can be followed back to where it was made.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{Duty, Origin, Step, Survey};
use crate::{Constant, Instruction, Op, Value};

/// The positions of the parts on the way from a variable to a place in it. `None` stands for an index that varies.
type Path = Vec<Option<u64>>;

/// Where a reference may point.
#[derive(Default)]
struct Target {
    /// The variables that it may point into.
    variables: Vec<Value>,
    /// Whether it may point into a whole array that the function may write.
    is_shared: bool,
    /// It is unknown for a reference that has been chosen or handed on.
    path: Option<Path>,
}

impl Target {
    fn fixed_path(&self) -> Option<&Path> {
        self.path.as_ref().filter(|path| !path.contains(&None))
    }
}

/// The path of what two places have in common, if they may overlap.
fn overlap(first: &Path, second: &Path) -> Option<Path> {
    let step = |at: usize| match [first, second].map(|path| path.get(at).copied().flatten()) {
        [Some(a), Some(b)] if a != b => None,
        [a, b] => Some(a.or(b)),
    };
    (0..first.len().max(second.len())).map(step).collect()
}

/// A load or a store.
struct Access<'a> {
    step: &'a Step<'a>,
    /// Its position among all steps.
    at: usize,
    target: Target,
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
        target.path = self.path(reference);
        target
    }

    fn path(&self, reference: Value) -> Option<Path> {
        let definition = self.definitions[reference.0]?;
        let outer = || self.path(definition.operands[0]);
        let (mut path, position) = match definition.op {
            Op::Variable(_) => return Some(Vec::new()),
            Op::PartOf(position) => (outer()?, Some(position as u64)),
            Op::Offset => {
                let (mut path, count) =
                    (outer()?, self.constant(definition.operands[1]).and_then(Constant::integer));
                let position =
                    path.pop()?.zip(count).map(|(first, count)| first.wrapping_add(count as u64));
                (path, position)
            }
            _ => return None,
        };
        path.push(position);
        Some(path)
    }

    /// The parts of a value at the path `own` that overlap the place `wanted`. Each comes with the path of the overlap.
    fn pieces(&self, value: Value, own: Path, wanted: &Path) -> Vec<(Value, Path)> {
        let Some(shared) = overlap(&own, wanted) else { return Vec::new() };
        let within = |part, position| self.pieces(part, [&own[..], &[position]].concat(), wanted);
        match self.definitions[value.0].map(|definition| (&definition.op, &definition.operands)) {
            Some((Op::Aggregate(_), parts)) => {
                parts.iter().zip(0..).flat_map(|(&part, at)| within(part, Some(at))).collect()
            }
            Some((Op::Repeat(_), item)) => within(item[0], None),
            _ => vec![(value, shared)],
        }
    }

    /// The stores to its variables that a load may see, each with the parts of its value that the load may get.
    fn seen<'a>(
        &self,
        load: &Access,
        stores: &[&'a Access<'a>],
    ) -> Vec<(&'a Access<'a>, Vec<Value>)> {
        // For each fixed place, the last store that always runs before the load.
        let certain: HashMap<&[_], _> = (stores.iter())
            .filter(|store| (store.at..store.step.block_end).contains(&load.at))
            .filter_map(|store| Some((&store.target.fixed_path()?[..], store)))
            .collect();
        let visible = |&store: &&'a Access<'a>| {
            let shares_loop =
                load.step.loops > 0 && load.step.outermost_loop == store.step.outermost_loop;
            if store.at > load.at && !shares_loop {
                return None;
            }
            let value = store.step.instruction.operands[1];
            let (Some(own), Some(wanted)) = (&store.target.path, &load.target.path) else {
                return Some((store, vec![value]));
            };
            let comes_between = |other: &Access| {
                if store.at < load.at {
                    store.at < other.at
                } else {
                    other.step.loops == load.step.loops
                }
            };
            let is_overwritten = |path: &Path| {
                (0..=path.len())
                    .filter_map(|len| certain.get(&path[..len]))
                    .any(|other| comes_between(other))
            };
            let pieces = self.pieces(value, own.clone(), wanted).into_iter();
            let pieces: Vec<_> =
                pieces.filter(|(_, path)| !is_overwritten(path)).map(|(piece, _)| piece).collect();
            (!pieces.is_empty()).then_some((store, pieces))
        };
        stores.iter().filter_map(visible).collect()
    }

    fn link_load(&mut self, load: &Access, stores: &[&Access]) {
        let result = load.step.instruction.results[0];
        // An index that varies chooses among all the numbers that it may reach. The parts of an aggregate stay apart.
        let has_all =
            load.target.fixed_path().is_none() && self.function.type_of(result).is_number();
        let (mut from, mut after, mut recalled) = (Vec::new(), Vec::new(), Vec::new());
        for (store, mut pieces) in self.seen(load, stores) {
            let Instruction { operands, results, .. } = store.step.instruction;
            after.push(results[0]);
            if pieces == [operands[1]] {
                pieces = vec![results[0]];
            } else if has_all {
                pieces.extend(
                    self.nodes[results[0].0].from.iter().filter(|&&one| one != operands[1]),
                );
            }
            if has_all {
                from.append(&mut pieces);
            } else {
                let varies = store.target.fixed_path().is_none();
                recalled.extend(pieces.into_iter().map(|piece| (piece, varies)));
            }
        }
        let node = &mut self.nodes[result.0];
        if !after.is_empty() {
            node.from.append(&mut from);
            node.after.append(&mut after);
            node.origin = Origin::Recalled(recalled);
        }
    }

    pub(super) fn link_memory(&mut self) {
        let steps = std::mem::take(&mut self.steps);
        let accesses: Vec<_> = (steps.iter().enumerate())
            .filter(|(_, step)| matches!(step.instruction.op, Op::Load | Op::Store | Op::Atomic(_)))
            .map(|(at, step)| Access {
                step,
                at,
                target: self.target(step.instruction.operands[0]),
            })
            .collect();
        let mut stores = BTreeMap::<Value, Vec<&Access>>::new();
        for access in &accesses {
            let node = &mut self.nodes[access.step.instruction.results[0].0];
            node.duty = access.target.is_shared.then_some(Duty::Effect);
            if access.step.instruction.op == Op::Store {
                // The conditions that a store runs under choose between its value and an older one.
                node.from.append(&mut node.after);
                for &variable in &access.target.variables {
                    stores.entry(variable).or_default().push(access);
                }
            }
        }
        for load in accesses.iter().filter(|access| access.step.instruction.op == Op::Load) {
            let own = load.target.variables.iter().filter_map(|variable| stores.get(variable));
            self.link_load(load, &own.flatten().copied().collect::<Vec<_>>());
        }
        self.steps = steps;
    }
}
