//! Lays out a call as the kernel's parameter. The variant's fields and the parameter's bytes are
//! made side by side, so that they cannot disagree. The C++ structs are in include/xp/map/operand.cuh
//! and include/xp/carray.cuh.

use std::iter::repeat_n;

use super::{ArrayType, Body, Call, Field, Indexer, Variant};
use crate::DType;
use crate::device::Params;
use crate::kernel::bind::Value;
use crate::layout::{Shape, is_contiguous, reach};
use crate::plan::map::{Plan, Walk, tile_counts};
use crate::plan::{Nest, Operand, divisor};

/// `shown` is the loop as the body sees it, if it looks.
pub(super) fn pack(
    body: &Body,
    call: &Call,
    plan: &Plan,
    shown: Option<&Nest>,
) -> (Variant, Params) {
    let (nest, mut params) = (&plan.nest, Params::default());
    match plan.tile {
        None => space(&mut params, &nest.shape, plan.wide),
        Some(tile) => {
            space(&mut params, &tile_counts(&nest.shape, tile).collect::<Shape>(), plan.wide);
            params.push_words(nest.shape[nest.rank() - 2..].iter().copied().chain(tile));
        }
    }

    let mut fields = smallvec::SmallVec::new();
    let mut walked = 0;
    let guard = |params: &mut Params, at, ty: ArrayType| {
        if let Some(guards) = body.guards.filter(|_| ty.rank > 0) {
            guards.push(params, at, call.stream, false);
        }
    };
    for (at, value) in call.values.iter().enumerate() {
        let param = at as u32;
        match value {
            Value::Scalar(scalar) => {
                params.push_bytes(scalar.bytes());
                fields.push(Field::Scalar { param, dtype: scalar.dtype() });
            }
            Value::Array(view) if body.signature.params[at].raw => {
                let (shape, strides) = (view.layout.shape(), view.layout.strides());
                let ty = array(&mut params, view.dtype, view.address, shape, strides);
                guard(&mut params, at, ty);
                fields.push(Field::Indexed { param, ty });
            }
            Value::Array(view) => {
                let walk = operand(&mut params, plan, walked);
                fields.push(Field::Walked { param, dtype: view.dtype, walk });
                if let Some(shown) = shown.filter(|_| body.traits.whole[at]) {
                    let strides = &shown.operands[walked].strides;
                    let ty = array(&mut params, view.dtype, view.address, &shown.shape, strides);
                    guard(&mut params, at, ty);
                    fields.push(Field::Indexed { param, ty });
                }
                walked += 1;
            }
        }
    }
    if body.traits.counts {
        fields.push(Field::Counter(operand(&mut params, plan, walked)));
    }
    match (body.traits.indexer, shown) {
        (Indexer::Unused, _) => {}
        (Indexer::Coordinates, Some(shown)) => fields.push(indexer(&mut params, &shown.shape)),
        _ => fields.push(indexer(&mut params, &[nest.len()])),
    }
    (Variant { schedule: plan.schedule, rank: nest.rank() as u8, wide: plan.wide, fields }, params)
}

/// `xp::Space`
fn space(params: &mut Params, shape: &[usize], wide: bool) {
    params.push_words([shape.iter().product()]);
    for &extent in shape {
        let [multiplier, shift] = divisor(extent, if wide { 64 } else { 32 });
        params.push_words([extent, multiplier, shift]);
    }
}

/// `xp::Operand`
fn operand(params: &mut Params, plan: &Plan, index: usize) -> Walk {
    let Operand { address, strides, .. } = &plan.nest.operands[index];
    params.push_words([*address]);
    params.push_words(strides.iter().map(|&stride| stride as usize));
    plan.walks[index]
}

/// `CArray`, without its guard.
pub(crate) fn array(
    params: &mut Params,
    dtype: DType,
    address: usize,
    shape: &[usize],
    strides: &[isize],
) -> ArrayType {
    let len: usize = shape.iter().product();
    params.push_words([address, len]);
    params.push_words(shape.iter().copied());
    params.push_words(strides.iter().map(|&stride| (stride * dtype.size() as isize) as usize));
    ArrayType {
        dtype,
        rank: shape.len() as u8,
        contiguous: is_contiguous(shape, strides),
        narrow: len.max((reach(shape, strides) + 1) * dtype.size()) <= i32::MAX as usize,
    }
}

/// `CIndexer`
fn indexer(params: &mut Params, shape: &[usize]) -> Field {
    let len: usize = shape.iter().product();
    params
        .push_words([len].into_iter().chain(shape.iter().copied()).chain(repeat_n(0, shape.len())));
    Field::Indexer { rank: shape.len() as u8, narrow: len <= i32::MAX as usize }
}
