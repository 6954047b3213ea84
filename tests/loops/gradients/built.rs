//! Gradients of functions that are built at run time.

use std::sync::Arc;

use xp::ir::{Binary, Builder, Math, Type};
use xp::{ArgSpec, Array, DType, DynArray, FusedFunction};

use super::values;
use crate::common::{array, assert_shows};

/// `(x * table[at], at)`
fn weighted() -> FusedFunction {
    FusedFunction::build("weighted", |builder| {
        let (x, at) = (builder.param("x", Type::F32), builder.param("at", Type::U64));
        let table = builder.param("table", Type::Slice(Type::F32.into()));
        let item = builder.gather(table, at)?;
        Ok(vec![builder.binary(Binary::Mul, x, item)?, at])
    })
    .unwrap()
}

#[test]
fn any_parameters_can_be_chosen() {
    let (x, at, table) = (array(&[2f32, 3.0]), array(&[1u64, 1]), array(&[5f32, 7.0]));
    let (inputs, function) = ((&x, &at, &table), weighted());
    let mut dx: Array<f32> = function.gradient(&["x"]).unwrap().grad(inputs, 1).unwrap();
    assert_eq!(values(&dx), [7.0, 7.0]);

    let both = function.gradient(&["table", "x"]).unwrap();
    let ((mut y, mut places), all): ((Array<f32>, Array<u64>), Vec<DynArray>) =
        both.value_and_grad(inputs, &x).unwrap();
    assert_eq!(
        (values(&y), all[0].to_string(), all[1].to_string()),
        (vec![14.0, 21.0], "[ 0. 13.]".into(), "[14. 21.]".into())
    );

    let mut dtable = array(&[1f32, 1.0]);
    both.grad_add_into(inputs, 1.0, (&mut dtable, &mut dx)).unwrap();
    assert_eq!((values(&dtable), values(&dx)), (vec![1.0, 6.0], vec![14.0; 2]));
    both.value_and_grad_into(inputs, 1.0, (&mut y, &mut places), (&mut dtable, &mut dx)).unwrap();
    assert_eq!((values(&dtable), values(&dx)), (vec![0.0, 5.0], vec![7.0; 2]));

    let specs = [ArgSpec::of(&x), ArgSpec::of(&at), ArgSpec::of(&table)].map(Result::unwrap);
    assert_eq!(
        both.grad_plan(&specs, &[ArgSpec::scalar(DType::F32)]).unwrap().temporary_bytes(),
        0
    );
}

#[test]
fn wrong_choices_and_calls_are_refused() {
    let (function, x) = (weighted(), array(&[2f32]));
    let refusal = |names: &[&str]| function.gradient(names).unwrap_err().to_string();
    assert_shows(&refusal(&["y"]), "`y` must name one parameter");
    assert_shows(&refusal(&["at"]), "`at` has the type u64, but only floats have gradients");
    assert_shows(&refusal(&["x", "x"]), "asked for twice");

    let gradient = function.gradient(&["x"]).unwrap();
    let why = gradient.grad::<Array<f32>>((&x, 0, &x), (1.0, 1.0)).unwrap_err();
    assert_shows(&why.to_string(), "it takes 1 cotangent, but the call passes 2");
    let why = gradient.grad::<Array<f64>>((&x, 0, &x), 1.0).unwrap_err();
    assert_shows(&why.to_string(), "gradient 0 is float32, but the call takes it as float64");

    let update = FusedFunction::build("update", |builder| {
        let target = builder.param("target", Type::F32.reference());
        Ok(vec![builder.load(target)?])
    });
    assert_shows(
        &update.unwrap().gradient(&["target"]).unwrap_err().to_string(),
        "it may write to `target`",
    );
}

#[test]
fn a_built_function_may_have_a_rule() {
    let mut builder = Builder::new("round");
    let x = builder.param("x", Type::F32);
    let rounded = builder.math(Math::Round, &[x]).unwrap();
    let round = builder.finish(&[rounded]).unwrap();
    let why = round.clone().with_rule(Arc::new(round.clone())).unwrap_err();
    assert_shows(&why.to_string(), "it must take (f32) and the cotangents (f32)");

    let mut builder = Builder::new("through");
    let [_, cotangent] = ["x", "cotangent"].map(|name| builder.param(name, Type::F32));
    let ruled = round.with_rule(builder.finish(&[cotangent]).unwrap().into()).unwrap();
    let gradient = FusedFunction::new(ruled).unwrap().gradient(&["x"]).unwrap();
    assert_eq!(values(&gradient.grad::<Array<f32>>(0.3, 5.0).unwrap()), [5.0]);
}
