//! Moving values into helpers, aggregates, branches and loops changes no shape and no sum. `PROPTEST_CASES` makes the test
//! try more formulas.

#[allow(dead_code, reason = "the tests of `xp-ir` use the other steps")]
#[path = "../../../xp-ir/tests/ir/writer.rs"]
mod writer;

use std::collections::HashSet;

use fastrand::Rng;
use writer::Writer;
use xp::ir::{Binary, Builder, Constant, Function, Op, Struct, Type, Unary, Value};
use xp::{Array, FusedFunction};

use crate::fuse::formulas::{Formula, Step};
use crate::fuse::host::{assert_within, on_device};

/// A way to hand three values on together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Refactoring {
    Helper,
    HelperWithReference,
    EarlyReturn,
    Tuple,
    Struct,
    Array,
    Branch,
    ShortLoop,
    Break,
    Continue,
    LongLoop,
    ScalarLoop,
}

use Refactoring::*;

/// These leave no trace in the generated source, and so cost no compilation.
const TRACELESS: [Refactoring; 10] = [
    Helper,
    HelperWithReference,
    EarlyReturn,
    Tuple,
    Struct,
    Array,
    Branch,
    ShortLoop,
    Break,
    Continue,
];
const LASTING: [Refactoring; 2] = [LongLoop, ScalarLoop];

/// The argument that a loop takes its count from. It is even.
const ROUNDS: u64 = 4;

type Bundle = [Value; 3];

/// Writes the part of a step that may stand in a branch or a loop, given its operands.
type Work<'a> = &'a dyn Fn(&mut Builder, &[Value]) -> Value;

/// One step, with what it is computed from, and two other values that go along with its result.
struct Site<'a> {
    operands: Vec<Value>,
    work: Work<'a>,
    others: [Value; 2],
    /// A `Bool` whose shape has nothing to do with theirs.
    condition: Value,
    rounds: Value,
}

impl Site<'_> {
    fn bundle(&self, builder: &mut Builder) -> Bundle {
        [self.others[0], self.others[1], (self.work)(builder, &self.operands)]
    }

    fn packed(&self, builder: &mut Builder, ty: &Type) -> Value {
        let bundle = self.bundle(builder);
        builder.op(Op::Aggregate(ty.clone()), &bundle)
    }

    /// Calls a helper that is given the site's values. With a variable, the helper also gets a reference to that.
    fn call(
        &self,
        builder: &mut Builder,
        variable: Option<Value>,
        fill: impl FnOnce(&mut Builder, &Site, Option<Value>) -> Value,
    ) -> Value {
        let given =
            [&[self.condition, self.rounds], &self.others[..], &self.operands, variable.as_slice()]
                .concat();
        let mut helper = Builder::new("helper");
        let mut params: Vec<_> =
            given.iter().map(|&value| helper.param("given", builder.ty(value))).collect();
        let variable = variable.and_then(|_| params.pop());
        let (others, operands) = ([params[2], params[3]], params[4..].to_vec());
        let site =
            Site { operands, work: self.work, others, condition: params[0], rounds: params[1] };
        let result = fill(&mut helper, &site, variable);
        builder.op(Op::Call(helper.finish(&[result]).unwrap().into()), &given)
    }

    fn refactored(&self, builder: &mut Builder, refactoring: Refactoring) -> Bundle {
        let fields = ["p", "q", "r"].map(|name| (name.into(), Type::F64)).into();
        let ty = &match refactoring {
            Struct | HelperWithReference | ScalarLoop => Type::Struct(
                Struct { name: "Bundle".into(), fields, alignment: 1, ..Struct::default() }.into(),
            ),
            Array | ShortLoop | LongLoop => Type::Array(Type::F64.into(), 3),
            _ => Type::Tuple(vec![Type::F64; 3].into()),
        };
        let variable = builder.op(Op::Variable(ty.clone()), &[]);
        let fill = |builder: &mut Builder, site: &Site, variable| {
            let packed = site.packed(builder, ty);
            builder.set(variable, packed);
        };
        match refactoring {
            Tuple | Struct | Array => fill(builder, self, variable),
            Helper | EarlyReturn => {
                let result = self.call(builder, None, |helper, site, _| {
                    if refactoring == EarlyReturn {
                        helper.when(site.condition, |helper| {
                            let packed = site.packed(helper, ty);
                            helper.add(Op::Return, &[packed], Vec::new());
                        });
                    }
                    site.packed(helper, ty)
                });
                builder.set(variable, result);
            }
            HelperWithReference => {
                self.call(builder, Some(variable), |helper, site, variable| {
                    fill(helper, site, variable.unwrap());
                    helper.tuple(&[]).unwrap()
                });
            }
            Branch => builder.either(self.condition, |builder, _| fill(builder, self, variable)),
            ShortLoop => {
                let (packed, len) = (self.packed(builder, ty), builder.int(3));
                let source = builder.var(packed);
                builder.count_to(len, |builder, index, _| {
                    let [from, to] = [source, variable].map(|array| {
                        let first = builder.op(Op::PartOf(0), &[array]);
                        builder.item([first, len], index)
                    });
                    let item = builder.get(from);
                    builder.set(to, item);
                });
            }
            Break | Continue => {
                fill(builder, self, variable);
                builder.count_to(self.rounds, |builder, _, whole| {
                    builder.scope(|builder, round| {
                        let left = if refactoring == Break { whole } else { round };
                        builder.when(self.condition, |builder| builder.exit(left));
                        fill(builder, self, variable);
                    });
                });
            }
            LongLoop | ScalarLoop => {
                fill(builder, self, variable);
                let count = if refactoring == LongLoop { builder.int(300) } else { self.rounds };
                builder.count_to(count, |builder, _, _| {
                    for at in 0..3 {
                        let part = builder.op(Op::PartOf(at), &[variable]);
                        let old = builder.get(part);
                        let negated = builder.unary(Unary::Neg, old).unwrap();
                        builder.set(part, negated);
                    }
                });
            }
        }
        let packed = builder.get(variable);
        [0, 1, 2].map(|at| builder.part(packed, at).unwrap())
    }
}

/// The formula as a function, in which `pick` gives the refactoring for each step. Its last parameter is a count.
fn function(
    formula: &Formula,
    rng: &mut Rng,
    mut pick: impl FnMut(&mut Rng) -> Refactoring,
) -> Function {
    let mut builder = Builder::new("formula");
    let params: Vec<_> = formula.arguments.iter().map(|_| builder.param("x", Type::F64)).collect();
    let (rounds, mut values) = (builder.param("rounds", Type::U64), params.clone());
    for step in &formula.steps[params.len()..] {
        let operands = match step {
            Step::Argument(_) => unreachable!("the arguments come first"),
            Step::Binary(_, operands) => operands.map(|at| values[at]).to_vec(),
            Step::Choice(operands) => operands.map(|at| values[at]).to_vec(),
            Step::Reduce { reducer, of, axes, keep } => {
                let axes = builder.constant(Constant::axes(axes));
                vec![builder.reduce(*reducer, values[*of], axes, *keep).unwrap()]
            }
        };
        let work = |builder: &mut Builder, operands: &[Value]| match step {
            Step::Binary(operator, _) => builder.op(Op::Binary(*operator), operands),
            Step::Choice(_) => {
                let is_less = builder.op(Op::Binary(Binary::Lt), &operands[..2]);
                builder.choose(is_less, |_, holds| operands[if holds { 2 } else { 3 }])
            }
            _ => operands[0],
        };
        let [first, second, left, right] = [(); 4].map(|()| rng.usize(..values.len()));
        let condition = builder.binary(Binary::Ge, values[left], values[right]).unwrap();
        let site = Site {
            operands,
            work: &work,
            others: [values[first], values[second]],
            condition,
            rounds,
        };
        let bundle = site.refactored(&mut builder, pick(rng));
        (values[first], values[second]) = (bundle[0], bundle[1]);
        values.push(bundle[2]);
    }
    let results: Vec<_> = formula.results.iter().map(|&at| values[at]).collect();
    builder.finish(&results).unwrap()
}

fn assert_agrees(formula: &Formula, function: Function) {
    println!("{function}");
    let (function, arrays) =
        (FusedFunction::new(function).unwrap(), formula.arguments.iter().map(on_device));
    let found: Vec<Array<f64>> = match &arrays.collect::<Vec<Array<f64>>>()[..] {
        [a, b, c] => function.call((a, b, c, ROUNDS)),
        [a, b, c, d] => function.call((a, b, c, d, ROUNDS)),
        _ => unreachable!("a formula has three or four arguments"),
    }
    .unwrap();
    assert_eq!(found.len(), formula.results.len());
    for (found, &at) in found.iter().zip(&formula.results) {
        assert_within(found, &formula.answers[at].as_result(), 1e-12, 1.0);
    }
}

#[test]
fn refactorings_keep_shapes_and_values() {
    let cases = std::env::var("PROPTEST_CASES").map_or(8, |text| text.parse().unwrap());
    let mut reached = HashSet::new();
    for seed in 0..cases {
        let rng = &mut Rng::with_seed(seed);
        let formula = Formula::random(rng);
        for variant in 0..12 {
            let pick = |rng: &mut Rng| {
                let choices = if variant == 0 && rng.bool() { &LASTING[..] } else { &TRACELESS };
                let picked = choices[rng.usize(..choices.len())];
                reached.insert(picked);
                picked
            };
            println!("seed {seed}, variant {variant}: {:?}", formula.steps);
            assert_agrees(&formula, function(&formula, rng, pick));
        }
    }
    assert_eq!(
        reached.len(),
        TRACELESS.len() + LASTING.len(),
        "only these were reached: {reached:?}"
    );
}
