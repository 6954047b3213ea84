//! Finds the loops that have only a few rounds. The answer decides only whether a loop is unrolled, so it need not be exact.

use std::collections::HashMap;

use xp_ir::{Binary, Constant, Op, Type, Value};

use super::places::Place;
use super::{Lowering, Sort};

/// A loop with at most so many rounds is short.
const FEW_ROUNDS: i128 = 32;

/// What is known of some of a function's values.
#[derive(Default)]
pub(super) struct Lengths {
    /// The integers that are computed from constants.
    numbers: HashMap<Value, i128>,
    /// The most items of an iterator, or of the one that a variable starts with.
    items: HashMap<Value, i128>,
}

impl Lowering<'_> {
    fn known_number(&self, value: Value) -> Option<i128> {
        self.builder.constant_of(value).and_then(Constant::integer).or(self
            .lengths
            .numbers
            .get(&value)
            .copied())
    }

    /// Notes what follows for the result of an operation.
    pub(super) fn note_length(&mut self, op: &Op, operands: &[Value], result: Value) {
        let number = |at: usize| self.known_number(*operands.get(at)?);
        let items = |at: usize| self.lengths.items.get(operands.get(at)?).copied();
        let most = match op {
            Op::Binary(operator) => {
                let found = number(0).zip(number(1)).and_then(|(a, b)| match operator {
                    Binary::Add => a.checked_add(b),
                    Binary::Sub => a.checked_sub(b),
                    Binary::Mul => a.checked_mul(b),
                    Binary::Div => a.checked_div(b),
                    _ => None,
                });
                return self.lengths.numbers.extend(found.map(|found| (result, found)));
            }
            Op::Check(_) => {
                return self.lengths.numbers.extend(number(1).map(|checked| (result, checked)));
            }
            Op::Variable(_) => items(0),
            Op::Aggregate(ty @ Type::Struct(_)) => match Sort::of(ty) {
                Ok(Sort::Range | Sort::Inclusive) => {
                    number(1).zip(number(0)).and_then(|(end, start)| end.checked_sub(start))
                }
                Ok(Sort::Stepped) => {
                    items(0).zip(number(1)).and_then(|(all, step)| all.checked_div(step))
                }
                Ok(Sort::Zipped) => items(0).into_iter().chain(items(1)).min(),
                Ok(Sort::Chained | Sort::Flattened) | Err(_) => None,
                Ok(_) => items(0),
            },
            _ => None,
        };
        self.lengths.items.extend(most.map(|most| (result, most)));
    }

    pub(super) fn is_short(&self, iterator: &Place) -> bool {
        matches!(iterator, Place::Memory(variable) if self.lengths.items.get(variable).is_some_and(|&most| most <= FEW_ROUNDS))
    }
}
