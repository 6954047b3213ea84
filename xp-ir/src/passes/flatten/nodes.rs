//! The nodes that stand for a flat function's values while it is being made.
//!
//! Each node lies in a region: the function's body, a side of a branch, or a round of a loop.

use std::collections::HashSet;
use std::sync::Arc;

use super::numbers::{Number, Numbers, Recipe};
use crate::{Constant, Data, Op, Position, Type, typing};

/// The position of a node, a region or a branch in its list.
pub(super) type Id = usize;

pub(super) struct Node {
    pub kind: Kind,
    pub ty: Type,
    pub name: Option<Arc<str>>,
    pub position: Position,
    pub number: Number,
    /// What the references in the value may point to.
    pub memory: Memory,
    region: Id,
}

#[derive(Clone)]
pub(super) enum Kind {
    Op(Op, Vec<Id>),
    /// A parameter of a region, or a result of a loop.
    Handed,
    /// The first node if the branch's condition holds, and otherwise the second.
    Choice(Id, [Id; 2]),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Memory {
    /// Loads from it can be repeated and shared.
    Unchanging,
    /// A variable that stays in memory.
    Local,
    /// Any memory, even a whole array that the function writes.
    Any,
}

#[derive(Default)]
pub(super) struct Region {
    pub params: Vec<Id>,
    pub items: Vec<Item>,
    is_open: bool,
    /// The region that has taken over its items.
    heir: Option<Id>,
}

pub(super) enum Item {
    Node(Id),
    Branch(Id),
    Loop {
        round: Id,
        starts: Vec<Id>,
        yields: Vec<Id>,
        results: Vec<Id>,
        position: Position,
    },
    /// A reduction, with the region and the result of its closure.
    Reduction {
        node: Id,
        closure: Id,
        result: Id,
    },
}

pub(super) struct Branch {
    pub condition: Id,
    pub sides: [Id; 2],
    pub choices: Vec<Id>,
    pub position: Position,
    parent: Id,
}

pub(super) struct Nodes {
    pub all: Vec<Node>,
    /// The first is the function's body.
    pub regions: Vec<Region>,
    pub branches: Vec<Branch>,
    /// They come before all else in the body.
    pub constants: Vec<Id>,
    /// Where new nodes come from.
    pub position: Position,
    /// How many operations the open regions hold, with the regions within them.
    pub size: usize,
    /// The open regions, from the body inwards.
    open: Vec<Id>,
    /// The regions that hold the rounds of a loop while it is being unrolled. If that succeeds, they are dissolved.
    pub trials: HashSet<Id>,
    pub numbers: Numbers,
}

impl std::ops::Index<Id> for Nodes {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.all[id]
    }
}

impl Nodes {
    pub(super) fn new(position: Position) -> Self {
        Self {
            all: Vec::new(),
            regions: vec![Region { is_open: true, ..Region::default() }],
            branches: Vec::new(),
            constants: Vec::new(),
            position,
            size: 0,
            open: vec![0],
            trials: HashSet::new(),
            numbers: Numbers::default(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.all.len()
    }

    /// How many regions are open within the body.
    pub(super) fn depth(&self) -> usize {
        self.open.len() - 1
    }

    pub(super) fn is_outermost(&self) -> bool {
        self.depth() == 0
    }

    /// Whether the code will stand outside branches and loops, once the loops around it are unrolled.
    pub(super) fn is_outermost_if_unrolled(&self) -> bool {
        self.open[1..].iter().all(|region| self.trials.contains(region))
    }

    fn current(&self) -> Id {
        self.open[self.depth()]
    }

    fn region_of(&self, id: Id) -> Id {
        let heirs =
            std::iter::successors(Some(self[id].region), |&region| self.regions[region].heir);
        heirs.last().expect("there is a first")
    }

    pub(super) fn is_visible(&self, id: Id) -> bool {
        self.regions[self.region_of(id)].is_open
    }

    pub(super) fn new_region(&mut self) -> Id {
        self.regions.push(Region::default());
        self.regions.len() - 1
    }

    pub(super) fn enter(&mut self, region: Id) {
        self.regions[region].is_open = true;
        self.open.push(region);
    }

    /// Closes regions until so many are open within the body.
    pub(super) fn leave_to(&mut self, depth: usize) {
        self.open.drain(depth + 1..).for_each(|region| self.regions[region].is_open = false);
    }

    pub(super) fn leave(&mut self) {
        self.leave_to(self.depth() - 1);
    }

    /// Moves the items of a closed region to the end of the current one.
    pub(super) fn splice(&mut self, region: Id) {
        let (current, mut items) =
            (self.current(), std::mem::take(&mut self.regions[region].items));
        self.regions[region].heir = Some(current);
        self.regions[current].items.append(&mut items);
    }

    pub(super) fn append(&mut self, item: Item) {
        let current = self.current();
        self.regions[current].items.push(item);
    }

    /// Makes a node, without giving it a place among its region's items.
    fn add(&mut self, kind: Kind, ty: Type, memory: Memory, recipe: Recipe, region: Id) -> Id {
        let (id, number) = (self.len(), self.number_next_node(recipe));
        self.all.push(Node {
            kind,
            ty,
            name: None,
            position: self.position.clone(),
            number,
            memory,
            region,
        });
        id
    }

    /// A node that the current region is handed, or that a loop in it gives.
    pub(super) fn handed(&mut self, ty: Type, memory: Memory) -> Id {
        self.add(Kind::Handed, ty, memory, Recipe::Unique, self.current())
    }

    /// A parameter of the current region.
    pub(super) fn param(&mut self, ty: Type, is_writable: bool) -> Id {
        let (id, current) = (
            self.handed(ty, if is_writable { Memory::Any } else { Memory::Unchanging }),
            self.current(),
        );
        self.regions[current].params.push(id);
        id
    }

    /// The node of a reduction with a closure, which is equal to no other.
    pub(super) fn reduction(&mut self, op: Op, operands: Vec<Id>) -> Id {
        let ty = self[operands[0]].ty.clone();
        self.add(Kind::Op(op, operands), ty, Memory::Unchanging, Recipe::Unique, self.current())
    }

    /// Gives a node the user's name, unless it has one or is a constant.
    pub(super) fn name(&mut self, id: Id, name: &Option<Arc<str>>) {
        if self[id].name.is_none() && self.constant_of(id).is_none() {
            self.all[id].name.clone_from(name);
        }
    }

    pub(super) fn constant(&mut self, constant: Constant) -> Id {
        self.op(Op::Constant(constant), &[])
    }

    pub(super) fn undefined(&mut self, ty: Type) -> Id {
        self.constant(Constant::undefined(ty))
    }

    pub(super) fn constant_of(&self, id: Id) -> Option<&Constant> {
        if let Kind::Op(Op::Constant(constant), _) = &self[id].kind { Some(constant) } else { None }
    }

    pub(super) fn integer(&self, id: Id) -> Option<i128> {
        self.constant_of(id)?.integer()
    }

    pub(super) fn is_undefined(&self, id: Id) -> bool {
        self.constant_of(id).is_some_and(|constant| *constant.data() == Data::Undefined)
    }

    /// The node of an operation in the current region, or an equal node that is there already.
    pub(super) fn op(&mut self, op: Op, operands: &[Id]) -> Id {
        self.op_in(self.current(), op, operands)
    }

    /// As [`op`](Self::op), but in the outermost region that has all operands.
    pub(super) fn hoisted(&mut self, op: Op, operands: &[Id]) -> Id {
        let has_one = |&region: &Id| operands.iter().any(|&id| self.region_of(id) == region);
        self.op_in(self.open.iter().copied().rfind(has_one).unwrap_or(0), op, operands)
    }

    fn op_in(&mut self, region: Id, op: Op, operands: &[Id]) -> Id {
        if let Some(folded) = self.fold(&op, operands) {
            return folded;
        }
        let memory = operands.iter().map(|&id| self[id].memory).max().unwrap_or(Memory::Unchanging);
        let repeats = op.is_computed()
            || op.looks_along_axes()
            || (op == Op::Load && memory == Memory::Unchanging);
        let numbers = operands.iter().map(|&id| self[id].number).collect();
        let recipe = if repeats { Recipe::Op(op.clone(), numbers) } else { Recipe::Unique };
        if let Some(known) = self.numbers.node_of(&recipe).filter(|&id| self.is_visible(id)) {
            return known;
        }
        let types: Vec<_> = operands.iter().map(|&id| &self[id].ty).collect();
        let ty = typing::result(&op, &types).expect("the function has been verified");
        let memory = match (&op, &ty) {
            (Op::Variable(_), _) => Memory::Local,
            (_, Type::View { item, mutable, .. })
                if *mutable || matches!(**item, Type::Atomic(_)) =>
            {
                Memory::Any
            }
            _ if ty.has_references() => memory,
            _ => Memory::Unchanging,
        };
        let is_constant = matches!(op, Op::Constant(_));
        let id = self.add(
            Kind::Op(op, operands.into()),
            ty,
            memory,
            recipe,
            if is_constant { 0 } else { region },
        );
        if is_constant {
            self.constants.push(id);
        } else {
            self.regions[region].items.push(Item::Node(id));
            self.size += 1;
        }
        id
    }

    /// A branch for the current region. The caller [appends](Self::append) it once its sides are filled.
    pub(super) fn new_branch(&mut self, condition: Id) -> Id {
        let (sides, parent) = ([self.new_region(), self.new_region()], self.current());
        self.branches.push(Branch {
            condition,
            sides,
            choices: Vec::new(),
            position: self.position.clone(),
            parent,
        });
        self.branches.len() - 1
    }

    /// A branch with nothing in it, at the end of the current region.
    pub(super) fn empty_branch(&mut self, condition: Id) -> Id {
        let branch = self.new_branch(condition);
        self.append(Item::Branch(branch));
        branch
    }

    /// The node that is the first of `nodes` after the branch's first side, and the second after its second.
    pub(super) fn choice(&mut self, branch: Id, nodes: [Id; 2]) -> Id {
        let Branch { condition, sides, parent, .. } = self.branches[branch];
        for (side, id) in nodes.into_iter().enumerate() {
            let other = nodes[1 - side];
            let is_only_one = self[id].number == self[other].number || self.is_undefined(other);
            if is_only_one && self.region_of(id) != sides[side] {
                return id;
            }
        }
        let [first, second] = nodes.map(|id| &self[id]);
        if first.ty == Type::Bool && nodes.map(|id| self.integer(id)) == [Some(1), Some(0)] {
            return condition;
        }
        let recipe = Recipe::Choice(self[condition].number, [first.number, second.number]);
        let (ty, memory) = (first.ty.clone(), first.memory.max(second.memory));
        let known = self.numbers.node_of(&recipe);
        if let Some(known) =
            known.filter(|&known| matches!(self[known].kind, Kind::Choice(own, _) if own == branch))
        {
            return known;
        }
        let id = self.add(Kind::Choice(branch, nodes), ty, memory, recipe, parent);
        self.branches[branch].choices.push(id);
        self.size += 1;
        id
    }
}
