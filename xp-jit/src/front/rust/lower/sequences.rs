//! Indexing, and the methods of arrays and slices, some of which views have too.

use xp_ir::{Binary, Math, Message, Op, Reason, Type, Value};

use super::places::Place;
use super::{Lowering, Sort};
use crate::{Result, bail};

#[derive(Clone, Copy)]
pub(crate) enum OfSequence {
    AsSlice,
    Len,
    IsEmpty,
    Index,
    Get,
    GetUnchecked,
    Iter,
    SplitAt,
    Swap,
    Fill,
    CopyFrom,
    Windows,
    Chunks,
    ChunksExact,
    /// `map` of an array.
    Map,
}

/// What an index of a slice picks.
#[derive(Clone, Copy)]
enum Picked {
    Item(Value),
    /// The items from a start up to an end.
    Range(Value, Value),
}

impl Lowering<'_> {
    fn len(&mut self, sequence: &Place) -> Result<Value> {
        match self.type_at(sequence) {
            Type::Array(_, len) => Ok(self.constant(len)),
            Type::View { rank, .. } => {
                let (shape, one) = (self.part(sequence, 1)?, self.constant(1usize));
                (0..rank).try_fold(one, |product, axis| {
                    self.read_part(&shape, axis)
                        .and_then(|extent| self.binary(Binary::Mul, product, extent))
                })
            }
            Type::Slice(_) => self.read_part(sequence, 1),
            other => bail!(Definition, "device code cannot index {other}"),
        }
    }

    /// A reference to the first item of an array or a slice, and the length.
    pub(super) fn items(&mut self, sequence: &Place) -> Result<[Value; 2]> {
        let len = self.len(sequence)?;
        let first = match sequence {
            Place::Items(_) => self.read_part(sequence, 0)?,
            array => self.borrow(array).and_then(|array| self.op(Op::PartOf(0), &[array]))?,
        };
        Ok([first, len])
    }

    pub(super) fn slice(&mut self, [first, len]: [Value; 2]) -> Result<Value> {
        let Type::Ref(item) = self.ty(first) else { unreachable!("it is a reference") };
        self.op(Op::Aggregate(Type::Slice(item)), &[first, len])
    }

    pub(super) fn as_slice(&mut self, sequence: &Place) -> Result<Value> {
        self.items(sequence).and_then(|items| self.slice(items))
    }

    /// An item that is known to be there.
    pub(super) fn known_item(&mut self, sequence: &Place, position: usize) -> Result<Place> {
        if !matches!(sequence, Place::Items(_)) {
            return self.part(sequence, position);
        }
        let ([first, len], position) = (self.items(sequence)?, self.constant(position));
        self.assumed(first, len, Picked::Item(position))
    }

    fn picked(&mut self, index: Value, len: Value) -> Result<Picked> {
        if self.ty(index) == Type::U64 {
            return Ok(Picked::Item(index));
        }
        self.range_within(index, len).map(|[start, end]| Picked::Range(start, end))
    }

    fn fits(&mut self, picked: Picked, len: Value) -> Result<Value> {
        match picked {
            Picked::Item(index) => self.binary(Binary::Lt, index, len),
            Picked::Range(start, end) => self
                .binary(Binary::Le, start, end)
                .and_then(|ordered| self.and(ordered, |this| this.binary(Binary::Le, end, len))),
        }
    }

    /// `vouch` gives the index of the first item that is picked, as one that is in range.
    fn pick(
        &mut self,
        first: Value,
        picked: Picked,
        vouch: impl FnOnce(&mut Self, Value) -> Result<Value>,
    ) -> Result<Place> {
        let (Picked::Item(start) | Picked::Range(start, _)) = picked;
        let item = vouch(self, start).and_then(|start| self.op(Op::Offset, &[first, start]))?;
        let Picked::Range(_, end) = picked else { return Ok(Place::Memory(item)) };
        self.binary(Binary::Sub, end, start)
            .and_then(|len| self.slice([item, len]))
            .map(Place::Items)
    }

    fn checked(&mut self, first: Value, len: Value, picked: Picked) -> Result<Place> {
        let fits = self.fits(picked, len)?;
        self.pick(first, picked, |this, start| match picked {
            Picked::Item(_) => this.op(Op::Check(Reason::Index), &[fits, start, len]),
            Picked::Range(_, end) => this.op(Op::Check(Reason::Range), &[fits, start, end, len]),
        })
    }

    /// Picks without a check, since an earlier one or a branch has seen to that.
    fn assumed(&mut self, first: Value, len: Value, picked: Picked) -> Result<Place> {
        self.pick(first, picked, |this, start| this.op(Op::Assume, &[start, len]))
    }

    /// `sequence[index]`
    pub(super) fn index(&mut self, sequence: Place, index: Value) -> Result<Place> {
        let known = self
            .builder
            .constant_of(index)
            .and_then(|constant| usize::try_from(constant.integer()?).ok());
        match (self.type_at(&sequence), known) {
            (Type::View { rank, .. }, _) => self.view_item(&sequence, rank, index, true),
            (Type::Array(_, len), Some(position)) if position < len => {
                self.part(&sequence, position)
            }
            _ => {
                let [first, len] = self.items(&sequence)?;
                self.picked(index, len).and_then(|picked| self.checked(first, len, picked))
            }
        }
    }

    pub(super) fn of_sequence(
        &mut self,
        method: OfSequence,
        sequence: &Place,
        arguments: &[Value],
    ) -> Result<Value> {
        let picked = match (method, self.type_at(sequence)) {
            (OfSequence::Len, _) => return self.len(sequence),
            (OfSequence::IsEmpty, _) => {
                let (len, zero) = (self.len(sequence)?, self.constant(0usize));
                return self.binary(Binary::Eq, len, zero);
            }
            (OfSequence::Map, Type::Array(_, len)) => {
                return self.mapped_array(sequence, len, arguments[0]);
            }
            (OfSequence::Index, _) => self.index(sequence.clone(), arguments[0])?,
            _ => {
                return self
                    .items(sequence)
                    .and_then(|items| self.of_items(method, items, arguments));
            }
        };
        self.borrow(&picked)
    }

    /// An iterator over pieces of a slice that have this size. The last of `chunks` may be shorter.
    fn pieces(
        &mut self,
        method: OfSequence,
        [first, len]: [Value; 2],
        size: Value,
    ) -> Result<Value> {
        let [zero, one] = [0usize, 1].map(|number| self.constant(number));
        let has_items = self.binary(Binary::Ne, size, zero)?;
        self.require(
            has_items,
            Message::plain("the size of a window or a chunk must not be zero"),
        )?;
        let (count, stride) = match method {
            OfSequence::Windows => {
                let overlap = self.binary(Binary::Sub, size, one)?;
                (self.difference_or_zero(len, overlap)?, one)
            }
            OfSequence::Chunks => (self.op(Op::Math(Math::DivCeil), &[len, size])?, size),
            _ => (self.binary(Binary::Div, len, size)?, size),
        };
        let positions = self.make(Sort::Range, &[zero, count])?;
        match method {
            OfSequence::Chunks => self.make(Sort::Chunks, &[positions, first, stride, size, len]),
            _ => self.make(Sort::Pieces, &[positions, first, stride, size]),
        }
    }

    fn mapped_array(&mut self, array: &Place, len: usize, function: Value) -> Result<Value> {
        let (copy, function) = (self.read(array)?, Place::Memory(self.variable(function)?));
        let [first, _] = self.variable(copy).and_then(|copy| self.items(&Place::Memory(copy)))?;
        self.array_of(len, |this, at| {
            let item = this.op(Op::Offset, &[first, at]).and_then(|item| this.load(item))?;
            this.invoke(&function, &[item])
        })
    }

    fn of_items(
        &mut self,
        method: OfSequence,
        [first, len]: [Value; 2],
        arguments: &[Value],
    ) -> Result<Value> {
        let item =
            |this: &mut Self, first, at| this.op(Op::Offset, &[first, at]).map(Place::Memory);
        match (method, arguments) {
            (OfSequence::AsSlice, []) => return self.slice([first, len]),
            (OfSequence::Iter, []) => return self.items_iterator([first, len]),
            (OfSequence::Windows | OfSequence::Chunks | OfSequence::ChunksExact, &[size]) => {
                return self.pieces(method, [first, len], size);
            }
            (OfSequence::Get | OfSequence::GetUnchecked, &[index]) => {
                let picked = self.picked(index, len)?;
                let found = |this: &mut Self| {
                    this.assumed(first, len, picked).and_then(|place| this.borrow(&place))
                };
                let is_checked = matches!(method, OfSequence::Get);
                return if is_checked {
                    self.fits(picked, len).and_then(|fits| self.some_if(fits, found))
                } else {
                    found(self)
                };
            }
            (OfSequence::SplitAt, &[middle]) => {
                let zero = self.constant(0usize);
                let left = self.checked(first, len, Picked::Range(zero, middle))?;
                let right = self.checked(first, len, Picked::Range(middle, len))?;
                let halves = [self.borrow(&left)?, self.borrow(&right)?];
                return self.tuple(&halves);
            }
            (OfSequence::Swap, &[one, other]) => {
                let (one, other) = (
                    self.checked(first, len, Picked::Item(one))?,
                    self.checked(first, len, Picked::Item(other))?,
                );
                let values = [self.read(&one)?, self.read(&other)?];
                self.write(&one, values[1]).and_then(|()| self.write(&other, values[0]))?;
            }
            (OfSequence::Fill, &[value]) => {
                self.for_each_index(len, |this, at| {
                    item(this, first, at).and_then(|to| this.write(&to, value))
                })?;
            }
            (OfSequence::CopyFrom, &[source]) => {
                let [source, count] = self
                    .behind_references(Place::Value(source))
                    .and_then(|source| self.items(&source))?;
                let is_as_long = self.binary(Binary::Eq, count, len)?;
                let count = self.op(Op::Check(Reason::OtherLength), &[is_as_long, count, len])?;
                self.for_each_index(count, |this, at| {
                    let value = item(this, source, at).and_then(|from| this.read(&from))?;
                    item(this, first, at).and_then(|to| this.write(&to, value))
                })?;
            }
            _ => bail!(Definition, "device code cannot call a trait's method"),
        }
        Ok(self.unit())
    }
}
