//! Goes back through a running total.
//!
//! Each total is made of the one before it and an element. So a total's whole cotangent is its own, plus that of the next
//! total times a derivative. That is a linear recurrence, which runs against the direction of the totals, and which is itself
//! a running total of affine maps.

use super::terms::{Cotangents, Guard, Term};
use super::{Old, Pass};
use crate::error::bail;
use crate::{Binary, Block, Boundary, Instruction, Op, Reducer, Result, Type, Value};

/// Where a running total goes.
struct Course {
    axes: Vec<usize>,
    backward: bool,
    /// The totals, whose shape all values along the course are given.
    totals: Value,
}

/// The terms of the totals, one for each of their floats.
struct Own {
    values: Vec<Value>,
    domain: usize,
    guard: Guard,
}

impl Pass<'_> {
    pub(super) fn back_through_running(
        &mut self,
        instruction: &Instruction,
        reducer: Reducer,
        backward: bool,
    ) -> Result<()> {
        let (operand, result) = (instruction.operands[0], instruction.results[0]);
        let (axes, ty) = (self.long_axes(result, operand), self.old.type_of(result));
        if axes.is_empty() {
            let terms = self.take_each(result);
            terms.into_iter().for_each(|(float, term)| self.give(operand, float, term));
            return Ok(());
        }
        let mut own =
            Own { values: Vec::new(), domain: self.domain_of(result), guard: Guard::Nonzero };
        for (at, float) in ty.floats().iter().enumerate() {
            let terms = self.take(result, at);
            let term = self.summed(terms, result);
            own.guard = if term.is_some_and(|one| one.guard == Guard::None) {
                Guard::None
            } else {
                own.guard
            };
            own.values.push(self.value_or_zero(term, float));
        }
        let course = Course { axes, backward, totals: self.copy_of(result) };
        let term = |value| Term { value, domain: own.domain, guard: own.guard };
        match reducer {
            Reducer::Sum => {
                for (float, &value) in own.values.iter().enumerate() {
                    let operands = [self.fit(value, course.totals), self.axes(&course.axes)];
                    let sums = self.emit(Op::Running { reducer, backward: !backward }, &operands);
                    self.give(operand, float, term(sums));
                }
            }
            Reducer::With => self.back_through_closure(instruction, &course, &own)?,
            _ if ty.is_complex() => {
                self.back_through_arithmetic(instruction, term(own.values[0]))?
            }
            _ => {
                let [x, totals] = [operand, result].map(|one| self.widen(self.copy_of(one)));
                let share = match reducer {
                    Reducer::Prod => {
                        self.share_of_factor(&course, term(own.values[0]), x, totals)?
                    }
                    _ => self.share_of_extreme(&course, term(own.values[0]), x, totals)?,
                };
                self.give(operand, 0, share);
            }
        }
        Ok(())
    }

    fn share_of_factor(
        &mut self,
        course: &Course,
        term: Term,
        x: Value,
        totals: Value,
    ) -> Result<Term> {
        let next = self.beside(course, x, true);
        let whole = self.recurrence(course, !course.backward, &[next], &[term.value])?[0];
        let (is_first, one) = (self.is_first(course), self.number(&self.ty(x), 1.0));
        let before = self.beside(course, totals, false);
        let before = self.select(is_first, one, before);
        Ok(self.times(Term { value: whole, ..term }, before))
    }

    /// Each total is shared equally among the elements so far that reach it.
    fn share_of_extreme(
        &mut self,
        course: &Course,
        term: Term,
        x: Value,
        totals: Value,
    ) -> Result<Term> {
        let ty = self.ty(x);
        let [continues, is_continued] = [false, true].map(|is_next| {
            let other = self.beside(course, totals, is_next);
            let [earlier, later] = if is_next { [totals, other] } else { [other, totals] };
            let is_same = self.reaches(earlier, later);
            self.cast(is_same, &ty)
        });
        let is_tied = self.reaches(x, totals);
        let ones = self.cast(is_tied, &ty);
        let count = self.recurrence(course, course.backward, &[continues], &[ones])?[0];
        let each = self.binary(Binary::Div, term.value, count);
        let value = self.recurrence(course, !course.backward, &[is_continued], &[each])?[0];
        Ok(self.only(Term { value, ..term }, is_tied))
    }

    fn back_through_closure(
        &mut self,
        instruction: &Instruction,
        course: &Course,
        own: &Own,
    ) -> Result<()> {
        let (operand, closure) = (instruction.operands[0], &instruction.blocks[0]);
        let (x, count) = (self.copy_of(operand), own.values.len());
        let types: Vec<_> = own.values.iter().map(|&value| self.ty(value)).collect();
        let common = if types.contains(&Type::F64) { Type::F64 } else { Type::F32 };
        if count * (count + 1) * common.size() > Op::RUNNING_BYTES {
            bail!(
                "`running::with` at {} has {count} floats in its total, but has a gradient only for three of f32 or two \
                 of f64; split it, or move it into a fused function that has a rule",
                instruction.position
            );
        }
        self.expect_repeatable(instruction)?;

        let next = self.beside(course, x, true);
        let mut slopes = vec![self.number(&common, 0.0); count * count];
        for (column, ty) in types.iter().enumerate() {
            let unit = Term { value: self.number(ty, 1.0), domain: own.domain, guard: Guard::None };
            let mut found =
                self.through_closure(closure, [course.totals, next], [(column, unit)])?;
            for row in 0..count {
                for term in found.remove(&(closure.params[0], row)).unwrap_or_default() {
                    let slope = self.cleared(term).value;
                    slopes[row * count + column] = self.cast(slope, &common);
                }
            }
        }
        let values: Vec<_> = own.values.iter().map(|&value| self.cast(value, &common)).collect();
        let whole = self.recurrence(course, !course.backward, &slopes, &values)?;

        let (is_first, mut seeds) = (self.is_first(course), Vec::new());
        for (float, (value, ty)) in whole.into_iter().zip(&types).enumerate() {
            let term = Term { value: self.cast(value, ty), domain: own.domain, guard: own.guard };
            let alone = self.only(term, is_first);
            self.give(operand, float, alone);
            seeds.push((float, self.unless(term, is_first)));
        }
        let before = self.beside(course, course.totals, false);
        let found = self.through_closure(closure, [before, x], seeds)?;
        let receiver = |value: Old| if value == closure.params[1] { operand } else { value };
        for ((value, float), terms) in found.into_iter().filter(|one| one.0.0 != closure.params[0])
        {
            terms.into_iter().for_each(|term| self.give(receiver(value), float, term));
        }
        Ok(())
    }

    fn through_closure(
        &mut self,
        closure: &Block,
        pair: [Value; 2],
        terms: impl IntoIterator<Item = (usize, Term)>,
    ) -> Result<Cotangents> {
        self.bind(&closure.params, &pair);
        let seeds = terms.into_iter().map(|(float, term)| ((closure.yields[0], float), term));
        self.through(closure, seeds.collect())
    }

    /// Whether the element lies at one end of the axes.
    fn is_at_end(&mut self, course: &Course, axes: &[usize], is_high: bool) -> Value {
        let [place, count] = self.place(course.totals, axes);
        if !is_high {
            return self.with_number(Binary::Eq, place, 0.0);
        }
        let after = self.with_number(Binary::Add, place, 1.0);
        self.binary(Binary::Eq, after, count)
    }

    fn is_first(&mut self, course: &Course) -> Value {
        self.is_at_end(course, &course.axes, course.backward)
    }

    /// The next element on the course, or the one before. The last one and the first are beside each other.
    fn beside(&mut self, course: &Course, value: Value, is_next: bool) -> Value {
        let ty = self.ty(value);
        if ty.part_count().is_some() {
            let mut part = |(at, _)| {
                let part = self.emit(Op::Part(at), &[value]);
                self.beside(course, part, is_next)
            };
            let parts: Vec<_> = ty.parts().enumerate().map(&mut part).collect();
            return self.emit(Op::Aggregate(ty), &parts);
        }
        let (value, rises) = (self.fit(value, course.totals), is_next != course.backward);
        let (offset, axes) = (if rises { 1 } else { -1 }, &course.axes);
        let mut found = self.shifted(value, &axes[axes.len() - 1..], offset, Boundary::Wrap);
        for outer in (0..axes.len() - 1).rev() {
            let carries = self.is_at_end(course, &axes[outer + 1..], rises);
            let farther = self.shifted(value, &axes[outer..], offset, Boundary::Wrap);
            found = self.select(carries, farther, found);
        }
        found
    }

    /// The vectors `z = values + slopes * z_before`, where `slopes` has the rows of a matrix. The first `z` is its `values`.
    fn recurrence(
        &mut self,
        course: &Course,
        backward: bool,
        slopes: &[Value],
        values: &[Value],
    ) -> Result<Vec<Value>> {
        let count = values.len();
        let ty = Type::Array(self.ty(values[0]).into(), count * (count + 1));
        let map = self.emit(Op::Aggregate(ty.clone()), &[slopes, values].concat());
        let operands = [self.fit(map, course.totals), self.axes(&course.axes)];
        let closure = self.block(&[ty.clone(), ty.clone()], |this, pair| {
            let [earlier, later] = [pair[0], pair[1]].map(|map| this.floats(map));
            let mut row_times =
                |row: usize, start: Option<Value>, item: &dyn Fn(usize) -> Value| {
                    (0..count).fold(start, |sum, at| {
                        let product = this.product_or_zero(later[row * count + at], item(at));
                        Some(sum.map_or(product, |sum| this.binary(Binary::Add, sum, product)))
                    })
                };
            let mut both = Vec::new();
            for (row, column) in (0..count * count).map(|at| (at / count, at % count)) {
                both.extend(row_times(row, None, &|at| earlier[at * count + column]));
            }
            for row in 0..count {
                let own = later[count * count + row];
                both.extend(row_times(row, Some(own), &|at| earlier[count * count + at]));
            }
            Ok(vec![this.emit(Op::Aggregate(ty.clone()), &both)])
        })?;
        let op = Op::Running { reducer: Reducer::With, backward };
        let maps = self.emit_with(op, &operands, vec![closure])[0];
        Ok(self.floats(maps).split_off(count * count))
    }

    /// A product that is zero if a factor is. The product of many slopes may overflow where no cotangent passes.
    fn product_or_zero(&mut self, a: Value, b: Value) -> Value {
        let (zero, product) = (self.number(&self.ty(a), 0.0), self.binary(Binary::Mul, a, b));
        let [first, second] = [a, b].map(|factor| self.binary(Binary::Eq, factor, zero));
        let has_zero = self.binary(Binary::BitOr, first, second);
        self.select(has_zero, zero, product)
    }
}
