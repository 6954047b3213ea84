//! Cotangents. That of one float is a sum of terms, and a term may still owe a sum along axes.
//!
//! If `b` has been broadcast in `x + b`, its cotangent is the sum of those of its copies. But no sum can be made within a
//! branch or a loop, and each one costs a reduction. Multiplying by a derivative commutes with the sum. So a term keeps the
//! shape of the result or the reduction that it has come from, its domain, until something needs the sum.
//!
//! A value that a branch has not taken must get nothing, even if its derivative is NaN. A zero would not do, so a term also
//! has a guard, which tells where it counts.

use std::collections::BTreeMap;

use super::{Old, Pass};
use crate::{Binary, Op, Reducer, Type, Unary, Value};

/// After so many sums, no more are made for the sake of speed, since a function can have only so many reductions.
const MOST_SUMS: usize = 48;

/// A shape over which terms are summed.
pub(super) struct Domain {
    pub shape: Vec<usize>,
    /// A value of that shape, outside branches and loops.
    pub witness: Value,
}

#[derive(Clone, Copy)]
pub(super) struct Term {
    /// A widened float that broadcasts to the domain.
    pub value: Value,
    /// A position among the pass's domains.
    pub domain: usize,
    pub guard: Guard,
}

/// Where a term counts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Guard {
    /// Everywhere.
    None,
    /// Where its value is not zero. The term comes from a sum or a loop, to which only the sides that were taken have added.
    Nonzero,
    /// Where this `Bool` holds. Elsewhere the value is zero.
    Within(Value),
    /// Where this `Bool` holds. Elsewhere the value means nothing.
    When(Value),
}

/// How the value of a term has come about, if it is another term times a factor of the old function.
#[derive(Clone, Copy)]
pub(super) struct Product {
    pub term: Term,
    /// The factor, and its widened copy.
    pub source: Old,
    pub factor: Value,
    /// The guard of the product.
    pub guard: Guard,
}

/// A value, and the position of one of its floats.
pub(super) type Float = (Old, usize);

/// The terms of each float. No two of them have one domain.
pub(super) type Cotangents = BTreeMap<Float, Vec<Term>>;

impl Pass<'_> {
    pub(super) fn domain(&mut self, shape: &[usize], witness: Value) -> usize {
        self.domains.iter().position(|known| known.shape == shape).unwrap_or_else(|| {
            self.domains.push(Domain { shape: shape.into(), witness });
            self.domains.len() - 1
        })
    }

    /// The domain that has the shape of a value outside branches and loops.
    pub(super) fn domain_of(&mut self, value: Old) -> usize {
        let shape = self.shape(value).to_vec();
        self.domain(&shape, self.copy_of(value))
    }

    /// Adds a term to the cotangent of one float of a value.
    pub(super) fn give(&mut self, value: Old, float: usize, term: Term) {
        if !self.activity.is_active(value) || self.domains[term.domain].shape.contains(&0) {
            return;
        }
        let mut terms = self.take(value, float);
        match terms.iter().position(|known| known.domain == term.domain) {
            Some(at) => terms[at] = self.added(terms[at], term),
            None => terms.push(term),
        }
        self.cotangents.insert((value, float), terms);
    }

    pub(super) fn give_all(&mut self, cotangents: Cotangents) {
        for ((value, float), terms) in cotangents {
            terms.into_iter().for_each(|term| self.give(value, float, term));
        }
    }

    pub(super) fn take(&mut self, value: Old, float: usize) -> Vec<Term> {
        self.cotangents.remove(&(value, float)).unwrap_or_default()
    }

    /// Takes the terms of all of a value's floats, with the positions of those.
    pub(super) fn take_each(&mut self, value: Old) -> Vec<(usize, Term)> {
        let floats = self.cotangents.range((value, 0)..=(value, usize::MAX));
        let floats: Vec<_> = floats.map(|(key, _)| key.1).collect();
        let terms = |float| self.take(value, float).into_iter().map(move |term| (float, term));
        floats.into_iter().flat_map(terms).collect()
    }

    pub(super) fn added(&mut self, first: Term, second: Term) -> Term {
        let [first, second] = match first.guard == second.guard {
            true => [first, second],
            false => [first, second].map(|term| self.cleared(term)),
        };
        let guard = match (first.guard, second.guard) {
            (one, other) if one == other => one,
            (Guard::None, _) | (_, Guard::None) => Guard::None,
            (Guard::Within(one), Guard::Within(other)) => {
                Guard::Within(self.binary(Binary::BitOr, one, other))
            }
            _ => Guard::Nonzero,
        };
        Term { value: self.binary(Binary::Add, first.value, second.value), guard, ..first }
    }

    /// The same term, whose value is zero where it does not count.
    pub(super) fn cleared(&mut self, term: Term) -> Term {
        let Guard::When(counts) = term.guard else { return term };
        let zero = self.number(&self.ty(term.value), 0.0);
        Term { value: self.select(counts, term.value, zero), guard: Guard::Within(counts), ..term }
    }

    /// The [cleared](Self::cleared) value of a term for a float of this type, or else zero.
    pub(super) fn value_or_zero(&mut self, term: Option<Term>, float: &Type) -> Value {
        match term {
            Some(term) => self.cleared(term).value,
            None => self.number(&float.widened(), 0.0),
        }
    }

    /// The `Bool` that tells where a term counts, unless it always does.
    pub(super) fn counts(&mut self, term: Term) -> Option<Value> {
        match term.guard {
            Guard::None => None,
            Guard::Nonzero => Some(self.with_number(Binary::Ne, term.value, 0.0)),
            Guard::Within(counts) | Guard::When(counts) => Some(counts),
        }
    }

    /// The term where the condition holds, and nothing elsewhere.
    pub(super) fn only(&mut self, term: Term, condition: Value) -> Term {
        let both = self.counts(term).map(|own| self.binary(Binary::BitAnd, own, condition));
        Term { guard: Guard::When(both.unwrap_or(condition)), ..term }
    }

    /// The term where the condition does not hold.
    pub(super) fn unless(&mut self, term: Term, condition: Value) -> Term {
        let opposite = self.not(condition);
        self.only(term, opposite)
    }

    fn scaled(&mut self, term: Term, operator: Binary, by: Value) -> Term {
        let guard = self.counts(term).map_or(Guard::None, Guard::When);
        Term { value: self.binary(operator, term.value, by), guard, ..term }
    }

    pub(super) fn times(&mut self, term: Term, factor: Value) -> Term {
        self.scaled(term, Binary::Mul, factor)
    }

    pub(super) fn over(&mut self, term: Term, divisor: Value) -> Term {
        self.scaled(term, Binary::Div, divisor)
    }

    pub(super) fn times_number(&mut self, term: Term, factor: f64) -> Term {
        Term { value: self.with_number(Binary::Mul, term.value, factor), ..term }
    }

    pub(super) fn negated(&mut self, term: Term) -> Term {
        Term { value: self.emit(Op::Unary(Unary::Neg), &[term.value]), ..term }
    }

    /// The term's cleared value with its domain's shape, and with a guard that still holds once that is summed or moved.
    pub(super) fn filled(&mut self, term: Term) -> Term {
        let term = self.cleared(term);
        let guard = if term.guard == Guard::None { Guard::None } else { Guard::Nonzero };
        Term { value: self.fit(term.value, self.domains[term.domain].witness), guard, ..term }
    }

    /// The axes along which a term of this value owes a sum.
    fn owed(&self, term: Term, value: Old) -> Vec<usize> {
        let extents = self.domains[term.domain].shape.iter().zip(self.shape(value)).enumerate();
        extents.filter(|&(_, (&all, &own))| own == 1 && all != 1).map(|(axis, _)| axis).collect()
    }

    /// Whether a term of this value owes a sum that can be made here, although nothing needs it yet.
    pub(super) fn may_sum(&self, term: Term, value: Old) -> bool {
        let covers = |(&all, &own): (&usize, &usize)| own == 1 || own == all;
        self.nesting == 0
            && self.sums < MOST_SUMS
            && !self.owed(term, value).is_empty()
            && self.domains[term.domain].shape.iter().zip(self.shape(value)).all(covers)
    }

    /// One term with the shape of the value, which stands outside branches and loops, for all its terms.
    pub(super) fn summed(&mut self, terms: Vec<Term>, value: Old) -> Option<Term> {
        let mut total = None;
        for mut term in terms {
            let axes = self.owed(term, value);
            if !axes.is_empty() {
                term = self.filled(term);
                term.value = self.reduce(Reducer::Sum, term.value, &axes);
            }
            term.domain = self.domain_of(value);
            total = Some(total.map_or(term, |total| self.added(total, term)));
        }
        total
    }

    /// The term, with the sum that it owes if that [may be made](Self::may_sum).
    pub(super) fn summed_early(&mut self, term: Term, value: Old) -> Term {
        match self.may_sum(term, value) {
            true => self.summed(vec![term], value).expect("there is a term"),
            false => term,
        }
    }
}
