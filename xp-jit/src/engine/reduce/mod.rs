//! The reduction engine, which folds the elements along some axes into one total for each output.

pub(super) mod plan;
pub(super) mod source;

use smallvec::SmallVec;
use xp_device::{Function, Grid, Module, Params, Scratch, Target};

use self::plan::{Division, FoldNeeds, ReducePlan, Schedule, plan};
use super::Strategy;
use super::axes::Reduction;
use super::body::{Body, Call, Place};
use super::fields::{Fields, Loop, Packer, as_shown};
use super::loops::{Nest, Observes, Operand};
use crate::compile::Unit;
use crate::{Result, Stream};

/// The fragments of a body besides its preamble. Without the first the accumulator has the type of
/// the first output; the second may be missing too.
pub(crate) const TYPE: &str = "reduce_type";
pub(crate) const IDENTITY: &str = "identity";
pub(crate) const MAP: &str = "map";
pub(crate) const REDUCE: &str = "reduce";
pub(crate) const POST: &str = "post";

/// What a reduction's body has besides that of any kernel.
pub(crate) struct Reduce {
    /// How the body uses `_J` and `_in_ind`.
    pub input: Place,
    /// How the body uses `_i` and `_out_ind`.
    pub output: Place,
    /// Whether the accumulator may be larger than a number.
    pub compound: bool,
    /// How the map and the reduce fragments give their values.
    pub forms: [ValueForm; 2],
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct ReduceVariant {
    pub schedule: Schedule,
    /// The ranks of the two groups of axes.
    pub ranks: [u8; 2],
    pub across: bool,
    pub wide: bool,
    /// Whether `_J` needs 64 bits.
    pub long_rows: bool,
    /// The kernel's one parameter is a struct: the schedule's loop and its division, these, and the
    /// scratch memory.
    pub fields: Fields,
}

/// How a fragment gives its value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum ValueForm {
    /// The value is the expression in these bytes of the fragment. Statements may come before it, and only a `;`
    /// and comments after it.
    Expression(std::ops::Range<usize>),
    /// The fragment is statements that `return` the value.
    Returns,
}

// SAFETY: `Packer` makes the parameter's bytes and the variant's fields side by side, and the plan stays within
// each array's layout. The scratch memory is this launch's until it ends, and is freed behind it.
unsafe impl Strategy for Reduce {
    type Settings = Reduction;
    type Variant = ReduceVariant;
    /// The grid, and the number of outputs that share the scratch memory.
    type Launches = (Grid, usize);
    type Measured = ();

    fn prepare(
        &self,
        body: &Body,
        target: Target,
        call: &Call,
        over: &Reduction,
        params: &mut Params,
    ) -> Result<((Grid, usize), ReduceVariant)> {
        let Body { signature, traits, .. } = body;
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
        let looks = [self.input, self.output].iter().any(|of| of.indexer.has_coordinates());
        let shown = match looks || body.wants_wholes() {
            true => as_cupy_shows(body, &nest, input_count, call, over).into(),
            false => Vec::new(),
        };
        if self.input.counted {
            nest.operands.push(Operand::count(over.counting(true)));
        }
        if self.output.counted {
            nest.operands.push(Operand::count(over.counting(false)));
        }
        let observes =
            traits.observes.max(if in_place { Observes::Addresses } else { Observes::Values });
        let needs = FoldNeeds {
            observes,
            heavy: traits.heavy,
            compound: self.compound,
            scatters,
            may_repeat: traits.may_repeat,
        };
        let ReducePlan { schedule, wide, folding, walks, division, grid } =
            plan(target, nest, over.reduced, outputs, needs)?;

        let nest = &folding.nest;
        let (outer, inner) = nest.shape.split_at(folding.outer);
        let mut packer = Packer::new(params, call, &nest.operands, &walks);
        packer.space(outer, wide);
        packer.space(inner, wide);
        match division {
            Division::Seats(seating) => {
                packer.space(&seating.extents, false);
                packer.params.push_words(seating.distances(target.warp_size()));
            }
            Division::Tile(outputs) => packer.params.push_words([outputs]),
            Division::Pairs { places, blocks } => packer.params.push_words([places, blocks]),
        }
        // A thread that ended would leave its team, and the scratch memory, in disorder.
        packer.values(body, call, &shown, true)?;
        let loops =
            [(Loop::Inputs, self.input, &over.shape), (Loop::Outputs, self.output, call.shape)];
        for (at, (of, place, whole)) in loops.into_iter().enumerate() {
            if place.counted {
                packer.counter(of);
            }
            packer.indexer((body, of, place.indexer), whole, shown.get(at))?;
        }
        packer.params.check_size(Scratch::WORDS)?;
        let variant = ReduceVariant {
            schedule,
            ranks: [outer.len() as u8, inner.len() as u8],
            across: folding.across,
            wide,
            long_rows: over.length() > i32::MAX as usize,
            fields: packer.fields,
        };
        Ok(((grid, call.shape.iter().product()), variant))
    }

    fn unit<'a>(&self, body: &'a Body, variant: &ReduceVariant) -> Unit<'a> {
        source::unit(body, self, variant)
    }

    fn measure(_: &Module, _: &Function, _: &Self::Variant) -> Result<()> {
        Ok(())
    }

    #[inline]
    fn run(
        (grid, outputs): (Grid, usize),
        (): (),
        stream: &Stream,
        params: &mut Params,
        mut launch: impl FnMut(&Grid, &mut Params) -> Result<()>,
    ) -> Result<()> {
        let scratch = (grid.blocks[1] > 1).then(|| Scratch::of(stream)).transpose()?;
        Scratch::push(scratch.as_ref(), params, outputs);
        launch(&grid, params)
    }
}

/// The inputs with their reduced axes first, and the outputs, as CuPy shows them.
fn as_cupy_shows(
    body: &Body,
    nest: &Nest,
    input_count: usize,
    call: &Call,
    over: &Reduction,
) -> [Nest; 2] {
    let mut inputs =
        Nest { shape: nest.shape.clone(), operands: nest.operands[..input_count].into() };
    inputs.permute(&over.axes(true).chain(over.axes(false)).collect::<Vec<_>>());
    let given = body.signature.params.iter().zip(call.values);
    let operands = given.skip(body.signature.input_count).filter_map(|(param, value)| {
        let view = value.view().filter(|_| !param.raw)?;
        Some(view.operand(param, view.layout.strides().into()))
    });
    let outputs = Nest { shape: call.shape.clone(), operands: operands.collect() };
    [inputs, outputs].map(|nest| as_shown(nest, body.reduce_dims))
}
