//! Ranges and iterators. Each is a struct, whose steps are written out where a loop takes them.
//!
//! An iterator that is not empty has a `next`. One that can be reversed has that at both ends, can skip items at both, and
//! tells the position of its last item, which is one less than its length and so always fits a `u64`.

use xp_ir::{Binary, Label, Math, Op, Reason, Struct, Thread, Type, Unary, Value};

use super::Lowering;
use super::places::Place;
use crate::{Result, bail, error};

#[derive(Clone, Copy)]
pub(crate) enum OfIterator {
    Same,
    Contains,
    Copied,
    Enumerate,
    Rev,
    Skip,
    StepBy,
    Zip,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Sort {
    Range,
    Inclusive,
    From,
    UpTo,
    Through,
    All,
    /// References to the items of a slice.
    Items,
    Reversed,
    Stepped,
    Copied,
    Zipped,
}

/// Each sort, and the names of its fields.
const SORTS: [(Sort, &[&str]); 11] = [
    (Sort::Range, &["start", "end"]),
    (Sort::Inclusive, &["start", "end", "done"]),
    (Sort::From, &["start"]),
    (Sort::UpTo, &["end"]),
    (Sort::Through, &["end"]),
    (Sort::All, &[]),
    (Sort::Items, &["positions", "first"]),
    (Sort::Reversed, &["inner"]),
    (Sort::Stepped, &["inner", "step"]),
    (Sort::Copied, &["inner"]),
    (Sort::Zipped, &["first", "second"]),
];

impl Sort {
    /// No struct of the user's has a name with colons.
    fn name(self) -> String {
        format!("core::{self:?}")
    }

    fn ty(self, fields: impl IntoIterator<Item = Type>) -> Type {
        let fields = SORTS[self as usize].1.iter().map(|&name| name.into()).zip(fields).collect();
        Type::Struct(Struct { name: self.name(), fields, alignment: 1 }.into())
    }

    fn of(ty: &Type) -> Result<Self> {
        let is_own =
            |sort: &Self| matches!(ty, Type::Struct(definition) if definition.name == sort.name());
        let found = SORTS.iter().map(|entry| entry.0).find(is_own);
        found.ok_or_else(|| {
            error!(Definition, "device code cannot use {ty} as a range or an iterator")
        })
    }
}

/// The type of `..`.
pub(crate) fn range_full() -> Type {
    Sort::All.ty([])
}

/// The end of an iterator at which something is done.
#[derive(Clone, Copy, PartialEq, Eq)]
enum End {
    Front,
    Back,
}

impl End {
    fn other(self) -> Self {
        if self == Self::Front { Self::Back } else { Self::Front }
    }

    /// The field of a range at this end, and the operator that moves it inwards.
    fn bound(self) -> (usize, Binary) {
        if self == Self::Front { (0, Binary::Add) } else { (1, Binary::Sub) }
    }
}

impl Lowering<'_> {
    fn make(&mut self, sort: Sort, fields: &[Value]) -> Result<Value> {
        self.op(Op::Aggregate(sort.ty(fields.iter().map(|&field| self.ty(field)))), fields)
    }

    pub(super) fn range(
        &mut self,
        start: Option<Value>,
        end: Option<Value>,
        is_inclusive: bool,
    ) -> Result<Value> {
        match (start, end, is_inclusive) {
            (Some(start), Some(end), false) => self.make(Sort::Range, &[start, end]),
            (Some(start), Some(end), true) => {
                let done = self.constant(false);
                self.make(Sort::Inclusive, &[start, end, done])
            }
            (Some(start), None, _) => self.make(Sort::From, &[start]),
            (None, Some(end), _) => {
                self.make(if is_inclusive { Sort::Through } else { Sort::UpTo }, &[end])
            }
            (None, None, _) => self.make(Sort::All, &[]),
        }
    }

    /// The start and the end of what a range picks from so many items.
    pub(super) fn range_within(&mut self, range: Value, len: Value) -> Result<[Value; 2]> {
        let (sort, zero) = (Sort::of(&self.ty(range))?, self.constant(0usize));
        let mut field = |at| self.op(Op::Part(at), &[range]);
        let [start, end] = match sort {
            Sort::Range | Sort::Inclusive => [field(0)?, field(1)?],
            Sort::From => [field(0)?, len],
            Sort::UpTo | Sort::Through => [zero, field(0)?],
            _ => [zero, len],
        };
        if !matches!(sort, Sort::Inclusive | Sort::Through) {
            return Ok([start, end]);
        }
        // The greatest end stays, and is then refused.
        let greatest = self.constant(u64::MAX);
        let step = self
            .binary(Binary::Ne, end, greatest)
            .and_then(|has_room| self.op(Op::Cast(Type::U64), &[has_room]))?;
        Ok([start, self.binary(Binary::Add, end, step)?])
    }

    pub(super) fn items_iterator(&mut self, [first, len]: [Value; 2]) -> Result<Value> {
        let zero = self.constant(0usize);
        self.make(Sort::Range, &[zero, len])
            .and_then(|positions| self.make(Sort::Items, &[positions, first]))
    }

    pub(super) fn grid_stride(&mut self, len: Value) -> Result<Value> {
        let start = self.thread(Thread::Index)?;
        let mut width =
            |thread| self.thread(thread).and_then(|triple| self.op(Op::Part(0), &[triple]));
        let (blocks, threads) = (width(Thread::GridSize)?, width(Thread::BlockSize)?);
        let fields =
            [self.make(Sort::Range, &[start, len])?, self.binary(Binary::Mul, blocks, threads)?];
        self.make(Sort::Stepped, &fields)
    }

    /// What `IntoIterator` gives.
    fn iterator(&mut self, value: Value) -> Result<Value> {
        let place = self.behind_references(Place::Value(value))?;
        if !matches!(self.type_at(&place), Type::Array(..) | Type::Slice(_)) {
            return Sort::of(&self.ty(value)).map(|_| value);
        }
        let references = self.items(&place).and_then(|items| self.items_iterator(items))?;
        if matches!(place, Place::Value(_)) {
            self.make(Sort::Copied, &[references])
        } else {
            Ok(references)
        }
    }

    pub(super) fn of_iterator(
        &mut self,
        method: OfIterator,
        own: Value,
        arguments: &[Value],
    ) -> Result<Value> {
        let zero = self.constant(0usize);
        match (method, arguments) {
            (OfIterator::Same, []) => Ok(own),
            (OfIterator::Copied, []) => self.make(Sort::Copied, &[own]),
            (OfIterator::Rev, []) => self.make(Sort::Reversed, &[own]),
            (OfIterator::Enumerate, []) => self
                .make(Sort::From, &[zero])
                .and_then(|counter| self.make(Sort::Zipped, &[counter, own])),
            (OfIterator::Zip, &[other]) => {
                self.iterator(other).and_then(|other| self.make(Sort::Zipped, &[own, other]))
            }
            (OfIterator::Skip, &[count]) => {
                let place = Place::Memory(self.variable(own)?);
                self.skip(&place, count, End::Front).and_then(|()| self.read(&place))
            }
            (OfIterator::StepBy, &[step]) => {
                let moves = self.binary(Binary::Ne, step, zero)?;
                self.op(Op::Check(Reason::ZeroStep), &[moves, step])
                    .and_then(|step| self.make(Sort::Stepped, &[own, step]))
            }
            (OfIterator::Contains, &[value]) => {
                let (sort, start) = (Sort::of(&self.ty(own))?, self.op(Op::Part(0), &[own])?);
                let has_begun = self.operator(Binary::Le, start, value)?;
                let before = if sort == Sort::Range { Binary::Lt } else { Binary::Le };
                let is_before = |this: &mut Self| {
                    this.op(Op::Part(1), &[own]).and_then(|end| this.operator(before, value, end))
                };
                if sort == Sort::From { Ok(has_begun) } else { self.and(has_begun, is_before) }
            }
            _ => bail!(Definition, "device code cannot call a trait's method"),
        }
    }

    /// Runs `body` with each item of what can be iterated, and with the label of the loop.
    pub(super) fn for_each(
        &mut self,
        items: Value,
        body: impl FnOnce(&mut Self, Value, Label) -> Result<()>,
    ) -> Result<()> {
        let variable = self.iterator(items).and_then(|iterator| self.variable(iterator))?;
        self.builder.name(variable, "rest");
        let place = Place::Memory(variable);
        self.forever(|this, label| {
            let has_more = this.has_more(&place)?;
            let round = |this: &mut Self| {
                this.next(&place, End::Front).and_then(|item| body(this, item, label))
            };
            this.branch(has_more, round, |this| this.exit(label))
        })
    }

    /// Runs `body` with each number below `len`.
    pub(super) fn for_each_index(
        &mut self,
        len: Value,
        body: impl FnOnce(&mut Self, Value) -> Result<()>,
    ) -> Result<()> {
        let zero = self.constant(0usize);
        self.make(Sort::Range, &[zero, len])
            .and_then(|range| self.for_each(range, |this, at, _| body(this, at)))
    }

    /// The sort of the iterator in a place, and its first field.
    fn opened(&mut self, iterator: &Place) -> Result<(Sort, Place)> {
        Ok((Sort::of(&self.type_at(iterator))?, self.part(iterator, 0)?))
    }

    fn compare_ends(&mut self, range: &Place, operator: Binary) -> Result<Value> {
        let (start, end) = (self.read_part(range, 0)?, self.read_part(range, 1)?);
        self.binary(operator, start, end)
    }

    fn has_more(&mut self, iterator: &Place) -> Result<Value> {
        match self.opened(iterator)? {
            (Sort::Range, _) => self.compare_ends(iterator, Binary::Lt),
            (Sort::Inclusive, _) => {
                let goes_on = self
                    .read_part(iterator, 2)
                    .and_then(|done| self.op(Op::Unary(Unary::Not), &[done]))?;
                self.and(goes_on, |this| this.compare_ends(iterator, Binary::Le))
            }
            (Sort::From, _) => Ok(self.constant(true)),
            (Sort::Zipped, first) => {
                let (has_more, second) = (self.has_more(&first)?, self.part(iterator, 1)?);
                self.and(has_more, |this| this.has_more(&second))
            }
            (_, inner) => self.has_more(&inner),
        }
    }

    /// The position of the last item of an iterator that is not empty.
    fn last(&mut self, iterator: &Place) -> Result<Value> {
        match self.opened(iterator)? {
            (sort @ (Sort::Range | Sort::Inclusive), _) => {
                let mut wide = |at| {
                    self.read_part(iterator, at)
                        .and_then(|bound| self.op(Op::Cast(Type::U64), &[bound]))
                };
                let (start, end, one) = (wide(0)?, wide(1)?, self.constant(1usize));
                let distance = self.binary(Binary::Sub, end, start)?;
                if sort == Sort::Range {
                    self.binary(Binary::Sub, distance, one)
                } else {
                    Ok(distance)
                }
            }
            (Sort::Stepped, inner) => {
                let (last, step) = (self.last(&inner)?, self.read_part(iterator, 1)?);
                self.binary(Binary::Div, last, step)
            }
            (_, inner) => self.last(&inner),
        }
    }

    /// Where a range's bound at one end lies after moving inwards by a count.
    fn moved(&mut self, range: &Place, count: Value, end: End) -> Result<Value> {
        let (field, inwards) = end.bound();
        let bound = self.read_part(range, field)?;
        let count = match self.builder.constant_of(count).and_then(|count| count.integer()) {
            Some(known) => self.number(self.ty(bound), known as u64)?,
            None => self.op(Op::Cast(self.ty(bound)), &[count])?,
        };
        self.binary(inwards, bound, count)
    }

    /// Takes an item from an iterator that is not empty.
    fn next(&mut self, iterator: &Place, end: End) -> Result<Value> {
        let one = self.constant(1usize);
        match self.opened(iterator)? {
            (sort @ (Sort::Range | Sort::From), _) => {
                let bound = self.part(iterator, end.bound().0)?;
                let (old, new) = (self.read(&bound)?, self.moved(iterator, one, end)?);
                self.write(&bound, new)
                    .map(|()| if sort == Sort::Range && end == End::Back { new } else { old })
            }
            (Sort::Inclusive, _) => self
                .read_part(iterator, end.bound().0)
                .and_then(|item| self.skip(iterator, one, end).map(|()| item)),
            (Sort::Items, positions) => {
                let (first, at) = (self.read_part(iterator, 1)?, self.next(&positions, end)?);
                self.op(Op::Offset, &[first, at])
            }
            (Sort::Reversed, inner) => self.next(&inner, end.other()),
            (Sort::Copied, inner) => {
                self.next(&inner, end).and_then(|reference| self.op(Op::Load, &[reference]))
            }
            (Sort::Stepped, inner) if end == End::Back => {
                let zero = self.constant(0usize);
                self.skip(iterator, zero, end).and_then(|()| self.next(&inner, end))
            }
            (Sort::Stepped, inner) => {
                let before = self.read(&inner).and_then(|copy| self.variable(copy))?;
                self.read_part(iterator, 1).and_then(|step| self.skip(&inner, step, end))?;
                self.next(&Place::Memory(before), end)
            }
            (_, first) => {
                let second = self.part(iterator, 1)?;
                let pair = [self.next(&first, end)?, self.next(&second, end)?];
                self.tuple(&pair)
            }
        }
    }

    /// Whether an iterator has more than so many items.
    fn exceeds(&mut self, iterator: &Place, count: Value) -> Result<Value> {
        let has_more = self.has_more(iterator)?;
        self.and(has_more, |this| {
            this.last(iterator).and_then(|last| this.binary(Binary::Le, count, last))
        })
    }

    /// Drops so many items, or all if there are fewer.
    fn skip(&mut self, iterator: &Place, count: Value, end: End) -> Result<()> {
        let bound = match self.opened(iterator)? {
            (Sort::Range, _) => {
                let (stays, other) = (self.exceeds(iterator, count)?, end.other().bound().0);
                self.choose(
                    stays,
                    |this| this.moved(iterator, count, end),
                    |this| this.read_part(iterator, other),
                )?
            }
            (Sort::Inclusive, _) => {
                let done = self
                    .exceeds(iterator, count)
                    .and_then(|stays| self.op(Op::Unary(Unary::Not), &[stays]))?;
                self.part(iterator, 2).and_then(|place| self.write(&place, done))?;
                self.moved(iterator, count, end)?
            }
            (Sort::From, _) => self.moved(iterator, count, end)?,
            (Sort::Reversed, inner) => return self.skip(&inner, count, end.other()),
            (Sort::Stepped, inner) => return self.skip_steps(iterator, &inner, count, end),
            (_, inner) => return self.skip(&inner, count, end),
        };
        self.part(iterator, end.bound().0).and_then(|place| self.write(&place, bound))
    }

    /// At the back, this also drops the inner iterator's items that lie beyond the last step.
    fn skip_steps(&mut self, stepped: &Place, inner: &Place, count: Value, end: End) -> Result<()> {
        let (step, [one, most]) =
            (self.read_part(stepped, 1)?, [1, u64::MAX].map(|count| self.constant(count)));
        // An inclusive range can have one item more than a count can say.
        let drop_all =
            |this: &mut Self| this.skip(inner, most, end).and_then(|()| this.skip(inner, one, end));
        if end == End::Front {
            let product = self.op(Op::Math(Math::OverflowingMul), &[count, step])?;
            let (distance, overflows) =
                (self.op(Op::Part(0), &[product])?, self.op(Op::Part(1), &[product])?);
            return self.branch(overflows, drop_all, |this| this.skip(inner, distance, end));
        }
        let drop_some = |this: &mut Self| {
            let beyond = this.last(inner).and_then(|last| this.binary(Binary::Rem, last, step))?;
            let distance = this.binary(Binary::Mul, count, step)?;
            this.binary(Binary::Add, beyond, distance)
                .and_then(|count| this.skip(inner, count, end))
        };
        self.exceeds(stepped, count).and_then(|stays| self.branch(stays, drop_some, drop_all))
    }
}
