//! Large functions are flattened within bounds, and on the 2 MB stack that a test's thread has.

use xp_ir::passes::flatten;
use xp_ir::{Binary, Builder, Op, Type, Value};

use crate::interpreter::run;
use crate::writer::Writer;

/// The flat form of a function of one number gives the same results, and has at most so many values.
fn assert_flattens(
    most: usize,
    arguments: &[u64],
    fill: impl FnOnce(&mut Builder, Value) -> Value,
) {
    let mut builder = Builder::new("large");
    let x = builder.param("x", Type::U64);
    let result = fill(&mut builder, x);
    let function = builder.finish(&[result]).unwrap();
    let flat = flatten(&function).unwrap();
    assert!(flat.value_count() <= most, "it has {} values", flat.value_count());
    for &argument in arguments {
        let [found, expected] =
            [&flat, &function].map(|one| run(one, one.body(), &[vec![argument]]));
        assert_eq!(found, expected);
    }
}

fn formula(builder: &mut Builder, x: Value, steps: u64) -> Value {
    let operators = [Binary::Mul, Binary::Add].into_iter().cycle();
    (0..steps)
        .zip(operators)
        .fold(x, |value, (_, operator)| builder.op(Op::Binary(operator), &[value, x]))
}

/// Loops within each other, which add up their indices.
fn nest(builder: &mut Builder, counts: &[Value], total: Value) {
    let Some((&count, inner)) = counts.split_first() else { return };
    builder.count_to(count, |builder, index, _| {
        let old = builder.get(total);
        let scaled = builder.with(Binary::Mul, old, 3);
        let new = builder.op(Op::Binary(Binary::Add), &[scaled, index]);
        builder.set(total, new);
        nest(builder, inner, total);
    });
}

fn assert_nest_flattens(depth: usize, count: Option<u64>, arguments: &[u64]) {
    assert_flattens(50_000, arguments, |builder, x| {
        let (count, total) = (count.map_or(x, |count| builder.int(count)), builder.var(x));
        nest(builder, &vec![count; depth], total);
        builder.get(total)
    });
}

#[test]
fn a_formula_of_100_000_steps() {
    assert_flattens(100_001, &[3], |builder, x| formula(builder, x, 100_000));
}

#[test]
fn a_long_formula_on_both_sides_of_a_branch() {
    assert_flattens(20_001, &[3, 9], |builder, x| {
        let is_small = builder.with(Binary::Lt, x, 5);
        builder.choose(is_small, |builder, _| formula(builder, x, 20_000))
    });
}

#[test]
fn sixty_choices_in_a_row_on_both_sides_of_a_branch() {
    assert_flattens(400, &[3, 9, 70], |builder, x| {
        let step = |builder: &mut Builder, value, bound| {
            let is_less = builder.with(Binary::Lt, value, bound);
            builder.choose(is_less, |builder, holds| {
                builder.with(Binary::Add, value, 1 + u64::from(holds))
            })
        };
        let is_small = builder.with(Binary::Lt, x, 5);
        builder.choose(is_small, |builder, _| {
            (0..60).fold(x, |value, at| step(builder, value, 3 * at))
        })
    });
}

#[test]
fn twelve_nested_loops_with_a_count_from_an_argument() {
    assert_nest_flattens(12, None, &[0, 1, 2]);
}

#[test]
fn twelve_nested_loops_with_a_short_count() {
    assert_nest_flattens(12, Some(2), &[1]);
}

#[test]
fn twelve_nested_loops_with_a_long_count() {
    assert_nest_flattens(12, Some(100), &[]);
}

#[test]
fn two_hundred_early_returns() {
    assert_flattens(2000, &[0, 77, 199, 200], |builder, x| {
        for case in 0..200 {
            let is_hit = builder.with(Binary::Eq, x, case);
            builder.when(is_hit, |builder| {
                let result = builder.with(Binary::Mul, x, case + 2);
                builder.add(Op::Return, &[result], Vec::new());
            });
        }
        x
    });
}

#[test]
fn choices_that_would_double_without_end_are_refused() {
    let mut builder = Builder::new("large");
    let x = builder.param("x", Type::U64);
    let step = |builder: &mut Builder, value, bound| {
        let [outer, inner] = [bound, bound + 50].map(|bound| builder.with(Binary::Lt, x, bound));
        let quotient = builder.op(Op::Binary(Binary::Div), &[value, x]);
        builder.choose(outer, |builder, side| {
            let other = builder.int(side.into());
            builder.choose(inner, |_, holds| if holds { quotient } else { other })
        })
    };
    let is_one = builder.with(Binary::Eq, x, 1);
    let result =
        builder.choose(is_one, |builder, _| (0..40).fold(x, |value, at| step(builder, value, at)));
    let message = flatten(&builder.finish(&[result]).unwrap()).unwrap_err().to_string();
    assert!(message.contains("repeats too many choices"), "{message}");
}
