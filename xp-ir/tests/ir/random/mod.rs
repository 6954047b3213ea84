//! Random functions that end, and that keep to their own memory. This file has their outline and their statements.

mod values;

use std::sync::Arc;

use fastrand::Rng;
use xp_ir::{Binary, Builder, Function, Label, Message, Op, Struct, Type, Value};

use super::writer::Writer;
use values::Use;

/// The position of the result that no condition has a part in.
pub const STEADY: usize = 3;

/// A function of three numbers, a number that is updated in place, and a slice. Greater seeds in each hundred tend to give
/// longer functions. The result at [`STEADY`] is the same expression of the first parameter, whichever way is taken.
pub fn function(seed: u64) -> Function {
    let mut rng = Rng::with_seed(seed);
    let (size, mut helpers) = (2 + seed as usize % 100 / 6, Vec::new());
    for _ in 0..rng.usize(..3) {
        let mut generator = Generator::new("helper", rng.fork(), size / 3 + 1, helpers.clone());
        let (by_reference, result) = (generator.plain_type().reference(), generator.small_type());
        generator.rounds = 8;
        helpers.push(
            generator.finish(&[Type::U64, Type::U64.reference(), by_reference], result).into(),
        );
    }
    let params = [Type::U64, Type::U64, Type::U64, Type::U64.reference(), slice()];
    Generator::new("random", rng, size, helpers)
        .finish(&params, Type::Tuple(vec![Type::U64; 4].into()))
}

/// Arguments for such a function.
pub fn arguments(rng: &mut Rng) -> Vec<Vec<u64>> {
    let lens = [1, 1, 1, 1, rng.usize(1..9)];
    let mut number = || if rng.bool() { rng.u64(..5) } else { rng.u64(..60) };
    lens.map(|len| (0..len).map(|_| number()).collect()).into()
}

fn slice() -> Type {
    Type::Slice(Type::U64.into())
}

/// A variable that is in scope. What it refers to has been declared before it, and so outlives it.
#[derive(Clone, Copy)]
struct Local {
    reference: Value,
    /// Whether the variable, and what it refers to, may be written.
    is_mutable: bool,
}

struct Generator {
    builder: Builder,
    rng: Rng,
    helpers: Vec<Arc<Function>>,
    locals: Vec<Local>,
    /// The loops and scopes that can be left.
    labels: Vec<Label>,
    result: Type,
    /// The first parameter, and a variable that is only ever given one expression of it.
    steady: Option<[Value; 2]>,
    statements_left: usize,
    /// How many rounds a loop may have here, with those within it.
    rounds: u64,
    /// How deeply the current expression is nested.
    nesting: usize,
}

impl Writer for Generator {
    fn builder(&mut self) -> &mut Builder {
        &mut self.builder
    }
}

impl Generator {
    fn new(name: &str, rng: Rng, statements_left: usize, helpers: Vec<Arc<Function>>) -> Self {
        let (builder, locals, labels) = (Builder::new(name), Vec::new(), Vec::new());
        Self {
            builder,
            rng,
            helpers,
            locals,
            labels,
            result: Type::unit(),
            steady: None,
            statements_left,
            rounds: 300,
            nesting: 0,
        }
    }

    fn finish(mut self, params: &[Type], result: Type) -> Function {
        for (ty, name) in params.iter().zip(["a", "b", "c", "d", "e"]) {
            let param = self.builder.param(name, ty.clone());
            let reference = if ty.referent().is_some() { param } else { self.var(param) };
            self.locals.push(Local { reference, is_mutable: *ty != slice() });
            if self.steady.is_none() {
                let start = self.with(Binary::Mul, param, 7);
                self.steady = Some([param, self.var(start)]);
            }
        }
        self.result = result;
        for _ in 0..self.rng.usize(..4) {
            self.declare();
        }
        while self.statements_left > 0 {
            self.statement();
        }
        let mut last = self.result();
        if self.rng.bool() {
            self.add(Op::Return, &[last], Vec::new());
            last = self.undefined(self.result.clone());
        }
        self.builder.finish(&[last]).unwrap()
    }

    /// Computes the steady expression anew, and may give it to its variable. Gives the value of one or the other.
    fn steady(&mut self) -> Value {
        let [param, variable] = self.steady.expect("there is a parameter");
        let anew = self.with(Binary::Mul, param, 7);
        if self.rng.bool() {
            self.set(variable, anew);
        }
        if self.rng.bool() { anew } else { self.get(variable) }
    }

    fn result(&mut self) -> Value {
        if self.result.part_count() != Some(STEADY + 1) {
            return self.value(&self.result.clone());
        }
        let parts = [self.number(), self.number(), self.number(), self.steady()];
        self.op(Op::Aggregate(self.result.clone()), &parts)
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn small_type(&mut self) -> Type {
        self.pick(&[
            Type::U64,
            Type::U64,
            Type::Tuple([Type::U64, Type::U64].into()),
            Type::Option(Type::U64.into()),
        ])
    }

    /// A type without references.
    fn plain_type(&mut self) -> Type {
        let array = |item: Type, len| Type::Array(item.into(), len);
        match self.rng.u32(..60) {
            0 => array(Type::U64, 1030),
            1..10 => array(Type::U64, self.rng.usize(2..=40)),
            10..22 => array(Type::U64, self.rng.usize(2..7)),
            22..28 => array(self.small_type(), self.pick(&[2, 3, 5, 18])),
            28..32 => array(array(Type::U64, self.rng.usize(2..6)), self.pick(&[2, 5, 17])),
            32..40 => {
                let types =
                    [self.small_type(), array(Type::U64, self.pick(&[2, 5, 17])), Type::U64];
                let fields: Vec<_> =
                    ["p", "q", "r"].map(String::from).into_iter().zip(types).collect();
                Type::Struct(
                    Struct { name: "Record".into(), fields, alignment: 1, ..Struct::default() }
                        .into(),
                )
            }
            40..44 => Type::Bool,
            _ => self.small_type(),
        }
    }

    fn declare(&mut self) {
        let (mut is_mutable, number) = (true, Type::U64.reference());
        let start = if self.one_in(3) {
            is_mutable = !self.one_in(3);
            let (option, pair) =
                (Type::Option(number.clone().into()), Type::Array(number.clone().into(), 2));
            let local = self.pick(&self.locals.clone());
            let whole = Some(self.ty(local.reference))
                .filter(|ty| !ty.referent().unwrap().has_references());
            let ty = self.pick(&[whole.unwrap_or(number.clone()), number, slice(), option, pair]);
            self.borrowed(&ty, is_mutable, self.locals.len())
        } else {
            None
        };
        let start = start.unwrap_or_else(|| {
            let ty = self.plain_type();
            self.value(&ty)
        });
        let reference = self.var(start);
        self.locals.push(Local { reference, is_mutable });
    }

    /// A few statements, whose variables end with them. The last may be a jump.
    fn statements(&mut self, may_jump: bool) {
        let outer = self.locals.len();
        for _ in 0..self.rng.usize(..4).min(self.statements_left) {
            self.statement();
        }
        self.steady();
        if may_jump && self.one_in(3) {
            self.jump();
        } else if self.rng.bool() {
            self.assign();
        }
        self.locals.truncate(outer);
    }

    fn jump(&mut self) {
        if self.one_in(12) {
            let shown = self.number();
            self.op(Op::Fail(Message::plain("failed")), &[shown]);
        } else if self.labels.is_empty() || self.one_in(4) {
            let result = self.result();
            self.add(Op::Return, &[result], Vec::new());
        } else {
            let label = self.pick(&self.labels.clone());
            self.exit(label);
        }
    }

    fn statement(&mut self) {
        self.statements_left = self.statements_left.saturating_sub(1);
        match self.rng.u32(..20) {
            0..3 => self.declare(),
            3..8 => {
                let condition = self.condition();
                self.either(condition, |this, holds| {
                    if holds || this.rng.bool() {
                        this.statements(true);
                    }
                });
            }
            8..12 if self.rounds > 1 => self.repeat(),
            12 => self.scope(|this, label| {
                this.labels.push(label);
                this.statements(true);
                this.labels.pop();
            }),
            13 => {
                let shown = self.number();
                self.op(Op::Print(Message::plain("printed")), &[shown]);
            }
            14 | 15 => self.call(),
            16 | 17 => self.rebind(),
            _ => self.assign(),
        }
    }

    fn assign(&mut self) {
        let ty = if self.one_in(4) { self.plain_type() } else { Type::U64 };
        let mut value = self.value(&ty);
        let Some(place) = self.place(&ty, Use { writes: true, is_kept: false }, self.locals.len())
        else {
            return;
        };
        if ty == Type::U64 && self.rng.bool() {
            let old = self.get(place);
            value = self.op(Op::Binary(Binary::Add), &[old, value]);
        }
        self.set(place, value);
    }

    /// Makes a variable that holds references point elsewhere.
    fn rebind(&mut self) {
        for at in (0..self.locals.len()).rev() {
            let Local { reference, is_mutable } = self.locals[at];
            let ty = self.ty(reference).referent().unwrap().clone();
            if ty.has_references()
                && !self.one_in(4)
                && let Some(value) = self.borrowed(&ty, is_mutable, at + 1)
            {
                return self.set(reference, value);
            }
        }
    }

    fn call(&mut self) {
        let Some(helper) = self.rng.choice(&self.helpers).cloned() else { return };
        let mut argument = |&param| match helper.type_of(param) {
            Type::Ref(ty) => self
                .place(ty, Use { writes: true, is_kept: true }, self.locals.len())
                .unwrap_or_else(|| {
                    let start = self.value(ty);
                    let reference = self.var(start);
                    self.locals.push(Local { reference, is_mutable: true });
                    reference
                }),
            ty => self.value(ty),
        };
        let arguments: Vec<_> = helper.body().params.iter().map(&mut argument).collect();
        let result = self.op(Op::Call(helper), &arguments);
        let reference = self.var(result);
        self.locals.push(Local { reference, is_mutable: true });
    }

    fn repeat(&mut self) {
        let (most, outer) = (self.pick(&[0, 1, 2, 2, 3, 3, 3, 4, 4, 5, 5, 18]), self.rounds);
        let most = if self.one_in(50) { 270 } else { most };
        let most = if most > outer { 2 } else { most };
        let count = if self.rng.bool() {
            self.int(most)
        } else {
            let number = self.number();
            self.with(Binary::Rem, number, most + 1)
        };
        self.rounds /= most.max(2) * 2;
        let body = |this: &mut Self, index, label| {
            this.scope(|this, next| {
                let reference = this.var(index);
                this.locals.extend([Local { reference, is_mutable: false }; 2]);
                this.labels.extend([label, next]);
                this.statements_left += usize::from(this.one_in(2));
                let may_jump = this.one_in(5);
                this.statements(may_jump);
                this.labels.truncate(this.labels.len() - 2);
                this.locals.truncate(this.locals.len() - 2);
            });
        };
        if self.one_in(4) {
            // This loop tests its counter at the end of each round.
            let zero = self.int(0);
            let counter = self.var(zero);
            self.forever(|this, label| {
                let index = this.get(counter);
                body(this, index, label);
                let next = this.with(Binary::Add, index, 1);
                this.set(counter, next);
                let is_done = this.op(Op::Binary(Binary::Ge), &[next, count]);
                this.when(is_done, |this| this.exit(label));
            });
        } else {
            self.count_to(count, body);
        }
        self.rounds = outer;
    }
}
