//! The neighbours that one kernel takes, as far as they depend on a call's layouts.
//!
//! A neighbour of a computed value is that value, computed again at another place. So in the end a kernel reads arrays at
//! other places than its element's. It is handed the element's coordinates along the axes that it takes steps on. For each
//! such array it has a window: the array's address, its strides along those axes, and the offset that the other axes give.

use xp_device::Target;
use xp_ir::dependence::{Origin, Reach};
use xp_ir::{Op, Value};

use super::dataflow::{Dataflow, Reductions};
use super::pass::Pass;
use super::shapes::Shapes;
use super::stages::Source;
use crate::layout::{Shape, Strides, reach};
use crate::{Layout, Result};

/// Along a shorter axis, no coordinate and no period of a boundary needs more than 32 bits.
const NARROW_EXTENT: usize = 1 << 29;

/// A neighbour's step along one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Step {
    /// The axis's position among the kernel's, or `None` if the value has only one element along it.
    pub slot: Option<usize>,
    pub offset: i64,
    /// Whether the step is at least as long as the axis.
    pub is_far: bool,
}

/// An array or a coordinate that is read at other places.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Window {
    pub source: Source,
    /// The stride along each of the kernel's axes if it is 0 or 1, which the code then relies on.
    pub strides: Vec<Option<isize>>,
    /// Whether 32 bits hold every offset.
    pub is_narrow: bool,
}

/// What a kernel's code depends on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Neighbours {
    /// Each neighbour, in order, with its steps.
    pub steps: Vec<(Value, Vec<Step>)>,
    /// For each axis that it takes steps on, how far they lead at most.
    pub margins: Vec<usize>,
    pub windows: Vec<Window>,
    /// Whether 32 bits hold every coordinate.
    pub is_narrow: bool,
}

/// The axes of the call along which a neighbour is another element, with the offsets.
fn moves(shapes: &Shapes, neighbour: Value) -> Result<Vec<(usize, i64)>> {
    let (shape, mut steps) = (&shapes.along(neighbour)?.0.shape, shapes.steps(neighbour)?);
    steps.retain(|&(axis, _)| shape[axis] > 1);
    Ok(steps)
}

/// The parameters, coordinates and reductions that differ between an element and this neighbour of it.
fn moved(dataflow: &Dataflow, shapes: &Shapes, neighbour: Value) -> Result<Vec<Value>> {
    let (moves, mut found) = (moves(shapes, neighbour)?, Vec::new());
    for value in dataflow.needed([dataflow.along(neighbour).of], Reach::Kernel) {
        let is_handed = match &dataflow.dependence[value].origin {
            Origin::Along(along) => along.op.needs_a_pass() || along.op == Op::Coordinate,
            origin => matches!(origin, Origin::Param(_)),
        };
        let shape = &shapes.of(value)?.shape;
        found
            .extend((is_handed && moves.iter().any(|&(axis, _)| shape[axis] > 1)).then_some(value));
    }
    Ok(found)
}

/// The reductions whose results are read at other places, and must therefore come from an earlier kernel. A neighbour whose
/// shape fails is one that nothing needs, or else the call fails with it.
pub(super) fn shifted_reductions(dataflow: &Dataflow, shapes: &Shapes) -> Reductions {
    let moved =
        dataflow.neighbours().flat_map(|(value, _)| moved(dataflow, shapes, value)).flatten();
    let numbers = moved.flat_map(|value| dataflow.reductions.binary_search(&value));
    numbers.fold(0, |all, number| all | 1 << number)
}

/// Fills in the pass's neighbours and their axes. `layout` gives that of a source.
pub(super) fn place(
    dataflow: &Dataflow,
    shapes: &Shapes,
    pass: &mut Pass,
    target: Target,
    layout: impl Fn(Source) -> Result<Layout>,
) -> Result<()> {
    let is_neighbour = |value: &Value| dataflow.is_neighbour(*value);
    let all: Vec<_> =
        dataflow.needed(pass.work.wanted(dataflow), Reach::Kernel).filter(is_neighbour).collect();
    let (mut axes, mut sources) = (Shape::new(), Vec::new());
    for &neighbour in &all {
        axes.extend(moves(shapes, neighbour)?.into_iter().map(|(axis, _)| axis));
        sources.extend(moved(dataflow, shapes, neighbour)?);
    }
    axes.sort();
    axes.dedup();
    sources.sort();
    sources.dedup();

    let mut found = Neighbours { margins: vec![0; axes.len()], ..Neighbours::default() };
    let mut distances = Vec::<Vec<usize>>::new();
    for &neighbour in &all {
        let shape = &shapes.along(neighbour)?.0.shape;
        let step = |(axis, offset): (usize, i64)| Step {
            slot: axes.binary_search(&axis).ok().filter(|_| shape[axis] > 1),
            offset,
            is_far: offset.unsigned_abs() as usize >= shape[axis],
        };
        let steps: Vec<_> = shapes.steps(neighbour)?.into_iter().map(step).collect();
        // The steps of a neighbour's own neighbours add to its own.
        let inner = dataflow.needed([dataflow.along(neighbour).of], Reach::Element);
        let inner: Vec<_> = inner.flat_map(|value| all.binary_search(&value)).collect();
        let distance = |slot: usize| {
            let own = steps.iter().find(|step| step.slot == Some(slot));
            let farthest = inner.iter().map(|&at| distances[at][slot]).max();
            own.map_or(0, |step| step.offset.unsigned_abs() as usize) + farthest.unwrap_or(0)
        };
        let own: Vec<_> = (0..axes.len()).map(distance).collect();
        found.margins.iter_mut().zip(&own).for_each(|(most, &own)| *most = own.max(*most));
        distances.push(own);
        found.steps.push((neighbour, steps));
    }
    // g++ vectorises no loop whose indices have 32 bits and may wrap.
    let may_be_narrow = target != Target::Cpu;
    for source in sources.into_iter().map(|value| Source::of(dataflow, value)) {
        let strides = layout(source)?.strides_over(&pass.shape);
        let known = |&axis: &usize| Some(strides[axis]).filter(|stride| matches!(stride, 0 | 1));
        found.windows.push(Window {
            source,
            strides: axes.iter().map(known).collect(),
            is_narrow: may_be_narrow && reach(&pass.shape, &strides) <= i32::MAX as usize,
        });
    }
    found.is_narrow = may_be_narrow && axes.iter().all(|&axis| pass.shape[axis] < NARROW_EXTENT);
    (pass.work.neighbours, pass.stepped) = (found, axes);
    Ok(())
}

/// The layout whose offsets are the coordinates along one axis of a shape.
pub(super) fn coordinates(shape: &[usize], axis: usize) -> Result<Layout> {
    let only = |(at, &extent): (usize, &usize)| if at == axis { extent } else { 1 };
    Layout::contiguous(&shape.iter().enumerate().map(only).collect::<Shape>())
}

/// How far the first element of such offsets lies above the lowest. A count cannot be negative, so it begins with this
/// number, and its window begins so much lower.
pub(super) fn depth(offsets: &Layout) -> usize {
    let backwards: Strides = offsets.strides().iter().map(|&stride| stride.min(0)).collect();
    reach(offsets.shape(), &backwards)
}

/// The layout whose offsets are those that the pass's other axes give in an array.
pub(super) fn offsets(pass: &Pass, array: &Layout) -> Result<Layout> {
    let mut strides: Strides = array.strides_over(&pass.shape);
    pass.stepped.iter().for_each(|&axis| strides[axis] = 0);
    let extent = |(&extent, &stride): (&usize, &isize)| if stride == 0 { 1 } else { extent };
    let shape: Shape = pass.shape.iter().zip(&strides).map(extent).collect();
    Layout::new(&shape, &strides, 0)
}
