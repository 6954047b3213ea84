//! The elementwise engine. A front end hands it a [`Body`]; it plans each call, compiles the
//! variant that the plan needs, and launches it.

mod pack;
mod variant;

use std::ops::Range;

use dashmap::DashMap;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

pub(crate) use pack::array as pack_array;
pub(crate) use variant::{ArrayType, Field, Variant};

use super::bind::{Binding, Value, View};
use super::params::Signature;
use crate::compile::{self, Context, Unit};
use crate::device::check::Guards;
use crate::device::{Function, Params, Target, Use};
use crate::layout::contiguous_strides;
use crate::plan::map::{Needs, Observes, Plan, plan};
use crate::plan::{Nest, Operand, Role};
use crate::{Device, Result, Stream, emit};

/// The code for one element. Its context has the fragments that are named here, any of which may
/// be blank.
pub(crate) struct Body {
    pub name: String,
    pub signature: Signature,
    pub context: Context,
    pub traits: Traits,
    /// In checked mode.
    pub guards: Option<Guards>,
    /// Whether `_ind` and `_raw_x` show the loop with its axes merged.
    pub reduce_dims: bool,
}

impl Body {
    pub(crate) const PREAMBLE: &str = "preamble";
    pub(crate) const BEFORE: &str = "loop_prep";
    pub(crate) const OPERATION: &str = "operation";
    pub(crate) const AFTER: &str = "after_loop";
}

/// What a body needs from the engine.
#[derive(Debug)]
pub(crate) struct Traits {
    pub observes: Observes,
    pub heavy: bool,
    /// Whether it might notice that an array is declared as a reference.
    pub asks_types: bool,
    /// Whether it needs `i`.
    pub counts: bool,
    pub indexer: Indexer,
    /// For each parameter, whether it needs the whole array too, as `_raw_<name>`.
    pub whole: Vec<bool>,
    /// Beyond those that its dtypes call for.
    pub headers: Vec<&'static str>,
}

/// How much of `_ind` a body uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Indexer {
    Unused,
    Size,
    Coordinates,
}

/// A call whose arguments are bound, and whose outputs exist. Its loop is not empty.
pub(crate) struct Call<'a> {
    pub binding: &'a Binding,
    /// One for each parameter.
    pub values: &'a [Value<'a>],
    pub block_size: Option<u32>,
    /// `None` if the call is only described.
    pub stream: Option<&'a Stream>,
}

pub(crate) struct Engine {
    body: Body,
    loaded: DashMap<(Device, Variant), Function, FxBuildHasher>,
}

impl Engine {
    pub(crate) fn new(body: Body) -> Self {
        Self { body, loaded: DashMap::with_hasher_and_shard_amount(FxBuildHasher, 4) }
    }

    /// What `call` would compile, if none of its arrays overlap.
    pub(crate) fn unit(&self, target: Target, call: &Call) -> Result<Unit<'_>> {
        let (_, variant, _) = self.prepare(target, call, false)?;
        Ok(emit::map::unit(&self.body, &variant))
    }

    /// # Safety
    ///
    /// The call's values are real arrays on the stream's device, and `uses` lists their buffers.
    pub(crate) unsafe fn launch(
        &self,
        stream: &Stream,
        call: &Call,
        uses: &mut [Use],
    ) -> Result<()> {
        let device = stream.device();
        let (plan, variant, params) =
            self.prepare(device.target(), call, self.has_aliases(call))?;
        let key = (device, variant);
        let known = self.loaded.get(&key).map(|function| *function);
        let function = match known {
            Some(function) => function,
            None => {
                let loaded = compile::load(device, &emit::map::unit(&self.body, &key.1), true)?;
                let function = loaded.module.function(&emit::map::symbol(&self.body))?;
                self.loaded.insert(key, function);
                function
            }
        };
        // SAFETY: the parameters and the source were made from the same variant, and the plan stays
        // within each array's layout. What the body's own C++ does is trusted.
        unsafe { function.launch(stream, &plan.grid, &[params.at(0)], uses) }
    }

    fn prepare(
        &self,
        target: Target,
        call: &Call,
        aliased: bool,
    ) -> Result<(Plan, Variant, Params)> {
        let Body { signature, traits, .. } = &self.body;
        let shape = &call.binding.shape;
        let (mut scatters, mut in_place) = (false, aliased);
        let mut nest = Nest { shape: shape.clone(), operands: SmallVec::new() };
        for (at, (param, value)) in signature.params.iter().zip(call.values).enumerate() {
            match value.view() {
                Some(_) if param.raw => scatters |= param.written,
                Some(view) => {
                    // An input that is written may be broadcast, so that threads share an element.
                    in_place |= param.written && at < signature.input_count;
                    nest.operands.push(Operand {
                        role: if param.written { Role::Write } else { Role::Read },
                        size: view.dtype.size(),
                        address: view.address,
                        strides: view.layout.strides_over(shape),
                    });
                }
                None => {}
            }
        }
        let shown = (traits.indexer == Indexer::Coordinates || traits.whole.contains(&true))
            .then(|| variant::as_shown(nest.clone(), self.body.reduce_dims));
        if traits.counts {
            let strides = contiguous_strides(shape);
            nest.operands.push(Operand { role: Role::Count, size: 1, address: 0, strides });
        }
        let observes =
            traits.observes.max(if in_place { Observes::Addresses } else { Observes::Values });
        let needs = Needs { observes, heavy: traits.heavy, scatters, block_size: call.block_size };
        let plan = plan(target, nest, needs)?;
        let (variant, params) = pack::pack(&self.body, call, &plan, shown.as_ref());
        Ok((plan, variant, params))
    }

    /// Whether an array that is written may share memory with another argument, as foreign views
    /// can. Then a write must show at once, as it does in CuPy.
    fn has_aliases(&self, call: &Call) -> bool {
        let bytes = |View { layout, dtype, address, .. }: &View| -> Range<usize> {
            let at = |offset| {
                address.wrapping_add_signed((offset - layout.offset()) * dtype.size() as isize)
            };
            at(layout.span().start)..at(layout.span().end)
        };
        let arrays = || {
            call.values
                .iter()
                .enumerate()
                .filter_map(|(at, value)| Some((at, bytes(value.view()?))))
        };
        arrays().filter(|(at, _)| self.body.signature.params[*at].written).any(|(at, written)| {
            arrays().any(|(other, range)| {
                other != at && range.start < written.end && written.start < range.end
            })
        })
    }
}
