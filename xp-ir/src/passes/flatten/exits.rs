//! Where a thread may be after some code: still running, or on its way out of a loop, a scope or a call.

use std::rc::Rc;

use super::nodes::{Id, Kind, Nodes};
use super::numbers::Number;
use crate::Type;

/// One run of a loop, a scope or a call.
pub(super) type Target = usize;

/// A tree of branches, whose leaves say where a thread is that has taken those sides.
#[derive(Clone)]
pub(super) enum Exits {
    Running,
    /// It skips all code up to the end of the target.
    To(Target),
    /// No thread gets here, since it has failed.
    Never,
    Split(Rc<Split>),
}

pub(super) struct Split {
    branch: Id,
    sides: [Exits; 2],
    /// If the branch skips code for the threads that are leaving: the tree that tells them from the others.
    before: Option<Exits>,
}

/// Picks some leaves.
pub(super) type Wanted<'a> = &'a dyn Fn(&Exits) -> bool;

impl Exits {
    pub(super) fn split(branch: Id, sides: [Self; 2], before: Option<Self>) -> Self {
        match &sides {
            [Self::Running | Self::Never, Self::Running] | [Self::Running, Self::Never] => {
                Self::Running
            }
            [Self::Never, Self::Never] => Self::Never,
            [Self::To(first), Self::To(second)] if first == second => Self::To(*first),
            _ => Self::Split(Split { branch, sides, before }.into()),
        }
    }

    pub(super) fn is_running(&self) -> bool {
        matches!(self, Self::Running)
    }

    pub(super) fn is_leaving(&self) -> bool {
        matches!(self, Self::To(_))
    }

    /// Whether some leaf is wanted.
    pub(super) fn has(&self, wanted: Wanted) -> bool {
        match self {
            Self::Split(split) => split.sides.iter().any(|side| side.has(wanted)),
            leaf => wanted(leaf),
        }
    }

    /// The targets of the leaves, each once.
    pub(super) fn targets(&self) -> Vec<Target> {
        let mut found = match self {
            Self::Split(split) => split.sides.iter().flat_map(Self::targets).collect(),
            Self::To(target) => vec![*target],
            _ => Vec::new(),
        };
        found.sort_unstable();
        found.dedup();
        found
    }

    /// The same tree, with `new` in the place of the wanted leaves.
    pub(super) fn replaced(&self, wanted: Wanted, new: &Self) -> Self {
        match self {
            Self::Split(split) => {
                let sides = split.sides.each_ref().map(|side| side.replaced(wanted, new));
                Self::split(split.branch, sides, split.before.clone())
            }
            leaf => if wanted(leaf) { new } else { leaf }.clone(),
        }
    }

    /// The tree at the end of a target, where those that were leaving it run again.
    pub(super) fn arrived_at(&self, target: Target) -> Self {
        self.replaced(&|leaf| matches!(leaf, Self::To(own) if *own == target), &Self::Running)
    }
}

impl Nodes {
    /// A `Bool` that holds for the threads at the wanted leaves.
    pub(super) fn is_at(&mut self, exits: &Exits, wanted: Wanted) -> Id {
        match exits {
            Exits::Split(split) => {
                let sides = split.sides.each_ref().map(|side| self.is_at(side, wanted));
                self.choice(split.branch, sides)
            }
            Exits::Never => self.undefined(Type::Bool),
            leaf => self.constant(wanted(leaf).into()),
        }
    }

    /// The number of a [restricted](Self::restricted) node, or of the one node that it is at all wanted leaves.
    pub(super) fn number_at(&self, id: Id, exits: &Exits, wanted: Wanted) -> Number {
        if let (Exits::Split(split), Kind::Choice(branch, nodes)) = (exits, &self[id].kind)
            && *branch == split.branch
        {
            let sides = split.sides.iter().zip(nodes).filter(|(side, _)| side.has(wanted));
            let numbers: Vec<_> =
                sides.map(|(side, &id)| self.number_at(id, side, wanted)).collect();
            if numbers.first() == numbers.last() && !numbers.is_empty() {
                return numbers[0];
            }
        }
        self[id].number
    }

    /// What a node is for the threads at the wanted leaves. It no longer needs what only other threads have put into it.
    pub(super) fn restricted(&mut self, id: Id, exits: &Exits, wanted: Wanted) -> Id {
        self.restriction(id, exits, wanted).0
    }

    /// The [restricted](Self::restricted) node, and whether it has a value for wanted threads for which `id` has none.
    pub(super) fn restriction(&mut self, id: Id, exits: &Exits, wanted: Wanted) -> (Id, bool) {
        if !exits.has(wanted) {
            return (self.undefined(self[id].ty.clone()), false);
        }
        let Exits::Split(split) = exits else { return (id, false) };
        let nodes = match (&self[id].kind, &split.before) {
            (Kind::Choice(branch, nodes), _) if *branch == split.branch => *nodes,
            _ if id == self.branches[split.branch].condition => {
                [true, false].map(|side| self.constant(side.into()))
            }
            // The code that is skipped has left the node alone, so an earlier branch may have chosen it.
            (Kind::Choice(..), Some(before)) => {
                return match split.sides.each_ref().map(|side| side.has(wanted)) {
                    [false, true] => self.restriction(id, before, &Exits::is_running),
                    [true, false] => self.restriction(id, &split.sides[0], wanted),
                    _ => (id, false),
                };
            }
            _ => return (id, false),
        };
        let found = [0, 1].map(|side| self.restriction(nodes[side], &split.sides[side], wanted));
        let choice = self.choice(split.branch, found.map(|(id, _)| id));
        let is_filled = |side: usize| {
            let takes_other = choice == found[1 - side].0 && !self.is_undefined(choice);
            found[side].1
                || (takes_other
                    && self.is_undefined(found[side].0)
                    && split.sides[side].has(wanted))
        };
        (choice, is_filled(0) || is_filled(1))
    }
}
