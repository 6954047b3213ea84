//! The methods that run an iterator. Each is the loop that one would write for it.

use xp_ir::{Binary, Constant, Op, Type, Value};

use super::Lowering;
use super::adaptors::Slot;
use super::iterators::End;
use super::places::Place;
use crate::{Result, bail};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Consumer {
    Next,
    NextBack,
    Nth,
    Len,
    Count,
    Sum,
    Product,
    Fold,
    ForEach,
    Reduce,
    Last,
    Any,
    All,
    Position,
    LastPosition,
    Find,
    FindLast,
    FindMap,
    /// `min` or `max`, which compare the items themselves, by a function, or by keys.
    Extreme {
        is_max: bool,
        by: Ranking,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ranking {
    Items,
    Function,
    Keys,
}

/// An `Option` that a loop fills.
struct Finding {
    has_value: Place,
    value: Slot,
}

impl Lowering<'_> {
    fn place_of(&mut self, start: impl Into<Constant>) -> Result<Place> {
        let start = self.constant(start);
        self.variable(start).map(Place::Memory)
    }

    /// The option that `search` finds.
    fn finding(
        &mut self,
        search: impl FnOnce(&mut Self, &mut Finding) -> Result<()>,
    ) -> Result<Value> {
        let mut finding = Finding { has_value: self.place_of(false)?, value: self.new_slot() };
        search(self, &mut finding)?;
        let has_value = self.read(&finding.has_value)?;
        self.some_if(has_value, |this| this.read_slot(&finding.value))
    }

    fn note(&mut self, finding: &mut Finding, value: Value) -> Result<()> {
        let yes = self.constant(true);
        self.write(&finding.has_value, yes)
            .and_then(|()| self.write_slot(&mut finding.value, value))
    }

    /// What `next` makes of `start` and the first item, of that and the second item, and so on.
    fn folded(
        &mut self,
        iterator: &Place,
        start: Value,
        next: impl FnOnce(&mut Self, Value, Value) -> Result<Value>,
    ) -> Result<Value> {
        let total = Place::Memory(self.variable(start)?);
        self.run(iterator, End::Front, |this, item, _| {
            let new = this.read(&total).and_then(|old| next(this, old, item))?;
            this.write(&total, new)
        })?;
        self.read(&total)
    }

    /// `told` is the type of a sum or a product.
    pub(super) fn consume(
        &mut self,
        method: Consumer,
        told: Option<Type>,
        own: &Place,
        arguments: &[Value],
    ) -> Result<Value> {
        let own = &match self.behind_references(own.clone())? {
            place @ Place::Memory(_) => place,
            temporary => {
                Place::Memory(self.read(&temporary).and_then(|value| self.variable(value))?)
            }
        };
        let (zero, one) = (self.constant(0usize), self.constant(1usize));
        let function =
            arguments.last().map(|&last| self.variable(last).map(Place::Memory)).transpose()?;
        match (method, told, arguments, &function) {
            (Consumer::Next | Consumer::NextBack | Consumer::Nth, ..) => {
                self.finding(|this, finding| {
                    let end = if method == Consumer::NextBack { End::Back } else { End::Front };
                    this.scope(|this, done| {
                        this.advance(own, arguments.first().copied().unwrap_or(zero), end, done)?;
                        this.pull(own, end, done).and_then(|item| this.note(finding, item))
                    })
                })
            }
            (Consumer::Len, ..) => self.length(own),
            (Consumer::Count, ..) => {
                self.folded(own, zero, |this, count, _| this.binary(Binary::Add, count, one))
            }
            (Consumer::Sum | Consumer::Product, Some(ty), [], _) => {
                self.total(own, &ty, method == Consumer::Sum)
            }
            (Consumer::Fold, _, &[start, _], Some(function)) => {
                self.folded(own, start, |this, total, item| this.invoke(function, &[total, item]))
            }
            (Consumer::ForEach, _, [_], Some(function)) => self
                .run(own, End::Front, |this, item, _| this.invoke(function, &[item]).map(drop))
                .map(|()| self.unit()),
            (Consumer::Last, ..) => self.finding(|this, last| {
                this.run(own, End::Front, |this, item, _| this.note(last, item))
            }),
            (Consumer::Reduce, _, [_], Some(function)) => self.reduced(
                own,
                |_, item| Ok(item),
                |this, total, item| this.invoke(function, &[total, item]),
            ),
            (Consumer::Extreme { is_max, by }, ..) => {
                self.extreme(own, is_max, by, function.as_ref())
            }
            (Consumer::Any | Consumer::All, _, [_], Some(test)) => {
                let outcome = self.place_of(method == Consumer::All)?;
                self.run(own, End::Front, |this, item, done| {
                    let holds = this.invoke(test, &[item])?;
                    let (decides, decided) = (
                        if method == Consumer::Any { holds } else { this.not(holds)? },
                        this.constant(method == Consumer::Any),
                    );
                    this.when(decides, |this| {
                        this.write(&outcome, decided).and_then(|()| this.exit(done))
                    })
                })?;
                self.read(&outcome)
            }
            (_, _, [_], Some(test)) => self.search(method, own, test),
            _ => bail!(Definition, "device code cannot call a trait's method"),
        }
    }

    fn total(&mut self, iterator: &Place, ty: &Type, is_sum: bool) -> Result<Value> {
        // As in Rust, an empty sum of real floats is a negative zero; and the crate `half` adds in `f32`.
        let start = self.constant(if !is_sum {
            1.0
        } else if ty.is_float() {
            -0.0
        } else {
            0f64
        });
        let start = self.op(Op::Cast(ty.widened()), &[start])?;
        let total = self.folded(iterator, start, |this, total, item| {
            let item = this.owned(Place::Value(item))?;
            let item = this.op(Op::Cast(ty.widened()), &[item])?;
            this.binary(if is_sum { Binary::Add } else { Binary::Mul }, total, item)
        })?;
        self.op(Op::Cast(ty.clone()), &[total])
    }

    /// The first item, combined with each later one in turn. Each item goes through `prepare` before that.
    fn reduced(
        &mut self,
        iterator: &Place,
        prepare: impl FnOnce(&mut Self, Value) -> Result<Value>,
        combine: impl FnOnce(&mut Self, Value, Value) -> Result<Value>,
    ) -> Result<Value> {
        self.finding(|this, finding| {
            this.run(iterator, End::Front, |this, item, _| {
                let item = prepare(this, item)?;
                let (total, has_begun) = (
                    this.slot_place(&mut finding.value, this.ty(item))?,
                    this.read(&finding.has_value)?,
                );
                let both = |this: &mut Self| {
                    this.read(&total).and_then(|total| combine(this, total, item))
                };
                this.choose(has_begun, both, |_| Ok(item)).and_then(|new| this.note(finding, new))
            })
        })
    }

    /// Among equals, `min` gives the first and `max` the last.
    fn extreme(
        &mut self,
        iterator: &Place,
        is_max: bool,
        by: Ranking,
        function: Option<&Place>,
    ) -> Result<Value> {
        let keeps = if is_max { Binary::Gt } else { Binary::Le };
        let with_key = |this: &mut Self, item| match function.filter(|_| by == Ranking::Keys) {
            Some(key) => {
                this.invoke_on_reference(key, item).and_then(|key| this.tuple(&[key, item]))
            }
            None => Ok(item),
        };
        let found = self.reduced(iterator, with_key, |this, best, item| {
            let stays = match (by, function) {
                (Ranking::Function, Some(function)) => {
                    let pair = [this.variable(best)?, this.variable(item)?];
                    this.invoke(function, &pair).and_then(|order| this.has_order(order, keeps))?
                }
                (Ranking::Keys, _) => {
                    let keys = [this.op(Op::Part(0), &[best])?, this.op(Op::Part(0), &[item])?];
                    this.operator(keeps, keys[0], keys[1])?
                }
                _ => this.operator(keeps, best, item)?,
            };
            this.choose(stays, |_| Ok(best), |_| Ok(item))
        })?;
        if by != Ranking::Keys {
            return Ok(found);
        }
        let (has_value, pair) = (self.op(Op::Part(0), &[found])?, self.op(Op::Part(1), &[found])?);
        self.some_if(has_value, |this| this.op(Op::Part(1), &[pair]))
    }

    /// The methods that stop at the first item that passes a test.
    fn search(&mut self, method: Consumer, iterator: &Place, test: &Place) -> Result<Value> {
        let is_backwards = matches!(method, Consumer::LastPosition | Consumer::FindLast);
        let (passed, one) = (self.place_of(0usize)?, self.constant(1usize));
        self.finding(|this, finding| {
            this.run(
                iterator,
                if is_backwards { End::Back } else { End::Front },
                |this, item, done| {
                    let count = this.read(&passed)?;
                    let (passes, found) = match method {
                        Consumer::Position => (this.invoke(test, &[item])?, count),
                        Consumer::LastPosition => {
                            (this.invoke(test, &[item])?, this.length(iterator)?)
                        }
                        Consumer::FindMap => {
                            let option = Place::Value(this.invoke(test, &[item])?);
                            (this.has_value(&option)?, this.read_part(&option, 1)?)
                        }
                        _ => (this.invoke_on_reference(test, item)?, item),
                    };
                    this.when(passes, |this| {
                        this.note(finding, found).and_then(|()| this.exit(done))
                    })?;
                    this.binary(Binary::Add, count, one).and_then(|more| this.write(&passed, more))
                },
            )
        })
    }
}
