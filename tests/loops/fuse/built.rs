//! Fused functions that are built at run time.

use std::sync::Arc;

use xp::ir::{Binary, Builder, Constant, Function, Math, Reducer, Type};
use xp::{ArgSpec, Array, DType, DynArray, ErrorKind, FusedFunction, array, fuse, reduce};

use crate::common::assert_shows;
use crate::fuse::host::{self, assert_near, values};

fn softmax() -> FusedFunction {
    let function = FusedFunction::build("softmax", |builder| {
        let (x, last) = (builder.param("x", Type::F32), builder.constant(Constant::axes(&[-1])));
        let most = builder.reduce(Reducer::Max, x, last, false)?;
        let below = builder.binary(Binary::Sub, x, most)?;
        let e = builder.math(Math::Exp, &[below])?;
        let sum = builder.reduce(Reducer::Sum, e, last, false)?;
        Ok(vec![builder.binary(Binary::Div, e, sum)?])
    });
    function.unwrap()
}

#[test]
fn a_built_function_has_the_results_and_the_plans_of_a_written_one() {
    let ((x, on_x), softmax) = (values(&[5, 300], 1), softmax());
    assert_near(&softmax.call::<Array<f32>>(&on_x).unwrap(), &host::softmax(&x, &[1]));
    let mut out = Array::<f32>::zeros([5, 300]).unwrap();
    softmax.call_into(&on_x, &mut out).unwrap();
    assert_near(&out, &host::softmax(&x, &[1]));
    for (length, kernels) in [(262_144, 1), (262_145, 3)] {
        let plan = softmax.plan(&[ArgSpec::array(DType::F32, [9, length]).unwrap()]).unwrap();
        assert_eq!(plan.on("sm_90").unwrap().kernel_count(), kernels);
    }
}

#[test]
fn a_built_function_loops_gathers_updates_and_calls_a_written_one() {
    #[fuse]
    fn share(x: f64) -> f64 {
        x / reduce::sum(x, ..)
    }
    let share = share::ir().unwrap();
    let function = FusedFunction::build("add the first", |builder| {
        let total = builder.param("total", Type::F64.reference());
        let (count, table) = (
            builder.param("1 count", Type::U64),
            builder.param("class", Type::Slice(Type::F64.into())),
        );
        let [zero, one] = [0u64, 1].map(|number| builder.constant(number));
        let at = builder.variable(zero)?;
        builder.repeat_while(
            |builder| builder.load(at).and_then(|at| builder.binary(Binary::Lt, at, count)),
            |builder| {
                let (index, old) = (builder.load(at)?, builder.load(total)?);
                let new = builder
                    .gather(table, index)
                    .and_then(|item| builder.binary(Binary::Add, old, item))?;
                builder.store(total, new)?;
                builder.binary(Binary::Add, index, one).and_then(|next| builder.store(at, next))
            },
        )?;
        builder.load(total).and_then(|total| builder.call(&share, &[total]))
    });
    let (function, table) = (function.unwrap(), array![1.0f64, 2.0].unwrap());
    let mut total = Array::<f64>::zeros(2).unwrap();
    let shares: DynArray = function.call((&mut total, array![1u64, 2].unwrap(), &table)).unwrap();
    assert_eq!(
        (total.to_vec().unwrap(), shares.to_string()),
        (vec![1.0, 3.0], "[0.25 0.75]".into())
    );
    let outcome = function.call::<Array<f64>>((&mut total, 3, &table));
    // The message outlives the function.
    drop(function);
    let failure = outcome.and_then(|shares| shares.to_vec()).unwrap_err();
    assert_shows(
        &failure.to_string(),
        "kernel `add the first`: index 2 is out of range for length 2",
    );
}

#[test]
fn names_and_messages_stay_text() {
    let name = "*/ \"x\"\n#error no";
    let mut builder =
        Builder::starting_at(name, xp::ir::Position { file: "a\"\n#error\\".into(), line: 1 });
    let (x, same) = (builder.param(name, Type::Bool), builder.param(name, Type::U8));
    builder.assert(x, "{a} \"%s\"").unwrap();
    let function = FusedFunction::new(builder.finish(&[same]).unwrap()).unwrap();
    assert_eq!(function.call::<Array<u8>>((true, 7)).unwrap().item().unwrap(), 7);
    let failure =
        function.call::<Array<u8>>((false, 7)).and_then(|found| found.item()).unwrap_err();
    assert_shows(&failure.to_string(), "{a} \"%s\"");
}

#[test]
fn mistakes_in_building_and_calling_are_named() {
    let mixed = FusedFunction::build("mixed", |builder| {
        let (x, n) = (builder.param("x", Type::F32), builder.param("n", Type::I32));
        Ok(vec![builder.binary(Binary::Add, x, n)?])
    });
    let branching = FusedFunction::build("branching", |builder| {
        let (x, all) = (builder.param("x", Type::Bool), builder.constant(Constant::all_axes()));
        builder.branch(
            x,
            |builder| Ok(vec![builder.reduce(Reducer::All, x, all, false)?]),
            |_| Ok(vec![x]),
        )
    });
    let (softmax, x) = (softmax(), array![1f32].unwrap());
    for (refusal, kind, text) in [
        (mixed.err(), ErrorKind::Definition, "kernel `mixed`: `add` cannot take (f32, i32)"),
        (branching.err(), ErrorKind::Definition, "looks along axes in a branch or a loop"),
        (
            softmax.call::<DynArray>((&x, &x)).err(),
            ErrorKind::Argument,
            "it has 1 parameter (x), but the call passes 2",
        ),
        (
            softmax.call::<Array<f64>>(&x).err(),
            ErrorKind::DType,
            "result 0 is float32, but the call takes it as float64",
        ),
        (
            softmax.call::<DynArray>(array![1u8].unwrap()).err(),
            ErrorKind::DType,
            "`x` is float32, but was given an array of uint8",
        ),
        (
            softmax.call::<DynArray>(1.0).err(),
            ErrorKind::Shape,
            "shape [] has 0 dimensions, at tests/loops/fuse/built.rs:",
        ),
        (
            softmax.call_into(&x, [xp::Arg::from(&x)]).err(),
            ErrorKind::Argument,
            "an output is `&mut array`",
        ),
    ] {
        let refusal = refusal.expect(text);
        assert_shows(&refusal.to_string(), text);
        assert_eq!(refusal.kind(), kind, "{text}");
    }
}

/// Functions that each call the one before them so many times, down to `x + x`.
fn tower(levels: usize, calls: usize) -> xp::ir::Result<Arc<Function>> {
    let level = |below: Option<Arc<Function>>| {
        let mut builder = Builder::new("level");
        let x = builder.param("x", Type::F32);
        let result = match below {
            Some(below) => {
                (0..calls).try_fold(x, |x, _| builder.call(&below, &[x]).map(|y| y[0]))?
            }
            None => builder.binary(Binary::Add, x, x)?,
        };
        builder.finish(&[result]).map(Arc::new)
    };
    (0..levels).try_fold(level(None)?, |below, _| level(Some(below)))
}

#[test]
fn calls_are_followed_up_to_the_limits_and_refused_past_them() {
    let [deepest, equal] = [(); 2].map(|()| FusedFunction::new(tower(1024, 1).unwrap()).unwrap());
    for function in [deepest, equal] {
        assert_eq!(function.call::<Array<f32>>(1.5).unwrap().item().unwrap(), 3.0);
    }
    assert_shows(&tower(1025, 1).unwrap_err().to_string(), "1024 branches, loops and calls");
    assert_shows(&tower(40, 2).unwrap_err().to_string(), "more than 1048576 operations");
}

#[test]
fn huge_types_and_unchecked_references_are_refused() {
    let refusal = |fill: fn(&mut Builder) -> xp::ir::Result<xp::ir::Value>| {
        FusedFunction::build("f", |builder| Ok(vec![fill(builder)?])).unwrap_err().to_string()
    };
    let doubled = refusal(|builder| {
        let x = builder.param("x", Type::F32);
        (0..60).try_fold(x, |pair, _| builder.tuple(&[pair, pair]))
    });
    assert_shows(&doubled, "a tuple can have 1024 parts");
    let huge = refusal(|builder| {
        builder.param("table", Type::Array(Type::F32.reference().into(), 1 << 40));
        Ok(builder.constant(1u8))
    });
    assert_shows(&huge, "`table` has the type [&f32; 1099511627776]");
    let loaded = refusal(|builder| {
        let outer = builder.param("outer", Type::F32.reference().reference());
        builder.load(outer).and_then(|inner| builder.load(inner))
    });
    assert_shows(&loaded, "`load` takes a variable");
}
