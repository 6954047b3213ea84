//! Ranges and iterators. Each is a struct, whose steps are written out where a loop takes them.
//!
//! This file has the steps of the plain iterators, which can tell whether they have an item without taking it. Most are also
//! indexed: they give items at both ends, skip any number at once, and tell the position of their last item, which is one less
//! than their length and so always fits a `u64`. The steps of all others are in `adaptors`.

use xp_ir::{Binary, Label, Math, Op, Reason, Struct, Thread, Type, Unary, Value};

use super::enums::is_result;
use super::places::Place;
use super::standard::MOST_WRITTEN_OUT;
use super::{Lowering, OfOption};
use crate::{Result, bail, error};

/// A method that makes an iterator of another.
#[derive(Clone, Copy)]
pub(crate) enum OfIterator {
    Clone,
    IntoIter,
    ByRef,
    Contains,
    /// It puts an iterator of this sort around the receiver.
    Adapt(Sort),
}

macro_rules! sorts {
    ($($(#[$doc:meta])* $sort:ident($($field:ident),*);)*) => {
        /// The kinds of iterators. The first field of one that is made of another iterator is that iterator.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Sort {
            $($(#[$doc])* $sort,)*
        }

        /// Each sort, and the names of its fields.
        const SORTS: &[(Sort, &[&str])] = &[$((Sort::$sort, &[$(stringify!($field)),*])),*];
    };
}

sorts! {
    Range(start, end);
    Inclusive(start, end, done);
    From(start);
    UpTo(end);
    Through(end);
    All();
    /// References to the items of a slice.
    Items(positions, first);
    /// References to the items of a view with one axis.
    Spaced(positions, first, stride);
    /// The items of an array that the iterator holds.
    Owned(positions, items);
    /// Slices of one size.
    Pieces(positions, first, stride, size);
    /// The same, but the last may be shorter.
    Chunks(positions, first, stride, size, len);
    Reversed(inner);
    /// `step_by` of an indexed iterator.
    Stepped(inner, step);
    Copied(inner);
    Zipped(first, second);
    Enumerated(inner, count);

    Mapped(inner, function);
    Inspected(inner, function);
    Filtered(inner, function);
    FilterMapped(inner, function);
    MappedWhile(inner, function);
    TakenWhile(inner, function, done);
    SkippedWhile(inner, function, done);
    Scanned(inner, state, function);
    Taken(inner, count);
    Skipped(inner, count);
    /// `step_by` of any other iterator.
    Strided(inner, step, has_begun);
    Chained(first, second, first_done, second_done);
    Flattened(inner, current, has_current, done);
    /// The value of an `Option`.
    Once(option);
    Repeated(item);
    Successors(option, function);
    Generated(function);
}

impl Sort {
    /// No struct of the user's has a name with colons.
    fn name(self) -> String {
        format!("core::{self:?}")
    }

    fn ty(self, fields: impl IntoIterator<Item = Type>) -> Type {
        let fields = SORTS[self as usize].1.iter().map(|&name| name.into()).zip(fields).collect();
        Type::Struct(Struct { name: self.name(), fields, ..Struct::default() }.into())
    }

    pub(super) fn of(ty: &Type) -> Result<Self> {
        let is_own =
            |sort: &Self| matches!(ty, Type::Struct(definition) if definition.name == sort.name());
        let found = SORTS.iter().map(|entry| entry.0).find(is_own);
        found.ok_or_else(|| {
            error!(Definition, "device code cannot use {ty} as a range or an iterator")
        })
    }
}

pub(super) fn is_indexed(ty: &Type) -> bool {
    match Sort::of(ty) {
        Ok(
            Sort::Range
            | Sort::Inclusive
            | Sort::From
            | Sort::Items
            | Sort::Spaced
            | Sort::Owned
            | Sort::Pieces
            | Sort::Chunks,
        ) => true,
        Ok(Sort::Reversed | Sort::Stepped | Sort::Copied) => {
            ty.part(0).is_some_and(|inner| is_indexed(&inner))
        }
        _ => false,
    }
}

pub(super) fn is_plain(ty: &Type) -> bool {
    match Sort::of(ty) {
        Ok(Sort::Zipped) => ty.parts().all(|part| is_plain(&part)),
        Ok(Sort::Enumerated | Sort::Copied) => ty.part(0).is_some_and(|inner| is_plain(&inner)),
        _ => is_indexed(ty),
    }
}

/// The type of `..`.
pub(crate) fn range_full() -> Type {
    Sort::All.ty([])
}

/// The end of an iterator at which something is done.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum End {
    Front,
    Back,
}

impl End {
    pub(super) fn other(self) -> Self {
        if self == Self::Front { Self::Back } else { Self::Front }
    }

    /// The field of a range at this end, and the operator that moves it inwards.
    fn bound(self) -> (usize, Binary) {
        if self == Self::Front { (0, Binary::Add) } else { (1, Binary::Sub) }
    }
}

impl Lowering<'_> {
    pub(super) fn make(&mut self, sort: Sort, fields: &[Value]) -> Result<Value> {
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
    pub(super) fn iterator(&mut self, value: Value) -> Result<Value> {
        let place = self.behind_references(Place::Value(value))?;
        match (self.type_at(&place), &place) {
            (Type::Array(_, len), Place::Value(_)) => {
                let ends = [0, len].map(|end| self.constant(end));
                self.make(Sort::Range, &ends)
                    .and_then(|positions| self.make(Sort::Owned, &[positions, value]))
            }
            (Type::Array(..) | Type::Slice(_), _) => {
                self.items(&place).and_then(|items| self.items_iterator(items))
            }
            (Type::Option(_), Place::Value(_)) => self.make(Sort::Once, &[value]),
            (Type::Option(_), _) => {
                self.lent_value(&place).and_then(|option| self.make(Sort::Once, &[option]))
            }
            (ty, Place::Value(_)) if is_result(&ty) => self
                .of_option(OfOption::Ok, &place, &[])
                .and_then(|option| self.make(Sort::Once, &[option])),
            (ty, _) => Sort::of(&ty).map(|_| value),
        }
    }

    pub(super) fn of_iterator(
        &mut self,
        method: OfIterator,
        place: &Place,
        arguments: &[Value],
    ) -> Result<Value> {
        match (method, arguments) {
            (OfIterator::Clone, []) => self.owned(place.clone()),
            (OfIterator::IntoIter, []) => self.read(place).and_then(|own| self.iterator(own)),
            (OfIterator::ByRef, []) => {
                self.behind_references(place.clone()).and_then(|own| self.borrow(&own))
            }
            (OfIterator::Contains, &[value]) => {
                let own = self.owned(place.clone())?;
                let (sort, start) = (Sort::of(&self.ty(own))?, self.op(Op::Part(0), &[own])?);
                let mut has_begun = self.operator(Binary::Le, start, value)?;
                if sort == Sort::Inclusive {
                    has_begun = self.and(has_begun, |this| this.is_unset(&Place::Value(own), 2))?;
                }
                let before = if sort == Sort::Range { Binary::Lt } else { Binary::Le };
                let is_before = |this: &mut Self| {
                    this.op(Op::Part(1), &[own]).and_then(|end| this.operator(before, value, end))
                };
                if sort == Sort::From { Ok(has_begun) } else { self.and(has_begun, is_before) }
            }
            (OfIterator::Adapt(sort), _) => {
                self.read(place).and_then(|own| self.adapt(sort, own, arguments))
            }
            _ => bail!(Definition, "device code cannot call a trait's method"),
        }
    }

    /// An iterator of the sort around another.
    pub(super) fn adapt(&mut self, sort: Sort, own: Value, arguments: &[Value]) -> Result<Value> {
        let (zero, no, is_indexed) =
            (self.constant(0usize), self.constant(false), is_indexed(&self.ty(own)));
        match (sort, arguments) {
            (Sort::Enumerated, []) => self.make(sort, &[own, zero]),
            (Sort::TakenWhile | Sort::SkippedWhile, &[function]) => {
                self.make(sort, &[own, function, no])
            }
            (Sort::Zipped, &[other]) => {
                self.iterator(other).and_then(|other| self.make(sort, &[own, other]))
            }
            (Sort::Chained, &[other]) => {
                self.iterator(other).and_then(|other| self.make(sort, &[own, other, no, no]))
            }
            (Sort::Skipped, &[count]) if is_indexed => {
                let place = Place::Memory(self.variable(own)?);
                self.skip(&place, count, End::Front).and_then(|()| self.read(&place))
            }
            (Sort::Stepped, &[step]) => {
                let moves = self.binary(Binary::Ne, step, zero)?;
                let step = self.op(Op::Check(Reason::ZeroStep), &[moves, step])?;
                if is_indexed {
                    self.make(sort, &[own, step])
                } else {
                    self.make(Sort::Strided, &[own, step, no])
                }
            }
            (Sort::Flattened, &[function]) => self
                .adapt(Sort::Mapped, own, &[function])
                .and_then(|own| self.adapt(sort, own, &[])),
            (Sort::Flattened, []) => {
                let current = self.type_of_inner_iterators(own).map(|ty| self.undefined(ty))?;
                self.make(sort, &[own, current, no, no])
            }
            _ => self.make(sort, &[&[own], arguments].concat()),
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
        self.run(&Place::Memory(variable), End::Front, body)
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
    pub(super) fn opened(&mut self, iterator: &Place) -> Result<(Sort, Place)> {
        Ok((Sort::of(&self.type_at(iterator))?, self.part(iterator, 0)?))
    }

    fn compare_ends(&mut self, range: &Place, operator: Binary) -> Result<Value> {
        let (start, end) = (self.read_part(range, 0)?, self.read_part(range, 1)?);
        self.binary(operator, start, end)
    }

    pub(super) fn has_more(&mut self, iterator: &Place) -> Result<Value> {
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
    pub(super) fn last(&mut self, iterator: &Place) -> Result<Value> {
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
            (Sort::From, _) => Ok(self.constant(u64::MAX - 1)),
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
    pub(super) fn next(&mut self, iterator: &Place, end: End) -> Result<Value> {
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
            (Sort::Spaced, positions) => {
                let (first, stride) = (self.read_part(iterator, 1)?, self.read_part(iterator, 2)?);
                let step = self.next(&positions, end).and_then(|at| self.strides(at, stride))?;
                self.moved_by(first, step)
            }
            (Sort::Owned, positions) => {
                let (items, at) = (self.part(iterator, 1)?, self.next(&positions, end)?);
                // A varying index into the iterator itself would keep all of it in memory, and the loop from being unrolled.
                if let Type::Array(_, len @ 1..=MOST_WRITTEN_OUT) = self.type_at(&items) {
                    return (1..len).try_fold(self.read_part(&items, 0)?, |earlier, position| {
                        let (own, position) =
                            (self.read_part(&items, position)?, self.constant(position));
                        self.binary(Binary::Eq, at, position)
                            .and_then(|is_own| self.choose(is_own, |_| Ok(own), |_| Ok(earlier)))
                    });
                }
                let [first, _] = self.items(&items)?;
                self.op(Op::Offset, &[first, at]).and_then(|item| self.load(item))
            }
            (sort @ (Sort::Pieces | Sort::Chunks), positions) => {
                let (at, stride) = (self.next(&positions, end)?, self.read_part(iterator, 2)?);
                let (start, first) =
                    (self.binary(Binary::Mul, at, stride)?, self.read_part(iterator, 1)?);
                let mut size = self.read_part(iterator, 3)?;
                if sort == Sort::Chunks {
                    let left = self
                        .read_part(iterator, 4)
                        .and_then(|len| self.binary(Binary::Sub, len, start))?;
                    size = self.op(Op::Math(Math::Min), &[size, left])?;
                }
                self.op(Op::Offset, &[first, start]).and_then(|first| self.slice([first, size]))
            }
            (Sort::Enumerated, inner) => {
                self.next(&inner, end).and_then(|item| self.numbered(iterator, item))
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

    /// Pairs the first item of an enumeration with its number.
    pub(super) fn numbered(&mut self, enumerated: &Place, item: Value) -> Result<Value> {
        let (counter, one) = (self.part(enumerated, 1)?, self.constant(1usize));
        let number = self.read(&counter)?;
        self.binary(Binary::Add, number, one).and_then(|next| self.write(&counter, next))?;
        self.tuple(&[number, item])
    }

    /// Whether an iterator has more than so many items.
    fn exceeds(&mut self, iterator: &Place, count: Value) -> Result<Value> {
        let has_more = self.has_more(iterator)?;
        self.and(has_more, |this| {
            this.last(iterator).and_then(|last| this.binary(Binary::Le, count, last))
        })
    }

    /// Drops so many items, or all if there are fewer.
    pub(super) fn skip(&mut self, iterator: &Place, count: Value, end: End) -> Result<()> {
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
