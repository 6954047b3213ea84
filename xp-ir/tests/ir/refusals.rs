//! What the builder, the verifier and `flatten` refuse.

use std::fmt::Debug;

use xp_ir::passes::flatten;
use xp_ir::{Binary, Builder, Constant, Op, Reducer, Result, Type, Value};

use crate::writer::Writer;

/// A builder with a number and a `Bool` as its parameters.
fn begun() -> (Builder, Value, Value) {
    let mut builder = Builder::new("sample");
    let (x, holds) = (builder.param("x", Type::F32), builder.param("holds", Type::Bool));
    (builder, x, holds)
}

#[track_caller]
fn assert_refused(outcome: Result<impl Debug>, words: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}

#[test]
fn wrong_types_are_named_and_add_nothing() {
    let (mut builder, x, holds) = begun();
    assert_refused(builder.binary(Binary::Add, x, holds), "`add` cannot take (f32, bool)");
    assert_refused(builder.branch(x, |_| Ok(vec![]), |_| Ok(vec![])), "`if` cannot take (f32)");
    assert_refused(
        builder.branch(holds, |_| Ok(vec![x]), |_| Ok(vec![holds])),
        "gives (f32), and the other (bool)",
    );
    assert_refused(builder.gather(x, x), "takes a slice and a u64");
    assert_eq!(builder.finish(&[x]).unwrap().body().instructions, []);
}

#[test]
fn the_safe_steps_let_no_reference_escape() {
    let (mut builder, x, holds) = begun();
    let (variable, slice) =
        (builder.variable(x).unwrap(), builder.param("table", Type::Slice(Type::F32.into())));
    assert_refused(builder.variable(variable), "cannot be kept");
    assert_refused(builder.tuple(&[slice]), "cannot be kept");
    assert_refused(
        builder.branch(holds, |_| Ok(vec![variable]), |_| Ok(vec![variable])),
        "cannot be kept",
    );
    assert_refused(builder.part(slice, 0), "holds a reference");
    assert_refused(builder.store(x, x), "takes a variable");
}

#[test]
fn a_closure_cannot_write_the_variables_around_it() {
    let (mut builder, x, _) = begun();
    let (variable, axes) = (builder.variable(x).unwrap(), builder.constant(Constant::all_axes()));
    let outcome =
        builder.reduce_with(x, axes, false, |builder, a, b| builder.store(variable, a).map(|()| b));
    assert_refused(outcome, "takes a variable");
}

#[test]
fn a_value_of_another_function_is_refused() {
    assert_refused(Builder::new("other").finish(&[begun().1]), "a value of another function");
}

#[test]
fn a_value_does_not_outlive_its_branch() {
    for (is_operand, words) in
        [(false, "hands on a value from a branch"), (true, "takes a value from a branch")]
    {
        let (mut builder, mut x, holds) = begun();
        builder.when(holds, |builder| x = builder.op(Op::Binary(Binary::Add), &[x, x]));
        if is_operand {
            x = builder.op(Op::Binary(Binary::Mul), &[x, x]);
        }
        assert_refused(builder.finish(&[x]), words);
    }
}

#[test]
fn an_exit_needs_its_scope() {
    let (mut builder, x, _) = begun();
    let label = builder.label();
    builder.exit(label);
    assert_refused(builder.finish(&[x]), "in no loop or scope");
}

#[test]
fn a_return_has_the_types_of_the_results() {
    let (mut builder, x, holds) = begun();
    builder.add(Op::Return, &[holds], Vec::new());
    assert_refused(builder.finish(&[x]), "is not what `sample` gives");
}

#[test]
fn a_reduction_in_a_branch_is_refused_with_its_line() {
    let (mut builder, x, holds) = begun();
    let axes = builder.constant(Constant::all_axes());
    builder.at(77);
    builder.when(holds, |builder| _ = builder.reduce(Reducer::Sum, x, axes, false).unwrap());
    assert_refused(flatten(&builder.finish(&[x]).unwrap()), ":77 looks along axes in a branch");
}

#[test]
fn a_reference_beside_a_large_array_is_refused_with_its_line() {
    let (mut builder, x, _) = begun();
    let parts = [builder.var(x), builder.op(Op::Repeat(2000), &[x])];
    let ty = Type::Tuple(parts.map(|part| builder.ty(part)).into());
    let pair = builder.op(Op::Aggregate(ty), &parts);
    builder.at(77);
    builder.var(pair);
    assert_refused(
        flatten(&builder.finish(&[x]).unwrap()),
        ":77 holds both a reference and a large array",
    );
}
