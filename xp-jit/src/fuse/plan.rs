//! All about a call that does not depend on addresses or on the values of scalars.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};
use xp_device::{Params, Target, Use};

use super::Definition;
use super::dataflow::Reductions;
use super::kernel::{AnyEngine, PassKernel, Storage, temporary_dtype};
use super::pass::{Pass, Sink};
use super::passes;
use super::shapes::{Outline, Shapes};
use super::stages::Source;
use crate::compile::Unit;
use crate::engine::axes::Reduction;
use crate::engine::body::Call;
use crate::engine::loops::{Nest, Operand, Role};
use crate::engine::rows;
use crate::engine::value::{Value, Values, View};
use crate::layout::{Shape, Strides, covers};
use crate::{DType, Layout, Result, Stream, bail};

/// What a plan is made for.
#[derive(Clone, Debug)]
pub(super) struct Situation {
    pub target: Target,
    /// One for each parameter.
    pub given: Vec<Outline>,
    pub storage: Storage,
    /// One for each result, or none.
    pub outputs: Vec<Layout>,
}

pub(super) struct CallPlan {
    pub situation: Situation,
    /// The shape of each result.
    pub results: Vec<Shape>,
    /// The numbers of their reductions, their dtypes and their shapes.
    pub temporaries: Vec<(usize, DType, Shape)>,
    /// As `Dataflow::counted` lists them.
    pub counts: Vec<usize>,
    pub launches: Vec<PassLaunch>,
}

pub(super) struct PassLaunch {
    kernel: Arc<PassKernel>,
    over: Reduction,
    /// Of the elements that a map writes, or of the rows.
    shape: Shape,
    /// One for each of the kernel's sources.
    operands: Vec<(DType, Layout)>,
}

struct Planner<'a> {
    definition: &'a Definition,
    situation: &'a Situation,
    shapes: Shapes<'a>,
}

impl CallPlan {
    pub(super) fn new(definition: &Definition, situation: Situation) -> Result<Self> {
        let dataflow = &definition.dataflow;
        for (param, given) in dataflow.params.iter().zip(&situation.given) {
            if param.is_updated && given.layout().is_none() {
                bail!(Argument, "`{}` is updated in place, so it must be an array", param.name);
            }
        }
        let planner = Planner {
            definition,
            situation: &situation,
            shapes: Shapes::new(dataflow, &situation.given, &situation.outputs),
        };
        let result = |position| planner.shapes.of_result(position).map(|found| found.own_shape());
        let results = (0..dataflow.results.len()).map(result).collect::<Result<_>>()?;
        let on_chip = |shape: &Shape, reduced, folds| planner.stays_on_chip(shape, reduced, folds);
        let passes = passes::divide(dataflow, &planner.shapes, on_chip)?;
        let mut temporaries = Vec::new();
        for sink in passes.iter().flat_map(|pass| &pass.work.post.sinks) {
            if let Sink::Temporary(number) = *sink {
                let shape = planner.shapes.of(sink.value(dataflow))?.shape.clone();
                temporaries.push((number, planner.temporary_dtype(number), shape));
            }
        }
        // A count that fails is one that nothing needs.
        let count = |value| planner.over(value).map_or(0, |over| over.length());
        let counts = dataflow.counted().map(count).collect();
        let launches = passes
            .iter()
            .filter_map(|pass| planner.launch(pass).transpose())
            .collect::<Result<_>>()?;
        Ok(Self { situation, results, temporaries, counts, launches })
    }
}

impl Planner<'_> {
    /// The shape and the axes of a reduction, a count or a coordinate.
    fn over(&self, value: xp_ir::Value) -> Result<Reduction> {
        self.shapes.along(value).map(|(of, axes)| Reduction::keeping(of.shape.clone(), axes))
    }

    fn temporary_dtype(&self, number: usize) -> DType {
        let dataflow = &self.definition.dataflow;
        temporary_dtype(dataflow.function.type_of(dataflow.reductions[number]))
    }

    /// Judges by all the arrays that a pass over this shape could read.
    fn stays_on_chip(&self, shape: &Shape, reduced: u64, folds: Reductions) -> bool {
        let Situation { target, given, storage, .. } = self.situation;
        let operand = |(given, dtype): (&Outline, &Option<DType>)| {
            let (layout, dtype) = given.layout().zip(*dtype)?;
            covers(shape, layout.shape()).then(|| Operand {
                role: Role::Read,
                size: dtype.size(),
                address: 0,
                strides: layout.strides_over(shape),
            })
        };
        let nest = Nest {
            shape: shape.clone(),
            operands: given.iter().zip(&storage.params).filter_map(operand).collect(),
        };
        rows::stay_on_chip(
            *target,
            nest,
            reduced,
            self.definition.heavy,
            self.definition.total_bytes(folds),
        )
    }

    /// `None` if it has nothing to do.
    fn launch(&self, pass: &Pass) -> Result<Option<PassLaunch>> {
        let over = Reduction::keeping(pass.shape.clone(), pass.reduced);
        let shape = over.result_shape();
        if shape.contains(&0) {
            return Ok(None);
        }
        let kernel = self.definition.kernel(&pass.work, &self.situation.storage)?;
        let operands = kernel
            .sources
            .iter()
            .map(|&(source, _)| self.operand(source))
            .collect::<Result<_>>()?;
        Ok(Some(PassLaunch { kernel, over, shape, operands }))
    }

    fn operand(&self, source: Source) -> Result<(DType, Layout)> {
        let dataflow = &self.definition.dataflow;
        Ok(match source {
            Source::Param(position) => {
                let array = self.situation.storage.params[position]
                    .zip(self.situation.given[position].layout().cloned());
                array.expect("only arrays are walked")
            }
            Source::Result(position) => {
                let (dtype, found) =
                    (self.situation.storage.results[position], self.shapes.of_result(position)?);
                let Some(given) = self.situation.outputs.get(position) else {
                    return Ok((dtype, Layout::contiguous(&found.shape)?));
                };
                let mut strides: Strides = smallvec![0; found.shape.len()];
                found
                    .own_axes()
                    .zip(given.strides())
                    .for_each(|(axis, &stride)| strides[axis] = stride);
                (dtype, Layout::new(&found.shape, &strides, 0)?)
            }
            Source::Temporary(number) => {
                let shape = &self.shapes.of(dataflow.reductions[number])?.shape;
                (self.temporary_dtype(number), Layout::contiguous(shape)?)
            }
            Source::Position(value) => {
                let over = self.over(value)?;
                (DType::U64, Layout::new(&over.shape, &over.counting(true), 0)?)
            }
        })
    }
}

impl PassLaunch {
    fn values(&self, address: impl Fn(Source) -> usize) -> Values<'_> {
        let pairs = self.kernel.sources.iter().zip(&self.operands);
        let view = |(&(source, writable), &(dtype, ref layout))| View {
            dtype,
            layout,
            address: address(source),
            writable,
        };
        pairs.map(view).map(Value::Array).collect()
    }

    /// What it would compile, for arrays at such addresses.
    pub(super) fn unit(
        &self,
        target: Target,
        address: impl Fn(Source) -> usize,
    ) -> Result<Unit<'_>> {
        let call =
            Call { shape: &self.shape, values: &self.values(address), stream: None, given: None };
        match &self.kernel.engine {
            AnyEngine::Map(engine) => engine.unit(target, &call, &None),
            AnyEngine::Reduce(engine) => engine.unit(target, &call, &self.over),
            AnyEngine::Rows(engine) => engine.unit(target, &call, &self.over),
        }
    }

    /// # Safety
    ///
    /// `given` is the packed `_xp_given`, and `whole` lists the arrays in it. `array` gives arrays of the
    /// planned layouts, and `None` for a position. All are on the stream's device.
    pub(super) unsafe fn run<'a>(
        &self,
        stream: &Stream,
        given: &Params,
        whole: &[Use<'a>],
        array: impl Fn(Source) -> Option<&'a crate::Strided>,
    ) -> Result<()> {
        let (mut uses, walked) =
            (SmallVec::<[Use; 8]>::from_slice(whole), self.kernel.sources.iter());
        uses.extend(
            walked.filter_map(|&(source, writes)| {
                Some(Use { buffer: array(source)?.buffer(), writes })
            }),
        );
        let values = self.values(|source| array(source).map_or(0, crate::Strided::address));
        let call =
            Call { shape: &self.shape, values: &values, stream: Some(stream), given: Some(given) };
        // SAFETY: the caller promises what the engines ask for, and `Shapes` has refused a reduction
        // over nothing that has no identity.
        unsafe {
            match &self.kernel.engine {
                AnyEngine::Map(engine) => engine.launch(stream, &call, &None, &mut uses),
                AnyEngine::Reduce(engine) => engine.launch(stream, &call, &self.over, &mut uses),
                AnyEngine::Rows(engine) => engine.launch(stream, &call, &self.over, &mut uses),
            }
        }
    }
}
