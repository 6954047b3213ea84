//! The functions of `core` that device code can call by their paths.

use xp_ir::{Binary, Op, Type, Value};

use super::places::Place;
use super::{Lowering, Sort};
use crate::{Result, bail};

/// A longer array is not expected to stay in registers, and is filled in a loop.
pub(super) const MOST_WRITTEN_OUT: usize = 16;

/// A function of `core`.
#[derive(Clone, Copy)]
#[allow(missing_docs, reason = "they have the names of their modules and functions")]
pub enum Standard {
    MemSwap,
    MemReplace,
    CmpMin,
    CmpMax,
    ArrayFromFn,
    IterZip,
    IterOnce,
    IterRepeat,
    IterSuccessors,
    IterFromFn,
}

impl Lowering<'_> {
    pub(super) fn standard(
        &mut self,
        function: Standard,
        told: Option<Type>,
        arguments: &[Value],
    ) -> Result<Value> {
        match (function, told, arguments) {
            (Standard::MemSwap, _, &[first, second]) => {
                let [first, second] = [first, second].map(Place::Memory);
                let values = [self.read(&first)?, self.read(&second)?];
                self.write(&first, values[1]).and_then(|()| self.write(&second, values[0]))?;
                Ok(self.unit())
            }
            (Standard::MemReplace, _, &[target, new]) => {
                let old = self.load(target)?;
                self.write(&Place::Memory(target), new).map(|()| old)
            }
            // Of two that are equal, `min` gives the first and `max` the second.
            (Standard::CmpMin | Standard::CmpMax, _, &[first, second]) => {
                let is_less = self.operator(Binary::Lt, second, first)?;
                let [less, other] = if matches!(function, Standard::CmpMin) {
                    [second, first]
                } else {
                    [first, second]
                };
                self.choose(is_less, |_| Ok(less), |_| Ok(other))
            }
            (Standard::ArrayFromFn, Some(Type::Array(_, len)), &[function]) => {
                let function = Place::Memory(self.variable(function)?);
                self.array_of(len, |this, at| this.invoke(&function, &[at]))
            }
            (Standard::IterZip, _, &[first, second]) => {
                self.iterator(first).and_then(|first| self.adapt(Sort::Zipped, first, &[second]))
            }
            (Standard::IterOnce, _, &[item]) => {
                let yes = self.constant(true);
                self.some_if(yes, |_| Ok(item)).and_then(|option| self.make(Sort::Once, &[option]))
            }
            (Standard::IterRepeat, _, _) => self.make(Sort::Repeated, arguments),
            (Standard::IterSuccessors, _, _) => self.make(Sort::Successors, arguments),
            (Standard::IterFromFn, _, _) => self.make(Sort::Generated, arguments),
            _ => bail!(Definition, "device code cannot call this function so"),
        }
    }

    /// An array whose items `item` gives in order, for their positions.
    pub(super) fn array_of(
        &mut self,
        len: usize,
        mut item: impl FnMut(&mut Self, Value) -> Result<Value>,
    ) -> Result<Value> {
        if (1..=MOST_WRITTEN_OUT).contains(&len) {
            let one = |at: usize| {
                let at = self.constant(at);
                item(self, at)
            };
            let items = (0..len).map(one).collect::<Result<Vec<_>>>()?;
            return self.op(Op::Aggregate(Type::Array(self.ty(items[0]).into(), len)), &items);
        }
        let (mut array, count) = (self.new_slot(), self.constant(len));
        self.for_each_index(count, |this, at| {
            let value = item(this, at)?;
            let place = this.slot_place(&mut array, Type::Array(this.ty(value).into(), len))?;
            let [first, _] = this.items(&place)?;
            this.op(Op::Offset, &[first, at]).and_then(|to| this.write(&Place::Memory(to), value))
        })?;
        self.read_slot(&array)
    }
}
