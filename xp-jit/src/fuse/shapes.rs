//! The shape of each value in one call: the broadcast of the arguments that it is computed from, and of the conditions that
//! choose between different values for it.
//!
//! For a few values that cannot be known, as for an item of an array after a store at a varying index. So each value has
//! a least and a greatest shape, and a call is refused where the difference would show.

use smallvec::smallvec;
use xp_ir::dependence::{Along, Duty, Origin, Reach};
use xp_ir::{Op, Reducer, Value};

use super::Axis;
use super::dataflow::{AxesSource, Dataflow, called};
use crate::engine::axes::{AxisList, Reduction, listed};
use crate::layout::{Shape, broadcast, covers, element_count, no_broadcast};
use crate::{Error, Layout, Result, bail, error};

/// What a plan depends on, of one argument.
#[derive(Clone, Debug)]
pub(super) enum Outline {
    /// The argument is the same for every element.
    Uniform,
    Axes(Axis),
    Array(Layout),
}

impl Outline {
    pub(super) fn layout(&self) -> Option<&Layout> {
        if let Self::Array(layout) = self { Some(layout) } else { None }
    }
}

/// The shape of a value within a call. In the masks, bit `k` stands for axis `k` of `shape`.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct ValueShape {
    /// It has as many axes as the argument that has the most. Those that the value lacks have the extent 1.
    pub shape: Shape,
    /// The axes that the value has, and those that it had before they were reduced.
    present: u64,
    lost: u64,
}

impl ValueShape {
    /// The shape that the value has as a result.
    pub(super) fn own_shape(&self) -> Shape {
        self.own_axes().map(|axis| self.shape[axis]).collect()
    }

    pub(super) fn own_axes(&self) -> impl Iterator<Item = usize> {
        (0..self.shape.len()).filter(|axis| self.present >> axis & 1 == 1)
    }

    fn rank(&self) -> usize {
        (self.present | self.lost).count_ones() as usize
    }

    /// The shape that axes are counted in, which still has the reduced ones.
    pub(super) fn counted(&self) -> &[usize] {
        &self.shape[self.shape.len() - self.rank()..]
    }

    fn reduced(&self, axes: u64, keep: bool) -> Self {
        let (present, lost) = if keep {
            (self.present | axes, self.lost & !axes)
        } else {
            (self.present & !axes, self.lost | axes)
        };
        Self { shape: kept(&self.shape, axes), present, lost }
    }

    /// Broadcasts the shape with another. If that cannot be done, it gives the shape that it had.
    fn join(&mut self, other: &Self) -> std::result::Result<(), Shape> {
        let before = self.shape.clone();
        self.present |= other.present;
        self.lost = (self.lost | other.lost) & !self.present;
        if broadcast(&mut self.shape, &other.shape) { Ok(()) } else { Err(before) }
    }

    /// What two shapes have in common.
    fn meet(self, other: &Self) -> Self {
        let shape = self
            .shape
            .iter()
            .zip(&other.shape)
            .map(|(&a, &b)| if a == b { a } else { 1 })
            .collect();
        let present = self.present & other.present;
        Self {
            shape,
            present,
            lost: (self.present | self.lost) & (other.present | other.lost) & !present,
        }
    }
}

/// The shape with these axes of extent 1.
pub(super) fn kept(shape: &[usize], reduced: u64) -> Shape {
    let extents = shape.iter().enumerate();
    extents.map(|(axis, &extent)| if reduced >> axis & 1 == 1 { 1 } else { extent }).collect()
}

#[derive(Clone, PartialEq, Eq)]
struct Bounds {
    least: ValueShape,
    /// A kernel that computes the value runs over this shape.
    most: ValueShape,
}

impl Bounds {
    fn exact(shape: ValueShape) -> Self {
        Self { least: shape.clone(), most: shape }
    }
}

pub(super) struct Shapes<'a> {
    dataflow: &'a Dataflow,
    given: &'a [Outline],
    outputs: &'a [Layout],
    rank: usize,
    /// The axes along which statements with effects are not repeated.
    spared: u64,
    /// Whether the shapes that are being worked out have stopped growing. Only then can one be too large for another.
    is_settled: bool,
    /// One for each value. A failure counts only if the value is needed.
    bounds: Vec<Result<Bounds>>,
}

impl<'a> Shapes<'a> {
    pub(super) fn new(
        dataflow: &'a Dataflow,
        given: &'a [Outline],
        outputs: &'a [Layout],
        spared: u64,
    ) -> Self {
        let ranks = given
            .iter()
            .filter_map(Outline::layout)
            .chain(outputs)
            .map(|layout| layout.shape().len());
        let mut shapes = Self {
            dataflow,
            given,
            outputs,
            rank: ranks.max().unwrap_or(0),
            spared,
            is_settled: false,
            bounds: Vec::new(),
        };
        let values: Vec<_> = dataflow.dependence.values().collect();
        shapes.bounds = vec![Ok(Bounds::exact(shapes.whole(&[]))); values.len()];
        // Within a loop the shapes grow until they stay. No loop holds a look along axes, which needs final shapes.
        let is_along =
            |value: &Value| matches!(dataflow.dependence[*value].origin, Origin::Along(_));
        for run in values.chunk_by(|a, b| !is_along(a) && !is_along(b)) {
            for is_settled in [false, true].into_iter().take(1 + usize::from(dataflow.is_gradient))
            {
                shapes.is_settled = is_settled;
                while run.iter().filter(|&&value| shapes.grow(value)).count() > 0 {}
            }
        }
        shapes
    }

    /// Works out a value's bounds again, and says whether they have changed.
    fn grow(&mut self, value: Value) -> bool {
        let Ok(old) = &self.bounds[value.number()] else { return false };
        let new = self.infer(value, old.clone());
        let changed = new.as_ref().ok() != Some(old);
        self.bounds[value.number()] = new;
        changed
    }

    fn bounds(&self, value: Value) -> Result<&Bounds> {
        self.bounds[value.number()].as_ref().map_err(Clone::clone)
    }

    /// The shape over which a value must be computed.
    pub(super) fn of(&self, value: Value) -> Result<&ValueShape> {
        self.bounds(value).map(|bounds| &bounds.most)
    }

    /// The shape of a value, where it shows. `subject` says what has the value, for a message.
    fn exactly(&self, value: Value, subject: impl FnOnce() -> String) -> Result<&ValueShape> {
        let Bounds { least, most } = self.bounds(value)?;
        if least == most {
            return Ok(most);
        }
        let is_cause = |&cause: &Value| {
            matches!(
                self.dataflow.dependence[cause].origin,
                Origin::Overwritten { .. } | Origin::Recalled(_) | Origin::InTurns(_)
            ) && self.bounds(cause).is_ok_and(|bounds| bounds.least != bounds.most)
        };
        let why = match self.dataflow.needed([value], Reach::Kernel).find(is_cause) {
            Some(cause) if matches!(self.dataflow.dependence[cause].origin, Origin::InTurns(_)) => {
                format!(
                    "the loop at {} exchanges values of different shapes; give them one shape before it",
                    self.dataflow.position(cause)
                )
            }
            Some(cause) => format!(
                "the array at {} is written at an index that varies, with values of another shape; give all its items \
                 one shape, or use constant indices",
                self.dataflow.position(cause)
            ),
            None => format!(
                "the value at {} needs a condition or a loop of a larger shape, which has no part in it; compute it \
                 before that",
                self.dataflow.position(value)
            ),
        };
        bail!(
            Shape,
            "{} may have shape {:?} or {:?}, since {why}",
            subject(),
            least.counted(),
            most.counted()
        )
    }

    /// Refuses an update of a gradient that would be made more often than its own shape says.
    pub(super) fn expect_exact(&self, update: Value) -> Result<()> {
        let subject = || format!("the gradient of the item at {}", self.dataflow.position(update));
        let Bounds { least, most } = self.bounds(update)?;
        if self.dataflow.dependence[update].duty == Some(Duty::Effect) && least.shape != most.shape
        {
            self.exactly(update, subject)?;
        }
        Ok(())
    }

    pub(super) fn of_param(&self, position: usize) -> ValueShape {
        self.whole(self.given[position].layout().map_or(&[][..], Layout::shape))
    }

    /// The shape in which a result is written. An output that the caller gives may keep the reduced axes; or else be
    /// larger, unless the result has effects.
    pub(super) fn of_result(&self, position: usize) -> Result<ValueShape> {
        let value = self.dataflow.results[position];
        let which = || {
            if self.dataflow.results.len() == 1 {
                "the result".into()
            } else {
                format!("result {position}")
            }
        };
        let Some(given) = self.outputs.get(position).map(Layout::shape) else {
            return self.exactly(value, which).cloned();
        };
        let (found, own) = self.of(value).map(|found| (found, found.own_shape()))?;
        let may_grow = found.lost == 0 && !self.dataflow.is_affected(value);
        if *given == own[..] {
            Ok(found.clone())
        } else if given == found.counted() || (may_grow && covers(given, &own)) {
            Ok(self.whole(given))
        } else {
            bail!(Shape, "{} has shape {own:?}, but its output has shape {given:?}", which())
        }
    }

    fn whole(&self, own: &[usize]) -> ValueShape {
        let mut shape: Shape = smallvec![1; self.rank - own.len()];
        let present = (shape.len()..self.rank).fold(0, |all, axis| all | 1 << axis);
        shape.extend_from_slice(own);
        ValueShape { shape, present, lost: 0 }
    }

    /// For a value that looks along axes: the shape of what it looks at, and its axes as a mask.
    pub(super) fn along(&self, value: Value) -> Result<(&ValueShape, u64)> {
        let (along, position) = (self.dataflow.along(value), self.dataflow.position(value));
        let found =
            self.exactly(along.of, || format!("what `{}` takes at {position}", called(&along.op)))?;
        let axes = self.axes(along);
        let over = Reduction::new(found.counted().into(), axes.as_deref(), true);
        let over = over.map_err(|why| error!(Shape, "{why}, at {position}"))?;
        Ok((found, over.reduced.unbounded_shl((self.rank - found.rank()) as u32)))
    }

    /// The numbers of the axes as the user has given them, or `None` for all.
    fn axes(&self, along: &Along) -> Option<AxisList> {
        let Some(axes) = along.axes else { return Some(AxisList::new()) };
        match self.dataflow.axes_source(axes).expect("the dataflow has checked the axes") {
            AxesSource::Constant(axes) => axes,
            AxesSource::Param(position) => match self.given[position] {
                Outline::Axes(axes) => listed(axes),
                _ => unreachable!("an argument that holds an `Axis` is no array"),
            },
        }
    }

    /// The axes of the call along which a neighbour has an offset other than zero, with those offsets.
    pub(super) fn steps(&self, neighbour: Value) -> Result<Vec<(usize, i64)>> {
        let own = self.along(neighbour)?.0.rank() as i128;
        let axes = self.axes(self.dataflow.along(neighbour)).unwrap_or_else(|| (0..own).collect());
        let offsets =
            self.dataflow.offsets(neighbour).expect("the dataflow has checked the offsets");
        if axes.len() != offsets.len() {
            bail!(
                Shape,
                "`neighbour` at {} has the axes {axes:?} and the offsets {offsets:?}, but needs an offset for each axis",
                self.dataflow.position(neighbour)
            );
        }
        let in_call = |axis: i128| self.rank - (own - axis.rem_euclid(own)) as usize;
        let steps = axes.into_iter().zip(offsets).filter(|&(_, offset)| offset != 0);
        Ok(steps.map(|(axis, offset)| (in_call(axis), offset as i64)).collect())
    }

    /// `bounds` are those that the value is known to reach.
    fn infer(&self, value: Value, mut bounds: Bounds) -> Result<Bounds> {
        let node = &self.dataflow.dependence[value];
        let mut add = |least: Option<&ValueShape>, most: &ValueShape| {
            bounds.most.join(most).map_err(|before| self.clash(value, &before, &most.shape))?;
            // The least shapes broadcast to the greatest, and so with each other.
            _ = least.map(|least| bounds.least.join(least));
            Ok::<_, Error>(())
        };
        let other = if let Origin::Spread(other) = &node.origin { Some(other) } else { None };
        for &certain in node.from.iter().chain(other) {
            self.bounds(certain).and_then(|its| add(Some(&its.least), &its.most))?;
        }
        node.after.iter().try_for_each(|&possible| add(None, self.of(possible)?))?;
        if node.duty == Some(Duty::Effect) && !self.dataflow.is_gradient {
            (0..self.given.len())
                .map(|at| self.of_param(at))
                .map(|shape| shape.reduced(self.spared & shape.present, false))
                .try_for_each(|shape| add(Some(&shape), &shape))?;
        }
        match &node.origin {
            Origin::Param(position) => return Ok(Bounds::exact(self.of_param(*position))),
            Origin::Fitted(other) => return self.fitted(value, &bounds.most, *other),
            Origin::Along(along) if along.op == Op::Neighbour => {
                self.steps(value)?;
                self.of(along.of).and_then(|its| add(Some(its), its))?;
            }
            Origin::Along(along) => return self.infer_along(value, along).map(Bounds::exact),
            // An item that starts as a mere number is there to be filled.
            Origin::Overwritten { old, new } if self.of(*old)?.rank() == 0 => {
                self.bounds(*new).and_then(|its| add(Some(&its.least), &its.most))?;
            }
            Origin::Recalled(pieces) => {
                let pieces =
                    pieces.iter().map(|&(piece, varies)| Ok((&self.bounds(piece)?.least, varies)));
                let mut pieces: Vec<_> = pieces.collect::<Result<_>>()?;
                if pieces.iter().any(|(shape, varies)| *varies && shape.rank() > 0) {
                    pieces.retain(|(shape, _)| shape.rank() > 0);
                }
                let common = pieces
                    .iter()
                    .map(|(shape, _)| ValueShape::clone(shape))
                    .reduce(|a, b| a.meet(&b));
                common.iter().try_for_each(|common| add(Some(common), common))?;
            }
            Origin::InTurns(turns) => {
                let turns: Vec<_> =
                    turns.iter().map(|starts| self.least_of_all(starts)).collect::<Result<_>>()?;
                let common = turns.into_iter().reduce(|a, b| a.meet(&b));
                common.iter().try_for_each(|common| add(Some(common), common))?;
            }
            _ => {}
        }
        element_count(&bounds.most.shape).map(|_| bounds)
    }

    /// The bounds of a value that a gradient has fitted to another's shape. `own` is the shape that it would have.
    fn fitted(&self, value: Value, own: &ValueShape, other: Value) -> Result<Bounds> {
        let wanted = self.of(other)?;
        if self.is_settled && !covers(&wanted.shape, &own.shape) {
            bail!(
                Shape,
                "the gradient at {} meets the shapes {:?} and {:?} where it needs one; if a function with a rule \
                 reduces an axis that an argument lacks, the rule must give that argument's gradient summed along the axis",
                self.dataflow.position(value),
                own.counted(),
                wanted.counted()
            );
        }
        Ok(Bounds::exact(wanted.clone()))
    }

    /// The broadcast of the values' least shapes. If they clash, their greatest shapes do too, and those are reported.
    fn least_of_all(&self, values: &[Value]) -> Result<ValueShape> {
        values.iter().try_fold(self.whole(&[]), |mut all, &value| {
            _ = all.join(&self.bounds(value)?.least);
            Ok(all)
        })
    }

    fn infer_along(&self, value: Value, along: &Along) -> Result<ValueShape> {
        let (of, axes) = self.along(value)?;
        let (reducer, found) = match along.op {
            Op::Reduce { reducer, keep } => (reducer, of.reduced(axes, keep)),
            Op::Count { keep } => return Ok(of.reduced(axes, keep)),
            Op::Running { reducer, .. } => (reducer, of.clone()),
            _ => return Ok(of.clone()),
        };
        let (name, position) = (|| called(&along.op), self.dataflow.position(value));
        let needs_elements = reducer.gives_position()
            || matches!(reducer, Reducer::Min | Reducer::Max | Reducer::With);
        if needs_elements && of.shape.contains(&0) && !found.shape.contains(&0) {
            bail!(
                Shape,
                "`{}` at {position} has no elements along those axes of shape {:?}",
                name(),
                of.counted()
            );
        }
        let varies = |value: Value| match &self.dataflow.dependence[value].origin {
            Origin::Param(position) => self.given[*position].layout().is_some(),
            Origin::Along(along) => !matches!(along.op, Op::Count { .. }),
            _ => false,
        };
        if along
            .closure
            .iter()
            .any(|closure| self.dataflow.needed(closure.wanted.clone(), Reach::Kernel).any(varies))
        {
            bail!(
                Argument,
                "the closure of `{}` at {position} can use scalars, but nothing that comes from an array",
                name()
            );
        }
        Ok(found)
    }

    /// Every extent but 1 is that of some argument. The arguments that the value comes from are named first.
    fn clash(&self, value: Value, first: &[usize], second: &[usize]) -> Error {
        let differs =
            |&axis: &usize| first[axis] != second[axis] && first[axis] != 1 && second[axis] != 1;
        let axis = (0..self.rank).find(differs).expect("they do not broadcast");
        let sources: Vec<_> =
            self.dataflow.params_for([value], Reach::Shapes).chain(0..self.given.len()).collect();
        let [one, other] = [first, second].map(|shape| {
            let position =
                sources.iter().copied().find(|&at| self.of_param(at).shape[axis] == shape[axis]);
            let position = position.expect("the extent comes from an argument");
            (
                self.dataflow.params[position].name.as_str(),
                self.given[position].layout().map_or(&[][..], Layout::shape),
            )
        });
        no_broadcast(one, other)
    }
}
