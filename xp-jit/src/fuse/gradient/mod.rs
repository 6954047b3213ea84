//! The gradient of a fused function, which is another fused function. Where that sums depends on how the arguments broadcast,
//! so there is one for each such pattern. It is made when a call first needs it.
//!
//! `call` arranges a call's arguments for it, and `whole` has the arrays to which it adds the gradients of whole arrays.

mod call;
mod whole;

use std::collections::HashMap;
use std::sync::Arc;

pub(crate) use call::GradientCall;
use parking_lot::{Mutex, RwLock};
use xp_ir::dependence::Reach;
use xp_ir::passes::gradient::{self, Form};
use xp_ir::{Function, Op};

use super::dataflow::{Dataflow, members};
use super::shapes::{Outline, Shapes, ValueShape};
use super::{Definition, Given, ill_formed};
use crate::engine::axes::{AxisList, listed};
use crate::layout::Shape;
use crate::stack::with_large_stack;
use crate::{Result, bail};

const CALLS_KEPT: usize = 16;

/// The backward functions, by their form and the pattern of each argument.
type Definitions = HashMap<(Form, Vec<Pattern>), Arc<Definition>>;

/// What a process keeps for the gradient of one function, for one choice of its parameters.
pub(crate) struct Differentiable {
    forward: Arc<Definition>,
    /// The function as the pass takes it.
    marked: Dataflow,
    /// The function's [twins](gradient::twins), if it has marks.
    twins: Vec<Dataflow>,
    chosen: Vec<usize>,
    definitions: Mutex<Definitions>,
    /// The newest is last.
    calls: RwLock<Vec<Arc<Prepared>>>,
    transfers: whole::Transfers,
}

/// All that a gradient's code depends on, of one argument.
#[derive(PartialEq, Eq, Hash)]
enum Pattern {
    /// A shape in which the extents above 1 are numbered from 2 on, as they first appear along each axis.
    Extents(Shape),
    Axes(Option<AxisList>),
}

/// The gradient for arguments of certain shapes.
struct Prepared {
    form: Form,
    given: Vec<Outline>,
    definition: Arc<Definition>,
    /// The shapes of the function's own results.
    results: Vec<ValueShape>,
}

fn shape_of(outline: &Outline) -> &[usize] {
    outline.layout().map_or(&[], crate::Layout::shape)
}

fn patterns(given: &[Outline]) -> Vec<Pattern> {
    let mut known = HashMap::<usize, Vec<usize>>::new();
    let mut pattern = |outline: &Outline| {
        if let Outline::Axes(axes) = outline {
            return Pattern::Axes(listed(*axes));
        }
        let extents = shape_of(outline).iter().rev().enumerate().map(|(axis, &extent)| {
            let seen = known.entry(axis).or_insert_with(|| vec![0, 1]);
            seen.iter().position(|&own| own == extent).unwrap_or_else(|| {
                seen.push(extent);
                seen.len() - 1
            })
        });
        Pattern::Extents(extents.collect())
    };
    given.iter().map(&mut pattern).collect()
}

impl Differentiable {
    /// `forward` is the definition of `function`, and `chosen` has positions of its parameters.
    pub(crate) fn new(
        function: &Function,
        forward: &Arc<Definition>,
        chosen: &[usize],
    ) -> Result<Self> {
        let marked = with_large_stack(|| {
            let flat = gradient::prepare(function, chosen).map_err(ill_formed)?;
            Dataflow::of_flat(function, forward.arithmetic.contracted(&flat).unwrap_or(flat))
        })?;
        let mut has_marks = false;
        marked
            .function
            .body()
            .walk(&mut |one| has_marks |= matches!(one.op, Op::StopGradient | Op::RuledResult(_)));
        let twins = || {
            let both = gradient::twins(function).map_err(ill_formed)?;
            both.into_iter().map(|flat| Dataflow::of_flat(function, flat)).collect()
        };
        let twins = if has_marks { with_large_stack(twins)? } else { Vec::new() };
        let (definitions, calls, transfers) = Default::default();
        Ok(Self {
            forward: forward.clone(),
            marked,
            twins,
            chosen: chosen.into(),
            definitions,
            calls,
            transfers,
        })
    }

    pub(crate) fn name(&self) -> &str {
        self.forward.name()
    }

    /// `given` has the arguments of the function itself.
    fn prepared(&self, form: Form, given: &[Given]) -> Result<Arc<Prepared>> {
        let is_alike = |(own, its): (&Given, &Outline)| match (own, its) {
            (Given::Uniform, Outline::Uniform) => true,
            (Given::Axes(own), Outline::Axes(its)) => *own == its,
            (Given::Array(view, _), Outline::Array(layout)) => {
                view.layout.shape() == layout.shape()
            }
            _ => false,
        };
        let suits = |known: &&Arc<Prepared>| {
            known.form == form && given.iter().zip(&known.given).all(is_alike)
        };
        if let Some(known) = self.calls.read().iter().rfind(suits) {
            return Ok(known.clone());
        }
        let new = Arc::new(self.prepare(form, given.iter().map(Given::outline).collect())?);
        let mut calls = self.calls.write();
        if calls.len() == CALLS_KEPT {
            calls.remove(0);
        }
        calls.push(new.clone());
        Ok(new)
    }

    fn prepare(&self, form: Form, given: Vec<Outline>) -> Result<Prepared> {
        let plain = &self.forward.dataflow;
        let own = Shapes::new(plain, &given, &[], 0);
        let results =
            (0..plain.results.len()).map(|at| own.of_result(at)).collect::<Result<_>>()?;
        let key = (form, patterns(&given));
        if let Some(definition) = self.definitions.lock().get(&key).cloned() {
            return Ok(Prepared { form, given, definition, results });
        }
        let shown = |twin: &Dataflow| {
            let shapes = Shapes::new(twin, &given, &[], 0);
            twin.results.iter().map(|&value| shapes.of(value).ok().cloned()).collect::<Vec<_>>()
        };
        if self.twins.first().map(shown) != self.twins.last().map(shown) {
            bail!(
                Shape,
                "a condition chooses between values that differ only in their gradients, and has a larger shape than they \
                 have; multiply them by ones of the condition's shape"
            );
        }
        let definition = Arc::new(with_large_stack(|| self.define(form, &given))?);
        let definition = self.definitions.lock().entry(key).or_insert(definition).clone();
        Ok(Prepared { form, given, definition, results })
    }

    fn define(&self, form: Form, given: &[Outline]) -> Result<Definition> {
        let Dataflow { function, dependence, results, .. } = &self.marked;
        let shapes = Shapes::new(&self.marked, given, &[], 0);
        (0..results.len()).try_for_each(|at| shapes.of_result(at).map(drop))?;
        // A rule's arguments count, even if its function ignores them. They need not broadcast with each other.
        let mut needed = self.marked.needed(results.iter().copied(), Reach::Shapes);
        needed.try_for_each(|value| {
            if function.type_of(value).has_floats() { shapes.of(value).map(drop) } else { Ok(()) }
        })?;
        let of =
            dependence.values().map(|value| Some(shapes.of(value).ok()?.shape.to_vec())).collect();
        let mut along = HashMap::new();
        for (value, _) in self.marked.alongs() {
            let steps = match self.marked.is_neighbour(value) {
                true => shapes.steps(value),
                false => shapes
                    .along(value)
                    .map(|(_, axes)| members(axes.into()).map(|axis| (axis, 0)).collect()),
            };
            along.extend(steps.map(|steps| (value, steps)));
        }
        let made =
            gradient::gradient(function, &self.chosen, form, &gradient::Shapes { of, along });
        let arithmetic = self.forward.arithmetic;
        Ok(Definition::of(
            Dataflow::of_gradient(made.map_err(ill_formed)?, arithmetic)?,
            arithmetic,
        ))
    }
}
