//! Goes through the rounds of a loop from the last to the first, for which it needs the state that each was entered with.
//!
//! A thread has a stack of a fixed size for such states. The states of a short loop all fit. For a longer one it keeps some,
//! and computes those in between again from the nearest. So no loop needs a bound, and none needs memory beyond the stack.
//!
//! | rounds | each is run again on the way, at most |
//! |---|---|
//! | up to 33 | once |
//! | up to 529 | twice |
//! | more | on average, about half a time more for each doubling |

use super::Pass;
use super::forward::Skipped;
use super::loops::Rounds;
use super::terms::{Guard, Term};
use crate::Binary::{Add, Div, Eq, Le, Lt, Mul, Ne, Sub};
use crate::error::bail;
use crate::{Message, Op, Result, Type, Value};

/// The states on the stack. Each after the first at least halves the rounds that are left, so they serve for 2^32 rounds.
const SLOTS: usize = 33;

/// The checkpoints, of which the last is nearest to the round that is wanted.
struct Stack {
    /// An array for each value of the state, and then one for the number of the round.
    arrays: Vec<Value>,
    /// The variable that has the position of the last checkpoint.
    top: Value,
}

impl Pass<'_> {
    /// `count` is the number of the rounds. Leaves the terms of the loop's start values in `rounds`.
    pub(super) fn back_by_checkpoints(&mut self, rounds: &mut Rounds, count: Value) -> Result<()> {
        let (round, position) = (rounds.round, &rounds.instruction.position);
        let mut start = self.handed(&rounds.instruction.operands, &round.params);
        if start.iter().any(|&value| self.ty(value).has_references()) {
            bail!(
                "the loop at {position} hands a reference from round to round, which its gradient cannot keep; hand on \
                 an index"
            );
        }
        let is_too_long = self.number_with(Le, (1u64 << (SLOTS - 1)) as f64, count);
        self.when(is_too_long, |this| {
            let message =
                Message::plain("this loop has 2^32 rounds or more, too many for its gradient");
            this.emit(Op::Fail(message), &[]);
            Ok(())
        })?;
        let zero = self.builder.constant(0u64);
        start.push(zero);
        let stack = self.new_stack(&start);

        let mut cotangents = Vec::new();
        for (&at, &term) in &rounds.varying {
            let value = self.value_or_zero(term, self.old.type_of(round.params[at]));
            cotangents.push((at, self.variable(value)));
        }
        let (left, domain) = (self.variable(count), rounds.domain);
        let held = |this: &mut Self, variable| Term {
            value: this.load(variable),
            domain,
            guard: Guard::Nonzero,
        };
        self.repeat_while(
            |this| {
                let left = this.load(left);
                this.binary(Ne, left, zero)
            },
            |this| {
                let wanted = this.change(left, Sub);
                let state = this.state_of(rounds, &stack, wanted)?;
                this.change(stack.top, Sub);
                this.bind(&round.params, &state);
                let seeds =
                    cotangents.iter().map(|&(at, own)| ((rounds.next(at), 0), held(this, own)));
                let seeds = seeds.collect();
                let found = this.through(round, seeds)?;
                let mut found = this.collect(rounds, found);
                for &(at, variable) in &cotangents {
                    let value =
                        this.value_or_zero(found.remove(&at), this.old.type_of(round.params[at]));
                    this.store(variable, value);
                }
                Ok(())
            },
        )?;
        for (at, variable) in cotangents {
            rounds.varying.insert(at, Some(held(self, variable)));
        }
        Ok(())
    }

    /// Computes the state that the round with the number `wanted` is entered with, and leaves it on top of the stack.
    fn state_of(&mut self, rounds: &Rounds, stack: &Stack, wanted: Value) -> Result<Vec<Value>> {
        let nearest: Vec<_> =
            self.top_slots(stack).into_iter().map(|slot| self.load(slot)).collect();
        let variables: Vec<_> = nearest.iter().map(|&value| self.variable(value)).collect();
        let (&number, state) = variables.split_last().expect("the number of the round is there");
        // The number of the round whose state is kept next.
        let goal = self.variable(nearest[state.len()]);
        let loaded = |this: &mut Self, all: &[Value]| {
            all.iter().map(|&one| this.load(one)).collect::<Vec<_>>()
        };
        let is_at_goal = |this: &mut Self| {
            let (number, goal) = (this.load(number), this.load(goal));
            this.binary(Eq, number, goal)
        };
        self.repeat_while(
            |this| {
                let number = this.load(number);
                this.binary(Lt, number, wanted)
            },
            |this| {
                let needs_goal = is_at_goal(this);
                this.when(needs_goal, |this| {
                    let here = this.load(number);
                    let gap = this.binary(Sub, wanted, here);
                    let stride = this.stride(stack, gap);
                    let next = this.binary(Add, here, stride);
                    this.store(goal, next);
                    Ok(())
                })?;
                let current = loaded(this, state);
                let (_, next) = this.copy_round(rounds.round, &current, Skipped::Repeats)?;
                this.builder.position = rounds.instruction.position.clone();
                state.iter().zip(next).for_each(|(&variable, value)| this.store(variable, value));
                this.change(number, Add);
                let has_arrived = is_at_goal(this);
                this.when(has_arrived, |this| {
                    this.change(stack.top, Add);
                    let values = loaded(this, &variables);
                    this.write_top(stack, &values);
                    Ok(())
                })
            },
        )?;
        Ok(loaded(self, state))
    }

    /// How many rounds lie before the next checkpoint, if `gap` are left up to the one that is wanted.
    ///
    /// With `free` slots, a gap below `2^free` never overflows the stack: half of it is left for one slot less. Nor does a gap
    /// of up to `free + .. + 2 + 1`, where each stride is one shorter than the last, and then fits the slots above it.
    fn stride(&mut self, stack: &Stack, gap: Value) -> Value {
        let (top, one) = (self.load(stack.top), self.builder.constant(1u64));
        let free = self.number_with(Sub, (SLOTS - 1) as f64, top);
        let more = self.binary(Add, free, one);
        let product = self.binary(Mul, free, more);
        let (triangle, half) =
            (self.with_number(Div, product, 2.0), self.with_number(Div, gap, 2.0));
        let (all_fit, is_near) = (self.binary(Le, gap, free), self.binary(Le, gap, triangle));
        let larger_half = self.binary(Sub, gap, half);
        let long = self.select(is_near, free, larger_half);
        self.select(all_fit, one, long)
    }

    fn new_stack(&mut self, first: &[Value]) -> Stack {
        let mut array = |&value: &Value| {
            self.emit(Op::Variable(Type::Array(self.ty(value).into(), SLOTS)), &[])
        };
        let arrays: Vec<_> = first.iter().map(&mut array).collect();
        self.in_memory.extend(&arrays);
        let zero = self.builder.constant(0u64);
        let stack = Stack { arrays, top: self.variable(zero) };
        self.write_top(&stack, first);
        stack
    }

    fn top_slots(&mut self, stack: &Stack) -> Vec<Value> {
        let top = self.load(stack.top);
        let slot = |&array: &Value| {
            let first = self.emit(Op::PartOf(0), &[array]);
            self.emit(Op::Offset, &[first, top])
        };
        stack.arrays.iter().map(slot).collect()
    }

    fn write_top(&mut self, stack: &Stack, values: &[Value]) {
        self.top_slots(stack)
            .into_iter()
            .zip(values)
            .for_each(|(slot, &value)| self.store(slot, value));
    }

    /// Adds 1 to a variable or subtracts 1 from it, and gives its new value.
    fn change(&mut self, variable: Value, operator: crate::Binary) -> Value {
        let before = self.load(variable);
        let after = self.with_number(operator, before, 1.0);
        self.store(variable, after);
        after
    }

    fn repeat_while(
        &mut self,
        condition: impl FnOnce(&mut Self) -> Value,
        body: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.emit_loop(&[], |this, _| {
            let goes_on = condition(this);
            this.when(goes_on, body).map(|()| vec![goes_on])
        })
        .map(drop)
    }
}
