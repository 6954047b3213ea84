//! All about a call that does not depend on addresses or on the values of scalars.

use smallvec::{SmallVec, smallvec};
use xp_device::{Params, Target, Use};

use super::code::{Engine, Kernel};
use super::function::Function;
use super::graph::{Along, Id, Kind, Reductions};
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
    /// One of each for each parameter; the dtype is that of an array.
    pub given: Vec<Outline>,
    pub dtypes: Vec<DType>,
    /// One for each result, or none.
    pub outputs: Vec<Layout>,
}

pub(super) struct Plan {
    pub situation: Situation,
    /// The shape of each result.
    pub results: Vec<Shape>,
    /// The numbers of their reductions, their dtypes and their shapes.
    pub temporaries: Vec<(usize, DType, Shape)>,
    /// As [`Function::counted`] lists them.
    pub counts: Vec<usize>,
    pub launches: Vec<Launch>,
}

pub(super) struct Launch {
    pub kernel: &'static Kernel,
    over: Reduction,
    /// Of the elements that a map writes, or of the rows.
    shape: Shape,
    /// One for each of the kernel's sources.
    operands: Vec<(DType, Layout)>,
}

struct Planner<'a> {
    function: &'static Function,
    situation: &'a Situation,
    shapes: Shapes<'a>,
}

impl Plan {
    pub(super) fn new(function: &'static Function, situation: Situation) -> Result<Self> {
        let graph = &function.graph;
        for (param, given) in graph.params.iter().zip(&situation.given) {
            if param.in_place && given.layout().is_none() {
                bail!(Argument, "`{}` is updated in place, so it must be an array", param.label);
            }
        }
        let planner = Planner {
            function,
            situation: &situation,
            shapes: Shapes::new(graph, &situation.given, &situation.outputs),
        };
        let result = |position| planner.shapes.of_result(position).map(|form| form.own_shape());
        let results = (0..graph.results.len()).map(result).collect::<Result<_>>()?;
        let on_chip = |shape: &Shape, reduced, folds| planner.stays_on_chip(shape, reduced, folds);
        let passes = passes::divide(graph, &planner.shapes, on_chip)?;
        let mut temporaries = Vec::new();
        for sink in passes.iter().flat_map(|pass| &pass.work.post.sinks) {
            if let Sink::Temporary(number) = *sink {
                let shape = planner.shapes.of(sink.node(graph))?.shape.clone();
                temporaries.push((number, graph.reductions[number].kept.dtype, shape));
            }
        }
        // A count that fails is one that nothing needs.
        let count = |(id, along)| planner.over(along, id).map_or(0, |over| over.length());
        let counts = function.counted().map(count).collect();
        let launches = passes
            .iter()
            .filter_map(|pass| planner.launch(pass).transpose())
            .collect::<Result<_>>()?;
        Ok(Self { situation, results, temporaries, counts, launches })
    }
}

impl Planner<'_> {
    fn over(&self, along: Along, id: Id) -> Result<Reduction> {
        self.shapes.along(along, id).map(|(shape, axes)| Reduction::keeping(shape.clone(), axes))
    }

    /// Judges by all the arrays that a pass over this shape could read.
    fn stays_on_chip(&self, shape: &Shape, reduced: u64, folds: Reductions) -> bool {
        let Situation { target, given, dtypes, .. } = self.situation;
        let operand = |(given, dtype): (&Outline, &DType)| {
            let layout = given.layout()?;
            covers(shape, layout.shape()).then(|| Operand {
                role: Role::Read,
                size: dtype.size(),
                address: 0,
                strides: layout.strides_over(shape),
            })
        };
        let nest = Nest {
            shape: shape.clone(),
            operands: given.iter().zip(dtypes).filter_map(operand).collect(),
        };
        rows::stay_on_chip(
            *target,
            nest,
            reduced,
            self.function.heavy,
            self.function.total_bytes(folds),
        )
    }

    /// `None` if it has nothing to do.
    fn launch(&self, pass: &Pass) -> Result<Option<Launch>> {
        let over = Reduction::keeping(pass.shape.clone(), pass.reduced);
        let shape = over.result_shape();
        if shape.contains(&0) {
            return Ok(None);
        }
        let arrays: Vec<_> =
            self.situation.given.iter().map(|given| given.layout().is_some()).collect();
        let kernel = self.function.kernel(&pass.work, &arrays)?;
        let operands = kernel
            .sources
            .iter()
            .map(|&(source, _)| self.operand(source))
            .collect::<Result<_>>()?;
        Ok(Some(Launch { kernel, over, shape, operands }))
    }

    fn operand(&self, source: Source) -> Result<(DType, Layout)> {
        let graph = &self.function.graph;
        Ok(match source {
            Source::Param(position) => {
                let layout =
                    self.situation.given[position].layout().expect("only arrays are walked");
                (self.situation.dtypes[position], layout.clone())
            }
            Source::Result(position) => {
                let (stored, form) = (&graph.results[position].1, self.shapes.of_result(position)?);
                let Some(given) = self.situation.outputs.get(position) else {
                    return Ok((stored.dtype, Layout::contiguous(&form.shape)?));
                };
                let mut strides: Strides = smallvec![0; form.shape.len()];
                form.own_axes()
                    .zip(given.strides())
                    .for_each(|(axis, &stride)| strides[axis] = stride);
                (stored.dtype, Layout::new(&form.shape, &strides, 0)?)
            }
            Source::Temporary(number) => {
                let reduction = &graph.reductions[number];
                (reduction.kept.dtype, Layout::contiguous(&self.shapes.of(reduction.node)?.shape)?)
            }
            Source::Position(id) => {
                let over = match graph.nodes[id].kind {
                    Kind::Coordinate(along) => self.over(along, id)?,
                    Kind::Reduced(number) => self.over(graph.reductions[number].along, id)?,
                    _ => unreachable!("it has no axes"),
                };
                (DType::U64, Layout::new(&over.shape, &over.counting(true), 0)?)
            }
        })
    }
}

impl Launch {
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
    ) -> Result<Unit<'static>> {
        let call =
            Call { shape: &self.shape, values: &self.values(address), stream: None, given: None };
        match &self.kernel.engine {
            Engine::Map(engine) => engine.unit(target, &call, &None),
            Engine::Reduce(engine) => engine.unit(target, &call, &self.over),
            Engine::Rows(engine) => engine.unit(target, &call, &self.over),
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
                Engine::Map(engine) => engine.launch(stream, &call, &None, &mut uses),
                Engine::Reduce(engine) => engine.launch(stream, &call, &self.over, &mut uses),
                Engine::Rows(engine) => engine.launch(stream, &call, &self.over, &mut uses),
            }
        }
    }
}
