//! All about a call that does not depend on addresses or on the values of scalars.

use std::borrow::Cow;
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};
use xp_device::{Params, Target, Use};

use super::Definition;
use super::dataflow::{Reductions, members};
use super::kernel::{AnyEngine, PassKernel, Storage, partial_dtype, temporary_dtype};
use super::pass::{Pass, Sink};
use super::shapes::{Outline, Shapes};
use super::stages::{Access, Source};
use super::{effects, neighbours, passes};
use crate::compile::Unit;
use crate::engine::axes::Reduction;
use crate::engine::body::Call;
use crate::engine::loops::{Nest, Operand, Role};
use crate::engine::rows::{self, RowsSettings};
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
    /// The arrays that pass from one kernel to another, with their dtypes and their shapes.
    pub temporaries: Vec<(Source, DType, Shape)>,
    /// As `Dataflow::counted` lists them.
    pub counts: Vec<usize>,
    pub launches: Vec<PassLaunch>,
}

pub(super) struct PassLaunch {
    kernel: Arc<PassKernel>,
    /// Each engine takes what it needs of these.
    rows: RowsSettings,
    /// The words that end this kernel's `_xp_given`.
    windows: Vec<Word>,
    /// That of `_xp_given`.
    alignment: usize,
    /// Of the elements that a map writes, or of the rows.
    shape: Shape,
    /// One for each of the kernel's sources, with the stride of its items if it is a bundle.
    operands: Vec<(DType, Layout, isize)>,
}

enum Word {
    Number(usize),
    /// The address of an array, less so many bytes.
    Below(Source, usize),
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
        let shapes = |spared| Shapes::new(dataflow, &situation.given, &situation.outputs, spared);
        let mut planner = Planner { definition, situation: &situation, shapes: shapes(0) };
        if let spared @ 1.. = effects::spared_axes(dataflow, &planner.shapes)? {
            planner.shapes = shapes(spared);
        }
        let result = |position| planner.shapes.of_result(position).map(|found| found.own_shape());
        let results = (0..dataflow.results.len()).map(result).collect::<Result<_>>()?;
        let on_chip = |shape: &Shape, reduced, folds| planner.stays_on_chip(shape, reduced, folds);
        let teams = |rows: &Pass, columns: &Pass| planner.teams(rows, columns);
        let mut passes = passes::divide(dataflow, &planner.shapes, on_chip, teams)?;
        let mut temporaries = Vec::new();
        for pass in &mut passes {
            for &sink in pass.work.all().flat_map(|stage| &stage.sinks) {
                let mut shape = planner.shapes.of(sink.value(dataflow))?.shape.clone();
                match sink {
                    Sink::Temporary(number) => {
                        temporaries.push((
                            Source::Temporary(number),
                            planner.temporary_dtype(number),
                            shape,
                        ));
                    }
                    Sink::Partial(number) => {
                        let length = Reduction::keeping(shape, pass.reduced).length();
                        shape = smallvec![pass.teams.expect("the pass has partial sums"), length];
                        temporaries.push((
                            Source::Partial(number),
                            partial_dtype(dataflow, number),
                            shape,
                        ));
                    }
                    _ => {}
                }
            }
            let unplaced = pass.clone();
            let layout = |source| planner.operand(&unplaced, source).map(|(_, layout)| layout);
            neighbours::place(dataflow, &planner.shapes, pass, situation.target, layout)?;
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

    /// The loops over this shape, with all the arrays that a pass over it could read.
    fn nest(&self, shape: &Shape) -> Nest {
        let Situation { given, storage, .. } = self.situation;
        let operand = |(given, dtype): (&Outline, &Option<DType>)| {
            let (layout, dtype) = given.layout().zip(*dtype)?;
            covers(shape, layout.shape()).then(|| Operand {
                role: Role::Read,
                size: dtype.size(),
                address: 0,
                strides: layout.strides_over(shape),
            })
        };
        Nest {
            shape: shape.clone(),
            operands: given.iter().zip(&storage.params).filter_map(operand).collect(),
        }
    }

    fn stays_on_chip(&self, shape: &Shape, reduced: u64, folds: Reductions) -> bool {
        let (heavy, bytes) = (self.definition.heavy, self.definition.total_bytes(folds));
        rows::stay_on_chip(self.situation.target, self.nest(shape), reduced, heavy, bytes)
    }

    /// How many teams the pass over `rows` would have, if it can do the sums of `columns` too.
    fn teams(&self, rows: &Pass, columns: &Pass) -> Option<usize> {
        let Definition { dataflow, heavy, .. } = self.definition;
        let words = members(columns.work.folds())
            .map(|number| partial_dtype(dataflow, number).size().div_ceil(4));
        rows::count_teams(
            self.situation.target,
            self.nest(&rows.shape),
            rows.reduced,
            *heavy,
            words.sum(),
        )
    }

    /// The words for the members that `Stages::window_members` declares.
    fn windows(&self, pass: &Pass) -> Result<Vec<Word>> {
        let mut words: Vec<_> =
            pass.stepped.iter().map(|&axis| Word::Number(pass.shape[axis])).collect();
        for window in &pass.work.neighbours.windows {
            let (dtype, array) = self.operand(pass, window.source)?;
            let (strides, depth) = (
                array.strides_over(&pass.shape),
                neighbours::depth(&neighbours::offsets(pass, &array)?),
            );
            let is_array = !matches!(window.source, Source::Position(_));
            words.extend(is_array.then_some(Word::Below(window.source, depth * dtype.size())));
            let unknown =
                pass.stepped.iter().zip(&window.strides).filter(|(_, known)| known.is_none());
            words.extend(unknown.map(|(&axis, _)| Word::Number(strides[axis] as usize)));
        }
        Ok(words)
    }

    /// `None` if it has nothing to do.
    fn launch(&self, pass: &Pass) -> Result<Option<PassLaunch>> {
        let over = Reduction::keeping(pass.shape.clone(), pass.reduced);
        let shape = pass.post_shape(&self.definition.dataflow);
        if shape.contains(&0) {
            return Ok(None);
        }
        let kernel = self.definition.kernel(&pass.work, &self.situation.storage)?;
        let operand = |&(source, access): &(Source, Access)| {
            let (dtype, layout) = self.operand(pass, source)?;
            let Some(axis) = pass.short_axis.filter(|_| access == Access::Bundle) else {
                return Ok((dtype, layout, 0));
            };
            // An argument lacks the first axes, if another has more.
            let (axis, mut shape) =
                (axis + layout.shape().len() - pass.shape.len(), Shape::from(layout.shape()));
            shape[axis] = 1;
            Ok((dtype, Layout::new(&shape, layout.strides(), 0)?, layout.strides()[axis]))
        };
        let operands = kernel.sources.iter().map(operand).collect::<Result<_>>()?;
        let (windows, alignment) = (self.windows(pass)?, self.definition.alignment);
        let rows = RowsSettings { over, teams: pass.teams };
        Ok(Some(PassLaunch { kernel, rows, windows, alignment, shape, operands }))
    }

    fn operand(&self, pass: &Pass, source: Source) -> Result<(DType, Layout)> {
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
            // The engine for rows is given the first team's sums. Those of the other teams follow.
            Source::Partial(number) => {
                let mut shape = self.shapes.of(dataflow.reductions[number])?.shape.clone();
                let mut strides = Strides::from(Layout::contiguous(&shape)?.strides());
                if pass.work.stages[0].takes_partials {
                    strides[pass.reduced.trailing_zeros() as usize] =
                        shape.iter().product::<usize>() as isize;
                    shape.clone_from(&pass.shape);
                }
                (partial_dtype(dataflow, number), Layout::new(&shape, &strides, 0)?)
            }
            Source::Stepped(slot) => {
                (DType::U64, neighbours::coordinates(&pass.shape, pass.stepped[slot])?)
            }
            Source::Offset(window) => {
                let (_, array) = self.operand(pass, pass.work.neighbours.windows[window].source)?;
                (DType::U64, neighbours::offsets(pass, &array)?)
            }
        })
    }
}

impl PassLaunch {
    fn values(&self, address: impl Fn(Source) -> usize) -> Values<'_> {
        let pairs = self.kernel.sources.iter().zip(&self.operands);
        let view = |(&(source, access), &(dtype, ref layout, item_stride))| {
            let first = if let Source::Offset(_) = source {
                neighbours::depth(layout)
            } else {
                address(source)
            };
            View { item_stride, ..View::new(dtype, layout, first, access == Access::Write) }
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
            AnyEngine::Reduce(engine) => engine.unit(target, &call, &self.rows.over),
            AnyEngine::Rows(engine) => engine.unit(target, &call, &self.rows),
            AnyEngine::Scan(engine) => engine.unit(target, &call, &self.rows.over.reduced),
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
        uses.extend(walked.filter_map(|&(source, access)| {
            Some(Use { buffer: array(source)?.buffer(), writes: access == Access::Write })
        }));
        let address = |source| array(source).map_or(0, crate::Strided::address);
        let (values, mut given) = (self.values(address), Cow::Borrowed(given));
        if !self.windows.is_empty() {
            given.to_mut().push_words(self.windows.iter().map(|word| match *word {
                Word::Number(number) => number,
                Word::Below(source, bytes) => address(source).wrapping_sub(bytes),
            }));
            given.to_mut().align(self.alignment);
        }
        let call =
            Call { shape: &self.shape, values: &values, stream: Some(stream), given: Some(&given) };
        // SAFETY: the caller promises what the engines ask for, and `Shapes` has refused a reduction
        // over nothing that has no identity.
        unsafe {
            match &self.kernel.engine {
                AnyEngine::Map(engine) => engine.launch(stream, &call, &None, &mut uses),
                AnyEngine::Reduce(engine) => {
                    engine.launch(stream, &call, &self.rows.over, &mut uses)
                }
                AnyEngine::Rows(engine) => engine.launch(stream, &call, &self.rows, &mut uses),
                AnyEngine::Scan(engine) => {
                    engine.launch(stream, &call, &self.rows.over.reduced, &mut uses)
                }
            }
        }
    }
}
