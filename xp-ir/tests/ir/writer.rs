//! Writes instructions in the patterns that the Rust front end uses.

use xp_ir::{Binary, Block, Builder, Constant, Data, Label, Op, Reason, Type, Value};

/// The steps for anything that holds a builder. Each panics if its operands have the wrong types.
pub trait Writer: Sized {
    fn builder(&mut self) -> &mut Builder;

    fn add(&mut self, op: Op, operands: &[Value], blocks: Vec<Block>) -> Vec<Value> {
        // SAFETY: the tests' functions keep to their own memory, and the interpreter checks each access.
        unsafe { self.builder().push(op, operands, blocks) }.unwrap()
    }

    fn op(&mut self, op: Op, operands: &[Value]) -> Value {
        self.add(op, operands, Vec::new())[0]
    }

    fn ty(&mut self, value: Value) -> Type {
        self.builder().type_of(value).clone()
    }

    fn int(&mut self, number: u64) -> Value {
        self.builder().constant(number)
    }

    fn undefined(&mut self, ty: Type) -> Value {
        // SAFETY: the value goes into a `None`, or stands for the result of code that does not come back.
        self.builder().constant(unsafe { Constant::new(ty, Data::Undefined) })
    }

    /// An operator whose second operand is a constant.
    fn with(&mut self, operator: Binary, left: Value, right: u64) -> Value {
        let right = self.int(right);
        self.op(Op::Binary(operator), &[left, right])
    }

    fn var(&mut self, start: Value) -> Value {
        let ty = self.ty(start);
        self.op(Op::Variable(ty), &[start])
    }

    fn get(&mut self, reference: Value) -> Value {
        self.op(Op::Load, &[reference])
    }

    fn set(&mut self, reference: Value, value: Value) {
        self.op(Op::Store, &[reference, value]);
    }

    fn exit(&mut self, label: Label) {
        self.add(Op::Exit(label), &[], Vec::new());
    }

    /// A reference to the item at an index, which is checked.
    fn item(&mut self, [first, len]: [Value; 2], index: Value) -> Value {
        let fits = self.op(Op::Binary(Binary::Lt), &[index, len]);
        let index = self.op(Op::Check(Reason::Index), &[fits, index, len]);
        self.op(Op::Offset, &[first, index])
    }

    fn inner(&mut self, fill: impl FnOnce(&mut Self) -> Vec<Value>) -> Block {
        self.builder().open(&[]).unwrap();
        let yields = fill(self);
        self.builder().close(&yields)
    }

    /// A branch whose sides give a value. `side` is told which side it fills.
    fn choose(
        &mut self,
        condition: Value,
        mut side: impl FnMut(&mut Self, bool) -> Value,
    ) -> Value {
        let sides = [true, false].map(|holds| self.inner(|this| vec![side(this, holds)]));
        self.add(Op::If, &[condition], sides.into())[0]
    }

    fn either(&mut self, condition: Value, mut side: impl FnMut(&mut Self, bool)) {
        let sides = [true, false].map(|holds| {
            self.inner(|this| {
                side(this, holds);
                Vec::new()
            })
        });
        self.add(Op::If, &[condition], sides.into());
    }

    fn when(&mut self, condition: Value, mut then: impl FnMut(&mut Self)) {
        self.either(condition, |this, holds| {
            if holds {
                then(this);
            }
        });
    }

    fn scope(&mut self, fill: impl FnOnce(&mut Self, Label)) {
        let label = self.builder().label();
        let block = self.inner(|this| {
            fill(this, label);
            Vec::new()
        });
        self.add(Op::Scope(label), &[], vec![block]);
    }

    fn forever(&mut self, round: impl FnOnce(&mut Self, Label)) {
        let label = self.builder().label();
        let block = self.inner(|this| {
            round(this, label);
            vec![this.builder().constant(true)]
        });
        self.add(Op::Loop(label), &[], vec![block]);
    }

    /// `for index in 0..count`. The body is given the index, and what `break` leaves.
    fn count_to(&mut self, count: Value, mut body: impl FnMut(&mut Self, Value, Label)) {
        let zero = self.int(0);
        let counter = self.var(zero);
        self.forever(|this, label| {
            let index = this.get(counter);
            let has_more = this.op(Op::Binary(Binary::Lt), &[index, count]);
            this.either(has_more, |this, holds| {
                if !holds {
                    return this.exit(label);
                }
                let next = this.with(Binary::Add, index, 1);
                this.set(counter, next);
                body(this, index, label);
            });
        });
    }
}

impl Writer for Builder {
    fn builder(&mut self) -> &mut Builder {
        self
    }
}
