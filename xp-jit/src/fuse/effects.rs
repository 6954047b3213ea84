//! How often the statements run that use a whole array which may be written.
//!
//! They run once for each element of the broadcast of all arguments. But `counts[argmax(x, 1)].fetch_add(1)` is about a row of
//! `x`, and not about each of its elements. So they are spared the axes that they have reduced away.

use xp_ir::dependence::{Duty, Origin, Reach};
use xp_ir::{Atomic, Op, Value};

use super::dataflow::Dataflow;
use super::shapes::Shapes;
use crate::{Result, bail};

fn long_axes(shape: &[usize]) -> u64 {
    shape.iter().enumerate().fold(0, |all, (axis, &extent)| all | u64::from(extent != 1) << axis)
}

/// The axes along which something varies that is computed for one element of these values.
fn varying(
    dataflow: &Dataflow,
    shapes: &Shapes,
    wanted: impl IntoIterator<Item = Value>,
) -> Result<u64> {
    let axes = |value: Value| match dataflow.dependence[value].origin {
        Origin::Param(_) | Origin::Along(_) => Ok(long_axes(&shapes.of(value)?.shape)),
        Origin::Spread(other) => Ok(long_axes(&shapes.of(other)?.shape)),
        _ => Ok(0),
    };
    dataflow
        .needed(wanted, Reach::Element)
        .try_fold(0, |all, value| axes(value).map(|own| all | own))
}

/// The axes that a statement takes a reduction along, and along which nothing that it uses varies.
fn reduced_away(dataflow: &Dataflow, shapes: &Shapes, effect: Value) -> Result<u64> {
    let mut reduced = 0;
    for value in dataflow.needed([effect], Reach::Call) {
        if matches!(&dataflow.dependence[value].origin, Origin::Along(along) if matches!(along.op, Op::Reduce { .. }))
        {
            let (of, axes) = shapes.along(value)?;
            reduced |= axes & long_axes(&of.shape);
        }
    }
    Ok(reduced & !varying(dataflow, shapes, [effect])?)
}

/// The axes that all such statements have reduced away. They run together, so it is an error if an update that counts has
/// reduced away another axis too. A gradient's updates do not run together, but each must have a shape that is known.
pub(super) fn spared_axes(dataflow: &Dataflow, shapes: &Shapes) -> Result<u64> {
    if dataflow.is_gradient {
        return dataflow.acts.iter().try_for_each(|&act| shapes.expect_exact(act)).map(|()| 0);
    }
    let is_effect = |value: Value| dataflow.dependence[value].duty == Some(Duty::Effect);
    let (mut reads, mut writes) = (Vec::new(), Vec::new());
    dataflow.function.body().walk(&mut |instruction| match instruction.results[..] {
        [effect]
            if is_effect(effect)
                && matches!(instruction.op, Op::Load | Op::Atomic(Atomic::Load)) =>
        {
            reads.push(effect)
        }
        [effect] if is_effect(effect) => writes.push((effect, instruction.op.clone())),
        _ => {}
    });
    let mut own = Vec::new();
    for (effect, op) in writes {
        // It matters how often these run. A store counts if it writes back what has been computed from a read.
        let counts =
            matches!(op, Op::Atomic(Atomic::FetchAdd | Atomic::FetchSub | Atomic::FetchXor))
                || (op == Op::Store
                    && dataflow
                        .needed([effect], Reach::Element)
                        .any(|value| reads.contains(&value)));
        own.push((effect, reduced_away(dataflow, shapes, effect)?, counts));
    }
    // A read may be left out along any axis that it does not vary along. What uses a statement's value runs with it.
    let users = dataflow
        .results
        .iter()
        .copied()
        .filter(|&result| dataflow.needed([result], Reach::Element).any(is_effect));
    let needed = varying(dataflow, shapes, reads.iter().copied().chain(users))?;
    let spared =
        own.iter().map(|&(_, axes, _)| axes).reduce(|all, axes| all & axes).unwrap_or(0) & !needed;
    let repeated = own.iter().find(|&&(_, axes, counts)| counts && axes != spared);
    if let Some(&(effect, axes, _)) = repeated {
        let axis =
            (axes & !spared).trailing_zeros() as isize - shapes.of(effect)?.shape.len() as isize;
        bail!(
            Shape,
            "the update at {} takes a reduction along axis {axis}, but would be repeated along that axis with the function's \
             other statements; put it under `if coordinate(x, {axis}) == 0`, for an `x` that has the axis",
            dataflow.position(effect)
        );
    }
    Ok(spared)
}
