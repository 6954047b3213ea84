//! Random expressions, places and references.

use xp_ir::{Binary, Constant, Data, Math, Message, Op, Reason, Type, Unary, Value};

use super::{Generator, Writer};

/// What is done with a place.
#[derive(Clone, Copy)]
pub(super) struct Use {
    pub writes: bool,
    /// Whether the reference is kept. Then it must not point into an option, which may be emptied meanwhile.
    pub is_kept: bool,
}

const READ: Use = Use { writes: false, is_kept: false };

/// Whether a place of the type `whole` is, holds or refers to one of the type `wanted`.
fn leads_to(whole: &Type, wanted: &Type, is_kept: bool) -> bool {
    match whole {
        _ if whole == wanted => true,
        Type::Option(item) if is_kept && !item.has_references() => false,
        Type::Slice(inner) | Type::Ref(inner) | Type::Array(inner, _) => {
            leads_to(inner, wanted, is_kept)
        }
        // The flag of an option is never written by itself, and so is never borrowed.
        Type::Option(item) if is_kept => leads_to(item, wanted, is_kept),
        _ => whole.parts().any(|part| leads_to(&part, wanted, is_kept)),
    }
}

impl Generator {
    fn nested<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> T {
        self.nesting += 1;
        let made = make(self);
        self.nesting -= 1;
        made
    }

    pub(super) fn number(&mut self) -> Value {
        use Binary::*;
        if self.nesting > 2 {
            let local = self.locals[0];
            return self.get(local.reference);
        }
        self.nested(|this| match this.rng.u32(..if this.nesting > 2 { 12 } else { 20 }) {
            0..2 => {
                let number = this.rng.u64(..7);
                this.int(number)
            }
            2..12 => {
                let place = this
                    .place(&Type::U64, READ, this.locals.len())
                    .expect("a parameter is a number");
                this.get(place)
            }
            12 => {
                let condition = this.condition();
                this.choose(condition, |this, _| this.number())
            }
            13 => {
                // Both sides compute the same expression.
                let (condition, rng) = (this.condition(), this.rng.fork());
                this.choose(condition, |this, _| {
                    this.rng = rng.clone();
                    this.number()
                })
            }
            _ => {
                let operator = this.pick(&[Add, Add, Add, Sub, Mul, Mul, BitXor, BitXor, Shr, Div]);
                let mut operands = [this.number(), this.number()];
                if operator == Div && !this.one_in(10) {
                    operands[1] = this.with(BitOr, operands[1], 1);
                }
                this.op(Op::Binary(operator), &operands)
            }
        })
    }

    pub(super) fn condition(&mut self) -> Value {
        self.nested(|this| {
            if this.one_in(4)
                && let Some(place) = this.place(&Type::Bool, READ, this.locals.len())
            {
                return this.get(place);
            }
            let number = this.number();
            match this.rng.u32(..8) {
                0 if this.nesting < 3 => {
                    let first = this.condition();
                    this.choose(first, |this, holds| {
                        if holds { this.condition() } else { this.builder.constant(false) }
                    })
                }
                1 | 2 => {
                    let operands = [number, this.number()];
                    let is_less = this.op(Op::Binary(Binary::Lt), &operands);
                    this.op(Op::Unary(Unary::Not), &[is_less])
                }
                _ => {
                    let divisor = this.rng.u64(2..4);
                    let rest = this.with(Binary::Rem, number, divisor);
                    this.with(Binary::Eq, rest, 1)
                }
            }
        })
    }

    fn option(&mut self, ty: &Type, item: Option<Value>) -> Value {
        let is_some = self.builder.constant(item.is_some());
        let item = item.unwrap_or_else(|| self.undefined(ty.part(1).unwrap()));
        self.op(Op::Aggregate(ty.clone()), &[is_some, item])
    }

    /// A value of a type without references.
    pub(super) fn value(&mut self, ty: &Type) -> Value {
        if !ty.is_number()
            && self.one_in(3)
            && let Some(place) = self.place(ty, READ, self.locals.len())
        {
            return self.get(place);
        }
        match ty {
            Type::U64 => self.number(),
            Type::Bool => self.condition(),
            Type::Option(item) => {
                let is_some =
                    if self.rng.bool() { self.condition() } else { self.builder.constant(true) };
                self.choose(is_some, |this, holds| {
                    let item = holds.then(|| this.value(item));
                    this.option(ty, item)
                })
            }
            Type::Array(item, len) if *len > 40 || self.one_in(3) => {
                let item = self.value(item);
                self.op(Op::Repeat(*len), &[item])
            }
            Type::Array(item, len) => {
                let few: Vec<_> = (0..3).map(|_| self.nested(|this| this.value(item))).collect();
                let items: Vec<_> = (0..*len).map(|_| self.pick(&few)).collect();
                self.op(Op::Aggregate(ty.clone()), &items)
            }
            _ => {
                let parts: Vec<_> = ty.parts().map(|part| self.value(&part)).collect();
                self.op(Op::Aggregate(ty.clone()), &parts)
            }
        }
    }

    /// A reference to a place of the type, which one of the first `visible` variables leads to.
    pub(super) fn place(&mut self, wanted: &Type, usage: Use, visible: usize) -> Option<Value> {
        let Use { writes, is_kept } = usage;
        let fits = |at: &usize| {
            let (local, ty) = (self.locals[*at], self.builder.type_of(self.locals[*at].reference));
            // The flag of an option is never written by itself.
            (local.is_mutable || !writes)
                && leads_to(ty, wanted, is_kept)
                && (!writes || *wanted != Type::Bool || ty.referent() == Some(wanted))
        };
        let fitting: Vec<_> = (0..visible).filter(fits).collect();
        let at = *self.rng.choice(&fitting)?.max(self.rng.choice(&fitting)?);
        let mut place = self.locals[at].reference;
        loop {
            place = match self.ty(place).referent().unwrap() {
                ty if ty == wanted => return Some(place),
                Type::Ref(_) => self.get(place),
                Type::Array(..) | Type::Slice(_) => {
                    let items = self.items(place);
                    self.some_item(items)
                }
                Type::Option(_) => {
                    let flag = self.op(Op::PartOf(0), &[place]);
                    if *wanted == Type::Bool {
                        return Some(flag);
                    }
                    let is_some = self.get(flag);
                    self.op(Op::Check(Reason::NoValue), &[is_some]);
                    self.op(Op::PartOf(1), &[place])
                }
                ty => {
                    let parts =
                        ty.parts().enumerate().filter(|(_, part)| leads_to(part, wanted, is_kept));
                    let at = self.pick(&parts.map(|(at, _)| at).collect::<Vec<_>>());
                    self.op(Op::PartOf(at), &[place])
                }
            };
        }
    }

    /// The first item and the length of the array or the slice in a place.
    fn items(&mut self, place: Value) -> [Value; 2] {
        if let Some(Type::Array(_, len)) = self.ty(place).referent() {
            return [self.op(Op::PartOf(0), &[place]), self.int(*len as u64)];
        }
        let slice = self.get(place);
        [0, 1].map(|at| self.op(Op::Part(at), &[slice]))
    }

    fn some_item(&mut self, [first, len]: [Value; 2]) -> Value {
        let index = if self.one_in(3) {
            let known = self.builder.constant_of(len).and_then(Constant::integer);
            let index = self.rng.u64(..known.unwrap_or(1) as u64);
            self.int(index)
        } else {
            let number = self.number();
            match self.rng.u32(..60) {
                0 => number,
                1 => self.op(Op::Math(Math::Min), &[number, len]),
                _ => self.op(Op::Binary(Binary::Rem), &[number, len]),
            }
        };
        if !self.one_in(6) {
            return self.item([first, len], index);
        }
        // This is `get_unchecked` after an assertion.
        let is_outside = self.op(Op::Binary(Binary::Ge), &[index, len]);
        self.when(is_outside, |this| _ = this.op(Op::Fail(Message::plain("outside")), &[]));
        let index = self.op(Op::Assume, &[index, len]);
        self.op(Op::Offset, &[first, index])
    }

    /// The items of a slice, of an array of numbers, or of a constant table.
    fn some_items(&mut self, writes: bool, visible: usize) -> Option<[Value; 2]> {
        if !writes && self.one_in(5) {
            let table = Data::Stored([3u64, 1, 4, 1, 5].map(Constant::from).into());
            // SAFETY: the items have the type that the reference points to.
            let first =
                self.builder.constant(unsafe { Constant::new(Type::U64.reference(), table) });
            return Some([first, self.int(5)]);
        }
        let local = self.locals[self.rng.usize(..visible)];
        let mut ty = self.ty(local.reference).referent()?.clone();
        while !matches!(&ty, Type::Array(item, _) | Type::Slice(item) if **item == Type::U64) {
            ty = ty.referent().cloned().or_else(|| ty.part(1))?;
        }
        self.place(&ty, Use { writes, is_kept: true }, visible).map(|place| self.items(place))
    }

    /// A value that refers to what the first `visible` variables lead to.
    pub(super) fn borrowed(&mut self, ty: &Type, writes: bool, visible: usize) -> Option<Value> {
        let first = self.borrowed_once(ty, writes, visible)?;
        if self.rng.bool() {
            return Some(first);
        }
        let condition = self.condition();
        Some(self.choose(condition, |this, holds| {
            if holds { first } else { this.borrowed_once(ty, writes, visible).unwrap_or(first) }
        }))
    }

    fn borrowed_once(&mut self, ty: &Type, writes: bool, visible: usize) -> Option<Value> {
        if let Type::Ref(referent) = ty {
            return self.place(referent, Use { writes, is_kept: true }, visible);
        } else if let Type::Array(item, _) = ty {
            let items = [
                self.borrowed_once(item, writes, visible)?,
                self.borrowed_once(item, writes, visible)?,
            ];
            return Some(self.op(Op::Aggregate(ty.clone()), &items));
        }
        let [first, len] = (0..4).find_map(|_| self.some_items(writes, visible))?;
        let number = self.number();
        if let Type::Slice(_) = ty {
            // This is `&items[start..]`.
            let fixed = self.rng.u64(..2);
            let start =
                if self.rng.bool() { self.with(Binary::Rem, number, 2) } else { self.int(fixed) };
            let fits = self.op(Op::Binary(Binary::Le), &[start, len]);
            let start = self.op(Op::Check(Reason::Range), &[fits, start, len, len]);
            let parts = [
                self.op(Op::Offset, &[first, start]),
                self.op(Op::Binary(Binary::Sub), &[len, start]),
            ];
            return Some(self.op(Op::Aggregate(ty.clone()), &parts));
        }
        // This is `items.get(index)`.
        let index = self.with(Binary::Rem, number, 4);
        let fits = self.op(Op::Binary(Binary::Lt), &[index, len]);
        Some(self.choose(fits, |this, holds| {
            let item = holds.then(|| {
                let index = this.op(Op::Assume, &[index, len]);
                this.op(Op::Offset, &[first, index])
            });
            this.option(ty, item)
        }))
    }
}
