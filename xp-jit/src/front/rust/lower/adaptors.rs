//! The steps of iterators that are not [plain](super::iterators), such as those with closures.
//!
//! One step gives an item, or else jumps: to the end if there are no more, or back for another try if it has dropped an item.
//! So a `filter` is a `continue` in the loop that runs it, and a chain of adaptors is one loop.

use xp_ir::{Binary, Label, Math, Op, Type, Value};

use super::iterators::{End, is_indexed, is_plain};
use super::places::Place;
use super::{Lowering, Sort};
use crate::fuse::ill_formed;
use crate::{Result, bail};

/// What a step leaves if it gives no item.
#[derive(Clone, Copy)]
struct Exits {
    done: Label,
    again: Label,
}

/// A variable whose type is known only once something is written to it.
pub(super) struct Slot {
    depth: usize,
    variable: Option<Value>,
}

/// Whether a step of an iterator of this type may have to be tried again.
fn may_retry(ty: &Type) -> bool {
    use Sort::*;
    match Sort::of(ty) {
        Ok(Filtered | FilterMapped | SkippedWhile | Flattened) => true,
        Ok(Chained) => ty.parts().any(|part| may_retry(&part)),
        Ok(Once | Repeated | Successors | Generated | Strided) => false,
        Ok(_) => ty.part(0).is_some_and(|inner| may_retry(&inner)),
        Err(_) => ty.referent().is_some_and(may_retry),
    }
}

impl Lowering<'_> {
    pub(super) fn new_slot(&self) -> Slot {
        Slot { depth: self.builder.depth(), variable: None }
    }

    pub(super) fn slot_place(&mut self, slot: &mut Slot, ty: Type) -> Result<Place> {
        let variable = match slot.variable {
            Some(known) => known,
            // SAFETY: each user of a slot reads it only where it has written it.
            None => unsafe { self.builder.lasting_variable(slot.depth, ty) }.map_err(ill_formed)?,
        };
        Ok(Place::Memory(*slot.variable.insert(variable)))
    }

    pub(super) fn write_slot(&mut self, slot: &mut Slot, value: Value) -> Result<()> {
        self.slot_place(slot, self.ty(value)).and_then(|place| self.write(&place, value))
    }

    pub(super) fn read_slot(&mut self, slot: &Slot) -> Result<Value> {
        self.load(slot.variable.expect("code that writes the slot has been lowered"))
    }

    /// `a.saturating_sub(b)`, in steps that are folded for constants.
    pub(super) fn difference_or_zero(&mut self, a: Value, b: Value) -> Result<Value> {
        self.op(Op::Math(Math::Max), &[a, b]).and_then(|most| self.binary(Binary::Sub, most, b))
    }

    /// Runs `body` with each item of the iterator in a place, and with the label of the loop.
    pub(super) fn run(
        &mut self,
        iterator: &Place,
        end: End,
        body: impl FnOnce(&mut Self, Value, Label) -> Result<()>,
    ) -> Result<()> {
        let iterator = &self.behind_references(iterator.clone())?;
        self.forever(|this, done| {
            if this.is_short(iterator) {
                this.builder.mark_short(done);
            }
            if this.steps_plainly(iterator, end) {
                let has_more = this.has_more(iterator)?;
                let round = |this: &mut Self| {
                    this.next(iterator, end).and_then(|item| body(this, item, done))
                };
                return this.branch(has_more, round, |this| this.exit(done));
            }
            this.scope(|this, again| {
                this.step(iterator, end, Exits { done, again })
                    .and_then(|item| body(this, item, done))
            })
        })
    }

    fn steps_plainly(&self, iterator: &Place, end: End) -> bool {
        (if end == End::Front { is_plain } else { is_indexed })(&self.type_at(iterator))
    }

    /// The next item. Without one, the code leaves `done`.
    pub(super) fn pull(&mut self, iterator: &Place, end: End, done: Label) -> Result<Value> {
        if !may_retry(&self.type_at(iterator)) {
            return self.step(iterator, end, Exits { done, again: done });
        }
        let mut found = self.new_slot();
        self.forever(|this, has_found| {
            this.scope(|this, again| {
                let item = this.step(iterator, end, Exits { done, again })?;
                this.write_slot(&mut found, item).and_then(|()| this.exit(has_found))
            })
        })?;
        self.read_slot(&found)
    }

    fn exit_unless(&mut self, holds: Value, label: Label) -> Result<()> {
        self.branch(holds, |_| Ok(()), |this| this.exit(label))
    }

    /// The value of an option. For `None` the code leaves the label.
    fn value_or_exit(&mut self, option: Value, label: Label) -> Result<Value> {
        let option = Place::Value(option);
        self.has_value(&option).and_then(|has_value| self.exit_unless(has_value, label))?;
        self.read_part(&option, 1)
    }

    fn set_flag(&mut self, iterator: &Place, at: usize, holds: bool) -> Result<()> {
        let (flag, value) = (self.part(iterator, at)?, self.constant(holds));
        self.write(&flag, value)
    }

    pub(super) fn is_unset(&mut self, iterator: &Place, flag: usize) -> Result<Value> {
        self.read_part(iterator, flag).and_then(|flag| self.not(flag))
    }

    fn is_positive(&mut self, count: Value) -> Result<Value> {
        let zero = self.constant(0usize);
        self.binary(Binary::Ne, count, zero)
    }

    fn step(&mut self, iterator: &Place, end: End, exits: Exits) -> Result<Value> {
        let iterator = &self.behind_references(iterator.clone())?;
        if self.steps_plainly(iterator, end) {
            self.has_more(iterator).and_then(|has_more| self.exit_unless(has_more, exits.done))?;
            return self.next(iterator, end);
        }
        let (sort, inner) = self.opened(iterator)?;
        match sort {
            Sort::Reversed => self.step(&inner, end.other(), exits),
            Sort::Copied => self.step(&inner, end, exits).and_then(|item| self.load(item)),
            Sort::Enumerated | Sort::Zipped | Sort::Taken | Sort::Skipped | Sort::Strided
                if end == End::Back =>
            {
                self.step_from_the_back(iterator, exits)
            }
            Sort::Enumerated => {
                self.step(&inner, end, exits).and_then(|item| self.numbered(iterator, item))
            }
            Sort::Zipped => {
                let second = self.part(iterator, 1)?;
                let pair = [self.step(&inner, end, exits)?, self.pull(&second, end, exits.done)?];
                self.tuple(&pair)
            }
            Sort::Taken => {
                let (count, one) = (self.part(iterator, 1)?, self.constant(1usize));
                let left = self.read(&count)?;
                self.is_positive(left)
                    .and_then(|has_more| self.exit_unless(has_more, exits.done))?;
                let item = self.step(&inner, end, exits)?;
                self.binary(Binary::Sub, left, one)
                    .and_then(|less| self.write(&count, less))
                    .map(|()| item)
            }
            Sort::Skipped => self
                .skip_what_is_due(iterator, exits.done)
                .and_then(|()| self.step(&inner, end, exits)),
            Sort::Strided => {
                let (has_begun, step, one) = (
                    self.read_part(iterator, 2)?,
                    self.read_part(iterator, 1)?,
                    self.constant(1usize),
                );
                self.when(has_begun, |this| {
                    this.binary(Binary::Sub, step, one)
                        .and_then(|gap| this.advance(&inner, gap, end, exits.done))
                })?;
                self.set_flag(iterator, 2, true).and_then(|()| self.pull(&inner, end, exits.done))
            }
            Sort::Chained => self.step_through_both(iterator, end, exits),
            Sort::Flattened if end == End::Front => self.step_through_each(iterator, exits),
            Sort::Flattened => unreachable!("rustc refuses that, since it is not `Backwards`"),
            Sort::Repeated => self.read(&inner),
            Sort::Generated => {
                self.invoke(&inner, &[]).and_then(|option| self.value_or_exit(option, exits.done))
            }
            Sort::Once | Sort::Successors => {
                let item =
                    self.read(&inner).and_then(|option| self.value_or_exit(option, exits.done))?;
                let next = match sort {
                    Sort::Once => self.none(&self.type_at(&inner))?,
                    _ => self
                        .part(iterator, 1)
                        .and_then(|function| self.invoke_on_reference(&function, item))?,
                };
                self.write(&inner, next).map(|()| item)
            }
            _ => self.step_with_function(iterator, end, exits),
        }
    }

    fn step_with_function(&mut self, iterator: &Place, end: End, exits: Exits) -> Result<Value> {
        let ((sort, inner), function) = (self.opened(iterator)?, self.part(iterator, 1)?);
        if sort == Sort::TakenWhile {
            self.is_unset(iterator, 2).and_then(|goes_on| self.exit_unless(goes_on, exits.done))?;
        }
        let item = self.step(&inner, end, exits)?;
        match sort {
            Sort::Mapped => return self.invoke(&function, &[item]),
            Sort::FilterMapped | Sort::MappedWhile => {
                let option = self.invoke(&function, &[item])?;
                return self.value_or_exit(
                    option,
                    if sort == Sort::MappedWhile { exits.done } else { exits.again },
                );
            }
            Sort::Scanned => {
                let (state, function) = (self.borrow(&function)?, self.part(iterator, 2)?);
                return self
                    .invoke(&function, &[state, item])
                    .and_then(|option| self.value_or_exit(option, exits.done));
            }
            Sort::Inspected => _ = self.invoke_on_reference(&function, item)?,
            Sort::Filtered => self
                .invoke_on_reference(&function, item)
                .and_then(|passes| self.exit_unless(passes, exits.again))?,
            Sort::TakenWhile => {
                let passes = self.invoke_on_reference(&function, item)?;
                self.branch(
                    passes,
                    |_| Ok(()),
                    |this| this.set_flag(iterator, 2, true).and_then(|()| this.exit(exits.done)),
                )?;
            }
            Sort::SkippedWhile => {
                let is_skipping = self.is_unset(iterator, 2)?;
                let skips =
                    self.and(is_skipping, |this| this.invoke_on_reference(&function, item))?;
                self.when(skips, |this| this.exit(exits.again))?;
                self.set_flag(iterator, 2, true)?;
            }
            _ => bail!(Definition, "device code cannot run through {}", self.type_at(iterator)),
        }
        Ok(item)
    }

    /// Drops the items that a `skip` has yet to drop.
    fn skip_what_is_due(&mut self, skipped: &Place, done: Label) -> Result<()> {
        let (inner, count, zero) =
            (self.part(skipped, 0)?, self.part(skipped, 1)?, self.constant(0usize));
        let due = self.read(&count)?;
        let is_due = self.is_positive(due)?;
        self.write(&count, zero)?;
        self.when(is_due, |this| this.advance(&inner, due, End::Front, done))
    }

    /// The last item of an adaptor that counts from the front, and so needs the length of its inner iterator.
    fn step_from_the_back(&mut self, iterator: &Place, exits: Exits) -> Result<Value> {
        let ((sort, inner), other, one) =
            (self.opened(iterator)?, self.part(iterator, 1)?, self.constant(1usize));
        let (own_len, len) = (self.length(iterator)?, self.length(&inner)?);
        self.is_positive(own_len).and_then(|has_more| self.exit_unless(has_more, exits.done))?;
        let beyond = match sort {
            Sort::Taken | Sort::Zipped => self.binary(Binary::Sub, len, own_len)?,
            Sort::Strided => {
                let is_first = self
                    .is_unset(iterator, 2)
                    .and_then(|is_first| self.op(Op::Cast(Type::U64), &[is_first]))?;
                let (rest, step) = (self.binary(Binary::Sub, len, is_first)?, self.read(&other)?);
                self.binary(Binary::Rem, rest, step)?
            }
            _ => self.constant(0usize),
        };
        self.advance(&inner, beyond, End::Back, exits.done)?;
        let (item, position) =
            (self.pull(&inner, End::Back, exits.done)?, self.binary(Binary::Sub, own_len, one)?);
        match sort {
            Sort::Taken => self.write(&other, position).map(|()| item),
            Sort::Enumerated => {
                let number = self
                    .read(&other)
                    .and_then(|first| self.binary(Binary::Add, first, position))?;
                self.tuple(&[number, item])
            }
            Sort::Zipped => {
                let beyond =
                    self.length(&other).and_then(|len| self.binary(Binary::Sub, len, own_len))?;
                self.advance(&other, beyond, End::Back, exits.done)?;
                self.pull(&other, End::Back, exits.done)
                    .and_then(|second| self.tuple(&[item, second]))
            }
            _ => Ok(item),
        }
    }

    /// A step of a `chain`.
    fn step_through_both(&mut self, chain: &Place, end: End, exits: Exits) -> Result<Value> {
        let (mut found, near) = (self.new_slot(), usize::from(end == End::Back));
        self.scope(|this, has_found| {
            let (iterator, goes_on) = (this.part(chain, near)?, this.is_unset(chain, 2 + near)?);
            this.when(goes_on, |this| {
                this.scope(|this, done| {
                    let item = this.step(&iterator, end, Exits { done, ..exits })?;
                    this.write_slot(&mut found, item).and_then(|()| this.exit(has_found))
                })?;
                this.set_flag(chain, 2 + near, true)
            })?;
            let iterator = this.part(chain, 1 - near)?;
            this.step(&iterator, end, exits).and_then(|item| this.write_slot(&mut found, item))
        })?;
        self.read_slot(&found)
    }

    /// A step of a `flatten`.
    fn step_through_each(&mut self, flattened: &Place, exits: Exits) -> Result<Value> {
        let (outer, current, mut found) =
            (self.part(flattened, 0)?, self.part(flattened, 1)?, self.new_slot());
        let needs_another = self.is_unset(flattened, 2)?;
        self.when(needs_another, |this| {
            // The outer iterator counts as ended until it has given an item.
            this.is_unset(flattened, 3)
                .and_then(|goes_on| this.exit_unless(goes_on, exits.done))?;
            this.set_flag(flattened, 3, true)?;
            let next =
                this.pull(&outer, End::Front, exits.done).and_then(|items| this.iterator(items))?;
            this.set_flag(flattened, 3, false)?;
            this.write(&current, next).and_then(|()| this.set_flag(flattened, 2, true))
        })?;
        self.scope(|this, has_found| {
            this.scope(|this, done| {
                let item = this.step(&current, End::Front, Exits { done, ..exits })?;
                this.write_slot(&mut found, item).and_then(|()| this.exit(has_found))
            })?;
            this.set_flag(flattened, 2, false).and_then(|()| this.exit(exits.again))
        })?;
        self.read_slot(&found)
    }

    /// The type of the iterators that an iterator's items become. It is found by lowering a step, which is then thrown away.
    pub(super) fn type_of_inner_iterators(&mut self, iterator: Value) -> Result<Type> {
        let label = self.builder.label();
        let trial = self.block(|this| {
            let place = Place::Memory(this.variable(iterator)?);
            let items = this.step(&place, End::Front, Exits { done: label, again: label })?;
            Ok(vec![this.iterator(items)?])
        })?;
        Ok(self.ty(trial.yields[0]))
    }

    /// The number of items of an iterator that knows it. An endless one has the greatest.
    pub(super) fn length(&mut self, iterator: &Place) -> Result<Value> {
        let (iterator, one) = (&self.behind_references(iterator.clone())?, self.constant(1usize));
        if is_indexed(&self.type_at(iterator)) {
            let has_more = self.has_more(iterator)?;
            let len = |this: &mut Self| {
                this.last(iterator).and_then(|last| this.binary(Binary::Add, last, one))
            };
            return self.choose(has_more, len, |this| Ok(this.constant(0usize)));
        }
        let (sort, inner) = self.opened(iterator)?;
        let len = match sort {
            Sort::Once => {
                return self
                    .has_value(&inner)
                    .and_then(|has_value| self.op(Op::Cast(Type::U64), &[has_value]));
            }
            Sort::Repeated => return Ok(self.constant(u64::MAX)),
            _ => self.length(&inner)?,
        };
        match sort {
            Sort::Reversed | Sort::Copied | Sort::Enumerated | Sort::Mapped | Sort::Inspected => {
                Ok(len)
            }
            Sort::Taken => self
                .read_part(iterator, 1)
                .and_then(|most| self.op(Op::Math(Math::Min), &[len, most])),
            Sort::Skipped => {
                self.read_part(iterator, 1).and_then(|due| self.difference_or_zero(len, due))
            }
            Sort::Zipped => {
                let other = self.part(iterator, 1).and_then(|other| self.length(&other))?;
                self.op(Op::Math(Math::Min), &[len, other])
            }
            Sort::Strided => {
                let (has_begun, step) =
                    (self.read_part(iterator, 2)?, self.read_part(iterator, 1)?);
                self.choose(
                    has_begun,
                    |this| this.binary(Binary::Div, len, step),
                    |this| this.op(Op::Math(Math::DivCeil), &[len, step]),
                )
            }
            _ => bail!(
                Definition,
                "device code cannot tell the length of {}",
                self.type_at(iterator)
            ),
        }
    }

    /// Drops so many items, or all if there are fewer. That takes no loop unless a closure has to see them.
    /// It goes to `done` when such an iterator ends, because some would give items again afterwards.
    pub(super) fn advance(
        &mut self,
        iterator: &Place,
        count: Value,
        end: End,
        done: Label,
    ) -> Result<()> {
        let iterator = &self.behind_references(iterator.clone())?;
        let ty = self.type_at(iterator);
        match (self.opened(iterator)?, end) {
            _ if self
                .builder
                .constant_of(count)
                .is_some_and(|count| count.integer() == Some(0)) =>
            {
                Ok(())
            }
            _ if is_indexed(&ty) => self.skip(iterator, count, end),
            ((Sort::Copied, inner), _) | ((Sort::Enumerated, inner), End::Back) => {
                self.advance(&inner, count, end, done)
            }
            ((Sort::Reversed, inner), _) => self.advance(&inner, count, end.other(), done),
            ((Sort::Enumerated, inner), End::Front) => {
                let counter = self.part(iterator, 1)?;
                let later = self
                    .read(&counter)
                    .and_then(|number| self.binary(Binary::Add, number, count))?;
                self.write(&counter, later).and_then(|()| self.advance(&inner, count, end, done))
            }
            ((Sort::Taken, inner), End::Front) => {
                let most = self.part(iterator, 1)?;
                let left = self.read(&most)?;
                let dropped = self.op(Op::Math(Math::Min), &[left, count])?;
                self.binary(Binary::Sub, left, dropped).and_then(|left| self.write(&most, left))?;
                self.advance(&inner, dropped, end, done)
            }
            ((Sort::Skipped, inner), End::Front) => self
                .skip_what_is_due(iterator, done)
                .and_then(|()| self.advance(&inner, count, end, done)),
            ((Sort::Zipped, first), End::Front) if is_plain(&ty) => {
                let (second, len) = (self.part(iterator, 1)?, self.length(iterator)?);
                let dropped = self.op(Op::Math(Math::Min), &[len, count])?;
                self.advance(&first, dropped, end, done)
                    .and_then(|()| self.advance(&second, dropped, end, done))
            }
            _ => {
                let zero = self.constant(0usize);
                let rounds = self.make(Sort::Range, &[zero, count])?;
                self.for_each(rounds, |this, _, _| this.pull(iterator, end, done).map(drop))
            }
        }
    }
}
