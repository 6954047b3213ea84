//! The shape of each value in one call: the one that it would have unfused.

use smallvec::smallvec;

use super::Axis;
use super::graph::{Along, Axes, Graph, Id, Kind};
use crate::engine::axes::Reduction;
use crate::front::arguments::no_broadcast;
use crate::layout::{Shape, broadcast, covers, element_count};
use crate::{Layout, Result, bail, error};

/// What a plan depends on, of one argument.
#[derive(Clone, Debug)]
pub(super) enum Outline {
    /// The same for every element.
    Uniform,
    Axes(Axis),
    Array(Layout),
}

impl Outline {
    pub(super) fn layout(&self) -> Option<&Layout> {
        if let Self::Array(layout) = self { Some(layout) } else { None }
    }
}

/// In the masks, bit `k` stands for axis `k` of `shape`.
#[derive(Clone)]
pub(super) struct Form {
    /// With as many axes as the argument that has the most. The others are of extent 1.
    pub shape: Shape,
    /// The axes that it has, and those that it had before they were reduced.
    present: u64,
    lost: u64,
}

impl Form {
    /// As a result has it.
    pub(super) fn own_shape(&self) -> Shape {
        self.own_axes().map(|axis| self.shape[axis]).collect()
    }

    pub(super) fn own_axes(&self) -> impl Iterator<Item = usize> {
        (0..self.shape.len()).filter(|axis| self.present >> axis & 1 == 1)
    }

    fn rank(&self) -> usize {
        (self.present | self.lost).count_ones() as usize
    }

    fn reduced(mut self, axes: u64) -> Self {
        self.shape = kept(&self.shape, axes);
        Self { present: self.present & !axes, lost: self.lost | axes, ..self }
    }
}

/// The shape with these axes of extent 1.
pub(super) fn kept(shape: &[usize], reduced: u64) -> Shape {
    let extents = shape.iter().enumerate();
    extents.map(|(axis, &extent)| if reduced >> axis & 1 == 1 { 1 } else { extent }).collect()
}

pub(super) struct Shapes<'a> {
    graph: &'a Graph,
    given: &'a [Outline],
    outputs: &'a [Layout],
    rank: usize,
    /// One for each node. A failure counts only if the value is needed.
    forms: Vec<Result<Form>>,
}

impl<'a> Shapes<'a> {
    pub(super) fn new(graph: &'a Graph, given: &'a [Outline], outputs: &'a [Layout]) -> Self {
        let ranks = given
            .iter()
            .filter_map(Outline::layout)
            .chain(outputs)
            .map(|layout| layout.shape().len());
        let mut shapes =
            Self { graph, given, outputs, rank: ranks.max().unwrap_or(0), forms: Vec::new() };
        for id in 0..graph.nodes.len() {
            shapes.forms.push(shapes.infer(id));
        }
        shapes
    }

    pub(super) fn of(&self, id: Id) -> Result<&Form> {
        self.forms[id].as_ref().map_err(Clone::clone)
    }

    pub(super) fn of_param(&self, position: usize) -> Form {
        self.whole(self.given[position].layout().map_or(&[][..], Layout::shape))
    }

    /// As it is written. An output that the caller gives may keep the reduced axes; or else be larger,
    /// unless the result has effects.
    pub(super) fn of_result(&self, position: usize) -> Result<Form> {
        let id = self.graph.results[position].0.node;
        let (form, given) = (self.of(id)?, self.outputs.get(position).map(Layout::shape));
        let own = form.own_shape();
        match given {
            Some(given) if given != &own[..] => {
                if *given == form.shape[self.rank - form.rank()..] {
                    return Ok(self.whole(given));
                }
                let may_grow = form.lost == 0 && !self.graph.nodes[id].is_affected;
                if may_grow && covers(given, &own) {
                    return Ok(self.whole(given));
                }

                let which = if self.graph.results.len() == 1 {
                    "the result".into()
                } else {
                    format!("result {position}")
                };
                bail!(Shape, "{which} has shape {own:?}, but its output has shape {given:?}")
            }
            _ => Ok(form.clone()),
        }
    }

    fn whole(&self, own: &[usize]) -> Form {
        let mut shape: Shape = smallvec![1; self.rank - own.len()];
        let present = (shape.len()..self.rank).fold(0, |all, axis| all | 1 << axis);
        shape.extend_from_slice(own);
        Form { shape, present, lost: 0 }
    }

    /// The value's shape, and the axes as a mask. `at` is the node that names them.
    pub(super) fn along(&self, Along { of, axes }: Along, at: Id) -> Result<(&Shape, u64)> {
        let (form, axes) = (
            self.of(of)?,
            match axes {
                Axes::Constant(axes) => axes,
                Axes::Param(position) => match self.given[position] {
                    Outline::Axes(axes) => axes,
                    _ => unreachable!("only an `Axis` can be passed for one"),
                },
            },
        );
        let missing = self.rank - form.rank();
        let over = Reduction::new(form.shape[missing..].into(), axes.list().as_deref(), true);
        let over = over.map_err(|why| error!(Shape, "{why}, at {}", self.graph.place(at)))?;
        Ok((&form.shape, over.reduced.unbounded_shl(missing as u32)))
    }

    fn infer(&self, id: Id) -> Result<Form> {
        let node = &self.graph.nodes[id];
        let inputs = node.inputs.iter().map(|&input| self.forms[input].clone());
        match node.kind {
            Kind::Code => self.join(id, inputs),
            Kind::Effect => {
                self.join(id, inputs.chain((0..self.given.len()).map(|at| Ok(self.of_param(at)))))
            }
            Kind::Param(position) => Ok(self.of_param(position)),
            Kind::Coordinate(along) => self.along(along, id).and(self.forms[along.of].clone()),
            Kind::Count(along) => Ok(self.of(along.of)?.clone().reduced(self.along(along, id)?.1)),
            Kind::Reduced(number) => {
                let reduction = &self.graph.reductions[number];
                let (shape, axes) = self.along(reduction.along, id)?;
                let form = self.of(reduction.along.of)?.clone().reduced(axes);
                let (name, place) = (|| reduction.reducer.name(), || self.graph.place(id));
                if reduction.reducer.needs_elements()
                    && shape.contains(&0)
                    && !form.shape.contains(&0)
                {
                    let shape = &shape[self.rank - form.rank()..];
                    bail!(
                        Shape,
                        "`{}` at {} has no elements along those axes of shape {shape:?}",
                        name(),
                        place()
                    );
                }
                if let Some(combine) = &reduction.combine
                    && (self.graph.nodes[combine.node].takes != 0 || self.varies(combine.node))
                {
                    bail!(
                        Argument,
                        "the closure of `{}` at {} can use scalars, but nothing that comes from an array",
                        name(),
                        place()
                    );
                }
                Ok(form)
            }
        }
    }

    /// Whether it needs an element of an array, or a coordinate.
    fn varies(&self, id: Id) -> bool {
        self.graph.slice([id]).into_iter().any(|id| match self.graph.nodes[id].kind {
            Kind::Param(position) => self.given[position].layout().is_some(),
            kind => matches!(kind, Kind::Coordinate(_)),
        })
    }

    fn join(&self, id: Id, forms: impl Iterator<Item = Result<Form>>) -> Result<Form> {
        let mut all = Form { shape: smallvec![1; self.rank], present: 0, lost: 0 };
        for form in forms {
            let (form, before) = (form?, all.shape.clone());
            if !broadcast(&mut all.shape, &form.shape) {
                return Err(self.clash(id, &before, &form.shape));
            }
            all.present |= form.present;
            all.lost = (all.lost | form.lost) & !all.present;
        }
        element_count(&all.shape).map(|_| all)
    }

    /// Every extent but 1 is that of some argument. Those that the node comes from are named first.
    fn clash(&self, id: Id, first: &[usize], second: &[usize]) -> crate::Error {
        let differs =
            |&axis: &usize| first[axis] != second[axis] && first[axis] != 1 && second[axis] != 1;
        let axis = (0..self.rank).find(differs).expect("they do not broadcast");
        let param = |id: Id| {
            if let Kind::Param(position) = self.graph.nodes[id].kind {
                Some(position)
            } else {
                None
            }
        };
        let sources: Vec<_> = self
            .graph
            .origins([id], true)
            .into_iter()
            .filter_map(param)
            .chain(0..self.given.len())
            .collect();
        let [one, other] = [first, second].map(|shape| {
            let position =
                sources.iter().copied().find(|&at| self.of_param(at).shape[axis] == shape[axis]);
            let position = position.expect("the extent comes from an argument");
            (
                self.graph.params[position].label,
                self.given[position].layout().map_or(&[][..], Layout::shape),
            )
        });
        no_broadcast(one, other)
    }
}
