//! Which nodes are equal. Nodes that are computed in the same way from the same nodes have the same number, whatever
//! their regions. So a value from a branch or a loop that needs nothing from it can be computed again after it.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::nodes::{Id, Item, Nodes};
use crate::Op;

/// How many choices may be rebuilt. A step that may fail is repeated in each side that needs it, so a row of choices with
/// such steps can double the code with each.
const MOST_REBUILT: usize = 1 << 16;

/// What equal nodes have in common.
pub(super) type Number = usize;

/// How the nodes of one number are computed.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Recipe {
    Op(Op, Vec<Number>),
    Choice(Number, [Number; 2]),
    /// The number has a single node.
    Unique,
}

#[derive(Default)]
pub(super) struct Numbers {
    by_recipe: FxHashMap<Recipe, Number>,
    /// For each number, its recipe and the node that was last made of it.
    recipes: Vec<(Recipe, Id)>,
    rebuilt_choices: usize,
}

impl Numbers {
    /// Whether the rebuilding has been given up, so that some nodes are wrong.
    pub(super) fn is_exhausted(&self) -> bool {
        self.rebuilt_choices > MOST_REBUILT
    }

    /// The node that was last made of a recipe.
    pub(super) fn node_of(&self, recipe: &Recipe) -> Option<Id> {
        self.by_recipe.get(recipe).map(|&number| self.recipes[number].1)
    }
}

impl Nodes {
    /// Gives the number of the node that is added next.
    pub(super) fn number_next_node(&mut self, recipe: Recipe) -> Number {
        let (id, next) = (self.len(), self.numbers.recipes.len());
        let number = if recipe == Recipe::Unique {
            next
        } else {
            *self.numbers.by_recipe.entry(recipe.clone()).or_insert(next)
        };
        if number == next {
            self.numbers.recipes.push((recipe, id));
        } else if self.visible_node(number).is_none() {
            self.numbers.recipes[number].1 = id;
        }
        number
    }

    fn visible_node(&self, number: Number) -> Option<Id> {
        Some(self.numbers.recipes[number].1).filter(|&id| self.is_visible(id))
    }

    /// As [`choice`](Self::choice), for a branch that has just been appended. A value that both sides compute in the
    /// same way is computed once more after the branch, so that it does not depend on the condition. `first` is the
    /// number of the first node, as far as the threads go that take the first side.
    pub(super) fn merge(&mut self, branch: Id, nodes: [Id; 2], first: Number) -> Id {
        let second = self[nodes[1]].number;
        let number = self.where_defined(first);
        let is_always_run = first == number && second == number;
        if number == self.where_defined(second) && self.can_rebuild(number, is_always_run) {
            return self.rebuild(number);
        }
        self.choice(branch, nodes)
    }

    /// A node in the current region that has the number of one in a loop, if that needs nothing from the loop.
    pub(super) fn invariant(&mut self, inner: Number) -> Option<Id> {
        let number = self.where_defined(inner);
        self.can_rebuild(number, number == inner).then(|| self.rebuild(number))
    }

    /// As [`invariant`](Self::invariant), before a loop that may never compute the node.
    pub(super) fn foreseen(&mut self, inner: Id) -> Option<Id> {
        let number = self.where_defined(self[inner].number);
        (!self.is_undefined(inner) && self.can_rebuild(number, false)).then(|| self.rebuild(number))
    }

    /// The number, and then those that are found by looking through choices of which one side has no value.
    fn through_undefined(&self, number: Number) -> impl Iterator<Item = Number> {
        std::iter::successors(Some(number), |&number| {
            let Recipe::Choice(_, sides) = self.numbers.recipes[number].0 else { return None };
            let is_undefined = |&side: &Number| self.is_undefined(self.numbers.recipes[side].1);
            sides.iter().position(is_undefined).map(|side| sides[1 - side])
        })
    }

    fn where_defined(&self, number: Number) -> Number {
        self.through_undefined(number).last().expect("there is a first")
    }

    /// Whether `id` is equal to `other` wherever `other` has a value.
    pub(super) fn can_stand_for(&self, id: Id, other: Id) -> bool {
        self.is_undefined(other)
            || self.through_undefined(self[other].number).any(|number| number == self[id].number)
    }

    /// The numbers without a visible node that `number` needs, itself included. Each is greater than those that it needs.
    /// Without `enters_sides`, only those count that are needed whichever sides the choices take.
    fn missing(&self, number: Number, enters_sides: bool) -> BTreeSet<Number> {
        let (mut found, mut next) = (BTreeSet::new(), vec![number]);
        while let Some(number) = next.pop() {
            if self.visible_node(number).is_some() || !found.insert(number) {
                continue;
            }
            match &self.numbers.recipes[number].0 {
                Recipe::Op(_, operands) => next.extend(operands),
                Recipe::Choice(condition, sides) => {
                    next.push(*condition);
                    next.extend(sides.iter().filter(|_| enters_sides));
                }
                Recipe::Unique => {}
            }
        }
        found
    }

    /// Unless the program has computed the value anyway, it must be one that can neither fail nor read memory.
    fn can_rebuild(&self, number: Number, is_always_run: bool) -> bool {
        let recipes = &self.numbers.recipes;
        self.missing(number, true).into_iter().all(|number| match &recipes[number].0 {
            Recipe::Unique => false,
            Recipe::Choice(..) => true,
            Recipe::Op(op, operands) => {
                let may_fail = |&first: &Number| op.may_fail(&self[recipes[first].1].ty);
                is_always_run || !(*op == Op::Load || operands.first().is_some_and(may_fail))
            }
        })
    }

    fn rebuild(&mut self, number: Number) -> Id {
        // A formula can be long, so its steps are taken in order and not by recursion.
        let mut made = FxHashMap::default();
        for step in self.missing(number, false) {
            let id = self.visible_node(step).unwrap_or_else(|| self.rebuild_step(step, &made));
            made.insert(step, id);
        }
        self.made_or_visible(number, &made)
    }

    fn made_or_visible(&self, number: Number, made: &FxHashMap<Number, Id>) -> Id {
        made.get(&number)
            .copied()
            .or_else(|| self.visible_node(number))
            .expect("it has been rebuilt")
    }

    /// Rebuilds a number whose operands, or whose condition, are there.
    fn rebuild_step(&mut self, number: Number, made: &FxHashMap<Number, Id>) -> Id {
        let (recipe, model) = self.numbers.recipes[number].clone();
        let (name, position) = (self[model].name.clone(), self[model].position.clone());
        let id = match recipe {
            Recipe::Op(op, operands) => {
                let operands: Vec<_> = operands
                    .into_iter()
                    .map(|operand| self.made_or_visible(operand, made))
                    .collect();
                self.position = position;
                self.op(op, &operands)
            }
            Recipe::Choice(..) if self.numbers.is_exhausted() => {
                self.undefined(self[model].ty.clone())
            }
            Recipe::Choice(condition, sides) => {
                self.numbers.rebuilt_choices += 1;
                self.rebuild_before(sides);
                let branch = self.new_branch(self.made_or_visible(condition, made));
                let nodes = [0, 1].map(|side| {
                    self.enter(self.branches[branch].sides[side]);
                    let id = self.rebuild(sides[side]);
                    self.leave();
                    id
                });
                self.append(Item::Branch(branch));
                self.choice(branch, nodes)
            }
            Recipe::Unique => unreachable!("`can_rebuild` has refused it"),
        };
        self.name(id, &name);
        id
    }

    /// Rebuilds what both sides of a choice need. Otherwise the code would double with each choice in a row.
    fn rebuild_before(&mut self, sides: [Number; 2]) {
        let [possible, certain] = [true, false].map(|enters_sides| {
            let [first, second] = sides.map(|side| self.missing(side, enters_sides));
            &first & &second
        });
        for number in possible {
            if certain.contains(&number) || self.can_rebuild(number, false) {
                self.rebuild(number);
            }
        }
    }
}
