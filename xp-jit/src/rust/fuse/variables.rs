//! Follows the variables through a function's steps, to find which earlier steps each one needs.
//!
//! A step needs the last one that may have written a variable which it names, or which one of those
//! may point to. Only mutable references are followed: while a shared one lives, nothing changes
//! behind it.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::graph::{Axes, Id};
use super::marks::{self, LENT, MEASURED, Mark, PART, WHOLE, WRITTEN};
use super::template::Holds;
use crate::rust::program::unique;

/// A position among the variables.
pub(super) type Var = usize;

/// Stands for the elements of all whole arrays that may be written.
pub(super) const ARRAYS: Var = 0;

#[derive(Default)]
pub(super) struct Variable {
    /// In C++.
    pub name: String,
    /// The last step that may have written it.
    pub writer: Option<Id>,
    pub holds: Holds,
    /// What it may be able to write.
    pub targets: BTreeSet<Var>,
    /// If it is a tuple that has not been changed: the variables that it was made of.
    pub parts: Vec<Var>,
    pub axes: Option<Axes>,
}

/// The names of one function.
#[derive(Default)]
pub(super) struct Scope {
    pub known: HashMap<String, Var>,
    /// Of those whose types are known.
    pub holds: HashMap<&'static str, Holds>,
}

/// What a piece of code does.
#[derive(Default)]
pub(super) struct Uses {
    /// With the variables' names in place of the marks.
    pub text: String,
    pub read: BTreeSet<Var>,
    /// Of those that it does not declare itself.
    pub written: BTreeSet<Var>,
    pub declared: Vec<Var>,
    /// What a reference that it makes may be able to write.
    pub lent: BTreeSet<Var>,
}

pub(super) struct Variables {
    all: Vec<Variable>,
    names: HashSet<String>,
}

impl std::ops::Index<Var> for Variables {
    type Output = Variable;

    fn index(&self, var: Var) -> &Variable {
        &self.all[var]
    }
}

impl std::ops::IndexMut<Var> for Variables {
    fn index_mut(&mut self, var: Var) -> &mut Variable {
        &mut self.all[var]
    }
}

impl Variables {
    pub(super) fn new() -> Self {
        Self { all: vec![Variable::default()], names: HashSet::new() }
    }

    /// A new variable, which the name stands for from now on.
    pub(super) fn declare(&mut self, scope: &mut Scope, name: &str) -> Var {
        let own = unique(name, |name| self.names.insert(name.into()));
        self.all.push(Variable {
            name: own,
            holds: scope.holds.get(name).copied().unwrap_or_default(),
            ..Variable::default()
        });
        scope.known.insert(name.into(), self.all.len() - 1);
        self.all.len() - 1
    }

    /// The variable that a mark comes down to, and the positions within it that are left.
    pub(super) fn resolve(&self, scope: &Scope, mark: Mark) -> Option<(Var, Vec<usize>)> {
        let (mut var, mut left) = (*scope.known.get(mark.name)?, Vec::new());
        for position in mark.positions() {
            match self[var].parts.get(position).filter(|_| left.is_empty()) {
                Some(&part) => var = part,
                None => left.push(position),
            }
        }
        Some((var, left))
    }

    /// All that can be written through a variable.
    fn reach(&self, var: Var) -> BTreeSet<Var> {
        let (mut found, mut next) = (BTreeSet::new(), vec![var]);
        while let Some(var) = next.pop() {
            next.extend(self[var].targets.iter().filter(|&&target| found.insert(target)));
        }
        found
    }

    /// Names that are not known yet are taken to be declared by the code.
    pub(super) fn scan(&mut self, scope: &mut Scope, code: &str) -> Uses {
        let mut uses = Uses::default();
        // These come first, since in a loop a later write shows in an earlier read.
        for mark in marks::all(code).filter(|mark| [WRITTEN, LENT].contains(&mark.kind)) {
            let Some(&var) = scope.known.get(mark.name) else { continue };
            self[var].parts.clear();
            self[var].axes = None;
            let mut changed = self.reach(var);
            changed.insert(var);
            uses.lent.extend(changed.iter().filter(|_| mark.kind == LENT));
            uses.written.extend(changed);
        }
        let mut measured = None;
        for (text, mark) in marks::split(code) {
            uses.text += text;
            let Some(mark) = mark else { break };
            if mark.kind == MEASURED {
                measured = Some(mark.name);
            } else if [WHOLE, PART].contains(&mark.kind) {
                let (var, positions) = self.resolve(scope, mark).unwrap_or_else(|| {
                    uses.declared.push(self.declare(scope, mark.name));
                    (self.all.len() - 1, Vec::new())
                });
                let part = |whole, position| format!("rs::own({whole})._{position}");
                uses.text += &positions.iter().fold(self[var].name.clone(), part);
                uses.read.insert(var);
                let reach = self.reach(var);
                if measured.take() == Some(mark.name) {
                    uses.read.extend(reach.iter().filter(|&&target| target != ARRAYS));
                    continue;
                }
                uses.read.extend(&reach);
                let only_reads = mark.kind == PART && self[var].holds == Holds::Reference;
                // Other threads write those arrays, so a read of one cannot be repeated either.
                if !only_reads || reach.contains(&ARRAYS) {
                    uses.written.extend(&reach);
                    uses.lent.extend(reach);
                }
            }
        }
        uses
    }

    /// The code of `uses` has become a node.
    pub(super) fn record(&mut self, uses: &Uses, node: Id) {
        for &var in uses.written.iter().chain(&uses.declared) {
            self[var].writer = Some(node);
            if self[var].holds != Holds::Values {
                self[var].targets.extend(uses.lent.iter().filter(|&&target| target != var));
            }
        }
    }

    /// The nodes that the code of `uses` needs.
    pub(super) fn inputs(&self, uses: &Uses) -> Vec<Id> {
        uses.read.union(&uses.written).filter_map(|&var| self[var].writer).collect()
    }
}
