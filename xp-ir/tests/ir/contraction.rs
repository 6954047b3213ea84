//! Which products `contract` takes into sums.

use xp_ir::passes::{contract, inline};
use xp_ir::{Binary, Builder, Function, Op, Type, Value};

use crate::writer::Writer;

/// A function of `a`, `b` and `c`, whose results `fill` makes of `a * b` and `c`.
fn with_product(ty: Type, fill: impl FnOnce(&mut Builder, Value, Value) -> Vec<Value>) -> Function {
    let mut builder = Builder::new("sample");
    let [a, b, c] = ["a", "b", "c"].map(|name| builder.param(name, ty.clone()));
    let product = builder.op(Op::Binary(Binary::Mul), &[a, b]);
    let results = fill(&mut builder, product, c);
    builder.finish(&results).unwrap()
}

fn sum(builder: &mut Builder, product: Value, c: Value) -> Vec<Value> {
    vec![builder.op(Op::Binary(Binary::Add), &[product, c])]
}

/// The lines within the contracted function.
fn lines(function: &Function) -> Vec<String> {
    let text = contract(function).to_string();
    text.lines().filter(|line| line.contains('=')).map(|line| line.trim().into()).collect()
}

#[test]
fn a_lone_product_goes_into_its_sum() {
    assert_eq!(lines(&with_product(Type::F32, sum)), ["%1: f32 = contracted a, b, c"]);
}

#[test]
fn a_difference_negates_what_it_subtracts() {
    let difference =
        |is_first: bool| {
            lines(&with_product(Type::F64, |builder, product, c| {
                vec![builder.op(
                    Op::Binary(Binary::Sub),
                    &if is_first { [product, c] } else { [c, product] },
                )]
            }))
        };
    assert_eq!(difference(true), ["%1: f64 = neg c", "%2: f64 = contracted a, b, %1"]);
    assert_eq!(difference(false), ["%1: f64 = neg a", "%2: f64 = contracted %1, b, c"]);
}

#[test]
fn shared_products_and_other_types_stay() {
    let shared =
        with_product(Type::F32, |builder, product, c| vec![sum(builder, product, c)[0], product]);
    for function in [shared, with_product(Type::I32, sum), with_product(Type::F16, sum)] {
        assert_eq!(contract(&function), function);
    }
}

#[test]
fn callees_are_contracted_too() {
    let callee = with_product(Type::F32, sum).into();
    let caller = with_product(Type::F32, |builder, product, c| {
        builder.call(&callee, &[product, c, c]).unwrap()
    });
    assert_eq!(lines(&caller)[0], "%1: f32 = contracted a, b, c");
}

#[test]
fn inlining_shows_a_product_that_a_callee_returns_in_a_tuple() {
    let callee = with_product(Type::F32, |builder, product, c| {
        vec![builder.op(Op::Aggregate(Type::Tuple([Type::F32, Type::F32].into())), &[product, c])]
    });
    let mut builder = Builder::new("caller");
    let arguments = ["x", "y", "z"].map(|name| builder.param(name, Type::F32));
    let pair = builder.call(&callee.into(), &arguments).unwrap();
    let [product, c] = [0, 1].map(|at| builder.op(Op::Part(at), &pair));
    let results = sum(&mut builder, product, c);
    assert_eq!(
        lines(&inline(&builder.finish(&results).unwrap())),
        ["%1: f32 = contracted x, y, z"]
    );
}
