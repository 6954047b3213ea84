//! Small functions that a pass once got wrong.

use xp_ir::passes::flatten;
use xp_ir::{Binary, Builder, Constant, Data, Message, Op, Reason, Type, Value};

use crate::properties::{assert_flattening_keeps, assert_slices_suffice};
use crate::writer::Writer;

/// Tests a function of three numbers and one that is updated in place, with all arguments below 4.
fn assert_sound(fill: impl FnOnce(&mut Builder, [Value; 4]) -> Value) {
    let mut builder = Builder::new("sample");
    let [a, b, c] = ["a", "b", "c"].map(|name| builder.param(name, Type::U64));
    let updated = builder.param("updated", Type::U64.reference());
    let result = fill(&mut builder, [a, b, c, updated]);
    let function = builder.finish(&[result]).unwrap();
    let calls: Vec<_> =
        (0..256).map(|bits| (0..4).map(|at| vec![bits >> (2 * at) & 3]).collect()).collect();
    assert_flattening_keeps(&function, &calls);
    assert_slices_suffice(&function, &calls);
}

/// A reference to the first item of a new array.
fn array(builder: &mut Builder, items: &[Value]) -> Value {
    let array = builder.op(Op::Aggregate(Type::Array(Type::U64.into(), items.len())), items);
    let variable = builder.var(array);
    builder.op(Op::PartOf(0), &[variable])
}

#[test]
fn a_chosen_reference_may_lead_to_an_updated_parameter() {
    assert_sound(|builder, [a, b, c, updated]| {
        let (local, is_small) = (builder.var(b), builder.with(Binary::Lt, a, 2));
        let chosen = builder.choose(is_small, |_, holds| if holds { updated } else { local });
        builder.set(chosen, c);
        builder.get(local)
    });
}

#[test]
fn a_slice_without_the_unwrap_keeps_to_the_array() {
    assert_sound(|builder, [a, b, c, _]| {
        let (first, is_some) =
            (array(builder, &[b, c, b, c, b, c]), builder.with(Binary::Lt, a, 2));
        let index = builder.with(Binary::Mul, a, 5);
        let item = builder.choose(is_some, |builder, holds| {
            if !holds {
                return builder.undefined(Type::U64.reference());
            }
            let operands = [index, builder.int(6)];
            let index = builder.op(Op::Assume, &operands);
            builder.op(Op::Offset, &[first, index])
        });
        builder.op(Op::Check(Reason::NoValue), &[is_some]);
        builder.get(item)
    });
}

#[test]
fn the_last_result_may_equal_that_of_a_nested_return() {
    assert_sound(|builder, [a, b, c, _]| {
        let [outer, middle, inner] = [a, b, c].map(|number| builder.with(Binary::Lt, number, 2));
        builder.when(outer, |builder| {
            builder.either(middle, |builder, holds| {
                if holds {
                    builder.add(Op::Return, &[a], Vec::new());
                } else {
                    builder.when(inner, |builder| _ = builder.add(Op::Return, &[b], Vec::new()));
                }
            });
        });
        b
    });
}

#[test]
fn a_loop_may_fill_an_option_with_what_it_held_for_other_elements() {
    assert_sound(|builder, [a, b, c, _]| {
        let (payload, is_some) =
            (builder.op(Op::Variable(Type::U64), &[]), builder.with(Binary::Lt, a, 2));
        let fill = |builder: &mut Builder| {
            let next = builder.with(Binary::Add, b, 1);
            builder.set(payload, next);
        };
        builder.when(is_some, |builder| {
            fill(builder);
            // The print keeps the two sides apart.
            builder.op(Op::Print(Message::plain("filled")), &[]);
        });
        let (flag, total) = (builder.var(is_some), builder.var(c));
        builder.count_to(c, |builder, _, _| {
            let is_some = builder.get(flag);
            builder.when(is_some, |builder| {
                let operands = [total, payload].map(|variable| builder.get(variable));
                let sum = builder.op(Op::Binary(Binary::Add), &operands);
                builder.set(total, sum);
            });
            fill(builder);
            let holds = builder.constant(true);
            builder.set(flag, holds);
        });
        builder.get(total)
    });
}

#[test]
fn arrays_of_two_lengths_may_take_the_same_cells_in_turn() {
    assert_sound(|builder, [a, b, c, updated]| {
        let (total, is_small) = (builder.var(a), builder.with(Binary::Lt, b, 2));
        for items in [&[b, c][..], &[b, c, a, b]] {
            builder.scope(|builder, _| {
                let (first, len) = (array(builder, items), builder.int(items.len() as u64));
                let fits = builder.op(Op::Binary(Binary::Lt), &[a, len]);
                builder.when(fits, |builder| {
                    let item = builder.op(Op::Offset, &[first, a]);
                    let chosen =
                        builder.choose(is_small, |_, holds| if holds { item } else { updated });
                    let operands = [total, chosen].map(|reference| builder.get(reference));
                    let sum = builder.op(Op::Binary(Binary::Add), &operands);
                    builder.set(total, sum);
                });
            });
        }
        builder.get(total)
    });
}

#[test]
fn a_value_that_leaves_nested_loops_does_not_take_on_their_counts() {
    for is_returned in [true, false] {
        let mut builder = Builder::new("sample");
        let [a, b, c] = ["a", "b", "c"].map(|name| builder.param(name, Type::U64));
        let result = builder.op(Op::Variable(Type::U64), &[]);
        builder.scope(|builder, end| {
            builder.count_to(b, |builder, _, _| {
                builder.count_to(c, |builder, _, _| {
                    if is_returned {
                        builder.add(Op::Return, &[a], Vec::new());
                    } else {
                        builder.set(result, a);
                        builder.exit(end);
                    }
                });
            });
            builder.set(result, a);
        });
        let result = builder.get(result);
        let flat = flatten(&builder.finish(&[result]).unwrap()).unwrap();
        assert_eq!(flat.body().yields, flat.body().params[..1], "{flat}");
    }
}

#[test]
fn a_reference_that_is_stored_at_a_varying_index_keeps_its_guard() {
    assert_sound(|builder, [a, b, _, _]| {
        let (ty, table) =
            (Type::U64.reference(), Data::Stored([5u64, 6].map(Constant::from).into()));
        // SAFETY: the items have the type that the reference points to.
        let first = builder.constant(unsafe { Constant::new(ty, table) });
        let (len, fits) = (builder.int(2), builder.with(Binary::Lt, a, 2));
        builder.assert(fits, "outside").unwrap();
        let index = builder.op(Op::Assume, &[a, len]);
        let (item, references) =
            (builder.op(Op::Offset, &[first, index]), builder.op(Op::Repeat(2), &[first]));
        let references = builder.var(references);
        let head = builder.op(Op::PartOf(0), &[references]);
        let place = builder.item([head, len], b);
        builder.set(place, item);
        let reference = builder.get(head);
        builder.get(reference)
    });
}
