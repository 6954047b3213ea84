//! The reduction engine. A front end hands it a [`Body`]; it plans each call, compiles the variant
//! that the plan needs, and launches it.

mod axes;
pub(crate) mod value;

use smallvec::SmallVec;

pub use axes::Axes;
pub(crate) use axes::{AxisList, Reduction, listed};

use super::body::{Body, Call, Place};
use super::fields::{Fields, Loop, Packer, as_shown};
use super::variants::Variants;
use crate::compile::Unit;
use crate::plan::reduce::{Division, Needs, Plan, Schedule, plan};
use crate::plan::{Nest, Observes, Operand};
use crate::{Result, Stream, emit};
use xp_device::{Grid, Params, Scratch, Target, Use, WHOLE};

/// The fragments of a body besides its preamble. Without the first the accumulator has the type of
/// the first output; the second may be missing too.
pub(crate) const TYPE: &str = "reduce_type";
pub(crate) const IDENTITY: &str = "identity";
pub(crate) const MAP: &str = "map";
pub(crate) const REDUCE: &str = "reduce";
pub(crate) const POST: &str = "post";

/// What a reduction's body has besides that of any kernel.
pub(crate) struct Fold {
    /// `_J` and `_in_ind`.
    pub input: Place,
    /// `_i` and `_out_ind`.
    pub output: Place,
    /// Whether the accumulator may be larger than a number.
    pub compound: bool,
    /// How the map and the reduce fragments give their values.
    pub forms: [value::Form; 2],
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Variant {
    pub schedule: Schedule,
    /// Of the two groups of axes.
    pub ranks: [u8; 2],
    pub across: bool,
    pub wide: bool,
    /// Whether `_J` needs 64 bits.
    pub long_rows: bool,
    /// The kernel's one parameter is a struct: the schedule's loop and its division, these, and the
    /// scratch memory.
    pub fields: Fields,
}

pub(crate) struct Engine {
    body: Body,
    fold: Fold,
    variants: Variants<Variant>,
}

impl Engine {
    pub(crate) fn new(body: Body, fold: Fold) -> Self {
        Self { body, fold, variants: Variants::new() }
    }

    /// What `call` would compile, if none of its arrays overlap.
    pub(crate) fn unit(&self, target: Target, call: &Call, over: &Reduction) -> Result<Unit<'_>> {
        Ok(self.emit(&self.prepare(target, call, over, &mut Params::default())?.1))
    }

    /// # Safety
    ///
    /// The call's values are real arrays on the stream's device, and `uses` lists their buffers.
    /// Nothing is reduced over no elements, unless the body has an identity.
    pub(crate) unsafe fn launch(
        &self,
        stream: &Stream,
        call: &Call,
        over: &Reduction,
        uses: &mut [Use],
    ) -> Result<()> {
        let (device, mut params) = (stream.device(), Params::default());
        let (grid, variant) = self.prepare(device.target(), call, over, &mut params)?;
        let function = self.variants.load(device, &self.body, variant, |new| self.emit(new))?;
        let scratch = (grid.blocks[1] > 1).then(|| Scratch::of(stream)).transpose()?;
        Scratch::push(scratch.as_ref(), &mut params, call.shape.iter().product());
        // SAFETY: the parameters and the source were made from the same variant, and the plan stays
        // within each array's layout. The scratch memory is this launch's until it ends, and is
        // freed behind it. What the body's own C++ does is trusted.
        unsafe { function.launch(stream, &grid, (&mut params, WHOLE), uses) }
    }

    fn emit(&self, variant: &Variant) -> Unit<'_> {
        emit::reduce::unit(&self.body, &self.fold, variant)
    }

    fn prepare(
        &self,
        target: Target,
        call: &Call,
        over: &Reduction,
        params: &mut Params,
    ) -> Result<(Grid, Variant)> {
        let (Body { signature, traits, .. }, fold) = (&self.body, &self.fold);
        let (mut scatters, mut in_place) = (traits.scatters, call.has_aliases(signature));
        let mut nest = Nest { shape: over.shape.clone(), operands: SmallVec::new() };
        let mut input_count = 0;
        for (at, (param, value)) in signature.params.iter().zip(call.values).enumerate() {
            in_place |= value.view().is_some_and(|view| view.dtype.is_struct());
            match value.view() {
                Some(_) if param.raw => scatters |= param.written,
                Some(view) if at < signature.input_count => {
                    let strides = view.layout.strides_over(&over.shape);
                    // Threads share the elements of a written input that is broadcast.
                    in_place |= param.written && view.layout.len() != nest.len();
                    nest.operands.push(view.operand(param, strides));
                    input_count += 1;
                }
                Some(view) => {
                    nest.operands.push(view.operand(param, over.spread(view.layout)));
                }
                None => {}
            }
        }
        let outputs = input_count..nest.operands.len();
        let looks = [fold.input, fold.output].iter().any(|of| of.indexer.has_coordinates());
        let shown = match looks || self.body.wants_wholes() {
            true => self.shown(&nest, input_count, call, over).into(),
            false => Vec::new(),
        };
        if fold.input.counted {
            nest.operands.push(Operand::count(over.counting(true)));
        }
        if fold.output.counted {
            nest.operands.push(Operand::count(over.counting(false)));
        }
        let observes =
            traits.observes.max(if in_place { Observes::Addresses } else { Observes::Values });
        let needs = Needs { observes, heavy: traits.heavy, compound: fold.compound, scatters };
        let Plan { schedule, wide, folding, walks, division, grid } =
            plan(target, nest, over.reduced, outputs, needs)?;

        let nest = &folding.nest;
        let (outer, inner) = nest.shape.split_at(folding.outer);
        let mut packer = Packer::new(params, call, &nest.operands, &walks);
        packer.space(outer, wide);
        packer.space(inner, wide);
        match division {
            Division::Seats(seating) => {
                packer.space(&seating.extents, false);
                packer.params.push_words(seating.distances());
            }
            Division::Tile(outputs) => packer.params.push_words([outputs]),
        }
        // A thread that ended would leave its team, and the scratch memory, in disorder.
        packer.values(&self.body, call, &shown, true)?;
        let loops =
            [(Loop::Inputs, fold.input, &over.shape), (Loop::Outputs, fold.output, call.shape)];
        for (at, (of, place, whole)) in loops.into_iter().enumerate() {
            if place.counted {
                packer.counter(of);
            }
            packer.indexer((&self.body, of, place.indexer), whole, shown.get(at))?;
        }
        packer.params.check_size(Scratch::WORDS)?;
        let variant = Variant {
            schedule,
            ranks: [outer.len() as u8, inner.len() as u8],
            across: folding.across,
            wide,
            long_rows: over.length() > i32::MAX as usize,
            fields: packer.fields,
        };
        Ok((grid, variant))
    }

    /// The inputs with their reduced axes first, and the outputs, as CuPy shows them.
    fn shown(&self, nest: &Nest, input_count: usize, call: &Call, over: &Reduction) -> [Nest; 2] {
        let mut inputs =
            Nest { shape: nest.shape.clone(), operands: nest.operands[..input_count].into() };
        inputs.permute(&over.axes(true).chain(over.axes(false)).collect::<Vec<_>>());
        let given = self.body.signature.params.iter().zip(call.values);
        let operands = given.skip(self.body.signature.input_count).filter_map(|(param, value)| {
            let view = value.view().filter(|_| !param.raw)?;
            Some(view.operand(param, view.layout.strides().into()))
        });
        let outputs = Nest { shape: call.shape.clone(), operands: operands.collect() };
        [inputs, outputs].map(|nest| as_shown(nest, self.body.reduce_dims))
    }
}
