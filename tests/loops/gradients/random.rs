//! Random functions against central differences. `PROPTEST_CASES` makes the test try more of them.

#[allow(dead_code, reason = "the tests of `xp-ir` use the other steps")]
#[allow(
    clippy::duplicate_mod,
    reason = "the tests of refactorings write their functions with it too"
)]
#[path = "../../../xp-ir/tests/ir/writer.rs"]
mod writer;

use std::collections::BTreeSet;

use fastrand::Rng;
use writer::Writer;
use xp::ir::{Binary, Builder, Constant, Label, Math, Op, Reducer, Type, Value};
use xp::{Arg, Array, Boundary, FusedFunction};

use super::draw;

/// The parameters that have gradients. The last is a slice.
const NAMES: [&str; 5] = ["x", "y", "z", "s", "table"];
const TABLE: u64 = 3;

/// What the test must have tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Feature {
    Branch,
    NanSide,
    NanBefore,
    Gather,
    ShortLoop,
    LongLoop,
    VaryingLoop,
    AddingLoop,
    InnerLoop,
    Break,
    Continue,
    Reduction,
    NestedReduction,
    Running,
    Neighbour,
}
use Feature::*;

struct Author<'a> {
    builder: Builder,
    rng: Rng,
    /// The floats that can be used here. All have two axes, and stay of about the size 1.
    pool: Vec<Value>,
    table: Value,
    /// A number of rounds that differs between the elements.
    rounds: Value,
    loops: usize,
    features: &'a mut BTreeSet<Feature>,
}

impl Writer for Author<'_> {
    fn builder(&mut self) -> &mut Builder {
        &mut self.builder
    }
}

impl Author<'_> {
    fn pick(&mut self) -> Value {
        let recent = self.pool.len().saturating_sub(if self.rng.bool() { 3 } else { usize::MAX });
        self.pool[self.rng.usize(recent..self.pool.len())]
    }

    fn binary(&mut self, operator: Binary, left: Value, right: Value) -> Value {
        self.op(Op::Binary(operator), &[left, right])
    }

    fn by(&mut self, operator: Binary, left: Value, right: f64) -> Value {
        let right = self.builder.constant(right);
        self.binary(operator, left, right)
    }

    fn math(&mut self, function: Math, x: Value) -> Value {
        self.op(Op::Math(function), &[x])
    }

    fn condition(&mut self) -> Value {
        let (value, bound) = (self.pick(), self.rng.f64() - 0.5);
        self.by(Binary::Gt, value, bound)
    }

    /// A value that needs no look along axes. Its blocks nest at most `depth` deep.
    fn expression(&mut self, depth: usize) -> Value {
        let (a, b) = (self.pick(), self.pick());
        match self.rng.usize(..if depth == 0 { 7 } else { 13 }) {
            0 => self.binary(Binary::Sub, a, b),
            1 | 2 => self.binary(Binary::Mul, a, b),
            3 => {
                let sum = self.binary(Binary::Add, a, b);
                self.math(Math::Sin, sum)
            }
            4 => {
                let wave = self.math(Math::Cos, b);
                let positive = self.by(Binary::Add, wave, 2.0);
                self.binary(Binary::Div, a, positive)
            }
            5 => self.op(Op::Math(Math::Max), &[a, b]),
            6 => {
                self.features.insert(Gather);
                let (size, last) = (self.by(Binary::Mul, a, 3.1), self.int(TABLE - 1));
                let index = self.op(Op::Cast(Type::U64), &[size]);
                let index = self.op(Op::Math(Math::Min), &[index, last]);
                let item = self.builder.gather(self.table, index).unwrap();
                self.binary(Binary::Mul, item, b)
            }
            7 | 8 => {
                self.features.insert(Branch);
                let condition = self.condition();
                self.choose(condition, |this, _| this.within(|this| this.chain(depth - 1)))
            }
            9 => self.root(a, b),
            _ => self.repeat(depth),
        }
    }

    /// The root of `a` where that is clearly positive, and `b` elsewhere. The root may be taken before the branch.
    fn root(&mut self, a: Value, b: Value) -> Value {
        let early = self.rng.bool().then(|| self.math(Math::Sqrt, a));
        self.features.insert(if early.is_some() { NanBefore } else { NanSide });
        let is_positive = self.by(Binary::Gt, a, 0.1);
        self.choose(is_positive, |this, holds| match holds {
            true => early.unwrap_or_else(|| this.math(Math::Sqrt, a)),
            false => b,
        })
    }

    fn within<R>(&mut self, fill: impl FnOnce(&mut Self) -> R) -> R {
        let known = self.pool.len();
        let found = fill(self);
        self.pool.truncate(known);
        found
    }

    fn chain(&mut self, depth: usize) -> Value {
        let first = self.expression(depth);
        self.pool.push(first);
        if self.rng.bool() { self.expression(0) } else { first }
    }

    /// A loop over two variables, which do not start at zero.
    fn repeat(&mut self, depth: usize) -> Value {
        let kind = [ShortLoop, LongLoop, VaryingLoop][self.rng.usize(..3)];
        let count = match kind {
            ShortLoop => self.int(3),
            LongLoop => self.int(if self.loops == 0 { 37 } else { 18 }),
            _ => self.rounds,
        };
        let only_adds = self.rng.bool();
        self.features.extend([kind].into_iter().chain(only_adds.then_some(AddingLoop)));
        self.features.extend((self.loops > 0).then_some(InnerLoop));
        let variables = [(); 2].map(|()| {
            // The fourth parameter has a single element, so the variable's shape then grows in the loop.
            let start = if self.rng.bool() { self.pick() } else { self.pool[3] };
            self.var(start)
        });
        self.loops += 1;
        self.count_to(count, |this, index, end| {
            this.scope(|this, next| {
                this.within(|this| this.round(variables, index, [end, next], only_adds, depth))
            })
        });
        self.loops -= 1;
        let [first, second] = variables.map(|variable| self.get(variable));
        let wave = self.math(Math::Sin, first);
        self.binary(Binary::Mul, wave, second)
    }

    fn round(
        &mut self,
        variables: [Value; 2],
        index: Value,
        exits: [Label; 2],
        only_adds: bool,
        depth: usize,
    ) {
        let (number, some) = (self.op(Op::Cast(Type::F64), &[index]), self.pick());
        let phase = self.binary(Binary::Add, number, some);
        let wave = self.math(Math::Sin, phase);
        self.pool.push(wave);
        for (at, variable) in variables.into_iter().enumerate() {
            let before = self.get(variable);
            self.pool.extend((!only_adds).then_some(before));
            let change = self.chain(if at == 0 { depth - 1 } else { 0 });
            let bounded = self.math(Math::Tanh, change);
            let small = self.by(Binary::Mul, bounded, 0.05);
            let after = self.binary(Binary::Add, before, small);
            self.set(variable, after);
            if let leaves @ (0 | 1) = self.rng.usize(..4) {
                self.features.insert([Break, Continue][leaves]);
                let (watched, bound) =
                    (if self.rng.bool() { after } else { wave }, 0.3 + 0.7 * self.rng.f64());
                let condition = self.by(Binary::Gt, watched, bound);
                self.when(condition, |this| this.exit(exits[leaves]));
            }
        }
    }

    fn along(&mut self, value: Value) -> Value {
        let numbers = [&[0][..], &[1], &[0, 1]][self.rng.usize(..3)];
        let axes = self.builder.constant(Constant::axes(numbers));
        let feature = [Reduction, NestedReduction, Running, Neighbour][self.rng.usize(..4)];
        self.features.insert(feature);
        let reducer =
            [Reducer::Sum, Reducer::Max, Reducer::Prod, Reducer::Mean][self.rng.usize(..4)];
        let found = match feature {
            Reduction => self.builder.reduce(reducer, value, axes, self.rng.bool()),
            NestedReduction => {
                let (inner, other) =
                    (self.builder.reduce(reducer, value, axes, true).unwrap(), self.pick());
                let (product, axis) = (self.binary(Binary::Mul, inner, other), self.rng.i64(0..2));
                let axis = self.builder.constant(Constant::axes(&[axis]));
                self.builder.reduce(Reducer::Mean, product, axis, false)
            }
            Running => self.builder.running(
                if reducer == Reducer::Mean { Reducer::Min } else { reducer },
                value,
                axes,
            ),
            _ => {
                use Boundary::*;
                let offsets: Vec<_> = numbers.iter().map(|_| self.rng.i64(-4..5)).collect();
                let boundary = [Reflect, Mirror, Nearest, Wrap, Constant(0.3)][self.rng.usize(..5)];
                self.builder.neighbour(value, axes, &offsets, boundary)
            }
        };
        self.math(Math::Sin, found.unwrap())
    }
}

fn random_function(seed: u64, features: &mut BTreeSet<Feature>) -> xp::ir::Function {
    let mut builder = Builder::new("random");
    let pool = NAMES[..4].iter().map(|name| builder.param(name, Type::F64)).collect();
    let table = builder.param(NAMES[4], Type::Slice(Type::F64.into()));
    let rounds = builder.param("rounds", Type::U64);
    let mut author =
        Author { builder, rng: Rng::with_seed(seed), pool, table, rounds, loops: 0, features };
    let mut result = author.pool[0];
    for _ in 0..4 {
        let mut value = author.expression(2);
        if author.rng.bool() {
            value = author.along(value);
        }
        author.pool.push(value);
        // Each step has a part in the result, whose shape is that of the last one or larger.
        result =
            if author.pool.len() == 5 { value } else { author.binary(Binary::Add, result, value) };
    }
    author.builder.finish(&[result]).unwrap()
}

fn check_seed(seed: u64, features: &mut BTreeSet<Feature>) -> xp::Result<()> {
    let function = FusedFunction::new(random_function(seed, features))?;
    let shapes: [&[usize]; 5] = [&[3, 4], &[1, 4], &[3, 1], &[1, 1], &[TABLE as usize]];
    let arrays: Vec<_> = (10 * seed..).zip(shapes).map(|(seed, shape)| draw(seed, shape)).collect();
    let rounds =
        if seed.is_multiple_of(2) { xp::array![[0u64, 1, 5, 40]]? } else { xp::array![[7u64]]? };
    let inputs = || arrays.iter().map(Arg::from).chain([Arg::from(&rounds)]).collect::<Vec<_>>();
    let cotangent = draw(seed, function.call::<Array<f64>>(inputs())?.shape());
    let gradients: Vec<Array<f64>> = function.gradient(&NAMES)?.grad(inputs(), &cotangent)?;
    for (at, gradient) in gradients.iter().enumerate() {
        xp::check_gradient(&arrays[at], gradient, &cotangent, |moved| {
            let mut inputs = inputs();
            inputs[at] = moved.into();
            function.call(inputs)
        })
        .map_err(|why| xp::Error::new(why.kind(), format!("for `{}`: {why}", NAMES[at])))?;
    }
    Ok(())
}

#[test]
fn random_functions_agree_with_differences() {
    let cases = std::env::var("PROPTEST_CASES").map_or(10, |text| text.parse().unwrap());
    let mut features = BTreeSet::new();
    // The last line shows which seed is to blame for a panic.
    let seeds = (0..cases).inspect(|seed| println!("seed {seed}"));
    let failure = |seed| {
        check_seed(seed, &mut features)
            .inspect_err(|why| println!("{why}"))
            .err()
            .map(|why| format!("seed {seed}: {why}"))
    };
    assert_eq!(seeds.filter_map(failure).collect::<Vec<_>>(), [""; 0]);
    assert_eq!(features.len(), Neighbour as usize + 1, "only these were tried: {features:?}");
}
