//! An array whose axes have labels, and the sums and products of such arrays.

use xp_jit::Result;

use crate::axes::List;
use crate::builtin::{Map, PLAIN, accumulator, map};
use crate::dot::DOT;
use crate::reduce::SUM;
use crate::{ArrayView, Dyn, DynArray, matmul};

/// It is below 128, since that is the number of the axes of two arrays, and more than that of one array's axes and all letters.
pub(super) type Label = usize;

/// Labels, as a bit for each.
pub(super) type Set = u128;

pub(super) fn set_of(labels: &[Label]) -> Set {
    labels.iter().fold(0, |set, label| set | 1 << label)
}

/// The extent of each label.
pub(super) struct Extents(pub Vec<usize>);

impl Extents {
    /// The number of elements of a term with these labels.
    pub(super) fn product(&self, mut set: Set) -> f64 {
        let mut product = 1.0;
        while set != 0 {
            product *= self.0[set.trailing_zeros() as usize] as f64;
            set &= set - 1;
        }
        product
    }
}

/// Its labels are distinct, and no axis has the extent 1.
pub(super) struct Term<'a> {
    view: ArrayView<'a, Dyn>,
    labels: List<Label>,
    /// Whether the view shows an array of its own, and not an operand.
    is_new: bool,
}

impl<'a> Term<'a> {
    /// Takes the diagonal along the axes that have the same label.
    pub(super) fn new(view: ArrayView<'a, Dyn>, all: &[Label]) -> Result<Self> {
        let (mut labels, mut shape, mut strides) = (List::new(), List::new(), List::<isize>::new());
        for (axis, &label) in all.iter().enumerate().filter(|(axis, _)| view.shape()[*axis] != 1) {
            match labels.iter().position(|&own| own == label) {
                Some(at) => strides[at] += view.strides()[axis],
                None => {
                    labels.push(label);
                    shape.push(view.shape()[axis]);
                    strides.push(view.strides()[axis]);
                }
            }
        }
        Ok(Self { view: view.relaid(&shape, &strides, 0)?, labels, is_new: false })
    }

    fn made(array: DynArray, labels: List<Label>) -> Self {
        Self { view: ArrayView::from_raw(array.raw), labels, is_new: true }
    }

    pub(super) fn view(&self) -> &ArrayView<'a, Dyn> {
        &self.view
    }

    pub(super) fn set(&self) -> Set {
        set_of(&self.labels)
    }

    /// Its labels that are in a set, in their order.
    fn among(&self, set: Set) -> List<Label> {
        self.labels.iter().copied().filter(|label| set >> label & 1 == 1).collect()
    }

    /// A view with an axis for each of these labels, which include its own. The others have the extent 1.
    fn aligned(&self, order: &[Label]) -> Result<ArrayView<'a, Dyn>> {
        let axis = |label| {
            self.labels
                .iter()
                .position(|own| own == label)
                .map_or((1, 0), |at| (self.view.shape()[at], self.view.strides()[at]))
        };
        let (shape, strides): (List<_>, List<_>) = order.iter().map(axis).unzip();
        self.view.clone().relaid(&shape, &strides, 0)
    }

    /// Sums along its labels that are not `kept`.
    pub(super) fn summed_to(self, kept: Set) -> Result<Self> {
        let (labels, summed) = (self.among(kept), self.among(!kept));
        if summed.is_empty() {
            return Ok(self);
        }
        let view = self.aligned(&[&labels[..], &summed].concat())?;
        let mut sums =
            DynArray::unfilled(view.device(), view.dtype(), &view.shape()[..labels.len()])?;
        let axes: List<_> = (labels.len()..view.ndim()).collect();
        SUM.axis(&axes[..]).call_into([(&view).into(), accumulator(view.dtype())], &mut sums)?;
        Ok(Self::made(sums, labels))
    }

    /// The product, summed along the labels that are not `kept`, which both terms have. If it can, it ends in the label `last`.
    pub(super) fn times(self, other: Self, kept: Set, last: Option<Label>) -> Result<Self> {
        static TIMES: Map = Map::new(|| {
            map("einsum", ["T a, T b", "T z"], "z = T(op::Ring<T>(a) * op::Ring<T>(b))", PLAIN)
        });
        let shared = self.set() & other.set();
        let (a, b) = if last.is_some_and(|last| self.among(!shared).contains(&last)) {
            (other, self)
        } else {
            (self, other)
        };
        let (stack, summed, rows, columns) =
            (a.among(shared & kept), a.among(!kept), a.among(!shared), b.among(!shared));
        let labels: List<_> = [&stack[..], &rows, &columns].concat().into();
        let all = [&labels[..], &summed].concat();
        let (left, right) = (a.aligned(&all)?, b.aligned(&all)?);
        let shape: List<_> =
            (0..labels.len()).map(|axis| left.shape()[axis].max(right.shape()[axis])).collect();
        let product = if summed.is_empty() {
            TIMES.call((&left, &right))?
        } else if rows.is_empty() || columns.is_empty() {
            // A reduction takes any strides, and reads the larger term once.
            let mut sums = DynArray::unfilled(left.device(), left.dtype(), &shape)?;
            let axes: List<_> = (labels.len()..all.len()).collect();
            DOT.axis(&axes[..]).call_into(
                [(&left).into(), (&right).into(), accumulator(left.dtype())],
                &mut sums,
            )?;
            sums
        } else {
            matmul::product(
                a.matrices(&stack, [&rows, &summed])?,
                b.matrices(&stack, [&summed, &columns])?,
            )?
            .reshape(&shape[..])?
        };
        Ok(Self::made(product, labels))
    }

    /// The term as a stack of matrices, whose rows and columns each stand for some labels.
    fn matrices(
        &self,
        stack: &[Label],
        [rows, columns]: [&[Label]; 2],
    ) -> Result<ArrayView<'a, Dyn>> {
        let view = self.aligned(&[stack, rows, columns].concat())?;
        let (outer, inner) = view.shape().split_at(stack.len());
        let (down, across) = inner.split_at(rows.len());
        let shape = [outer, &[down.iter().product(), across.iter().product()]].concat();
        view.viewed_as(&shape)
    }

    /// An array of its own in C order, with these labels.
    pub(super) fn into_array(self, order: &[Label]) -> Result<DynArray> {
        let view = self.aligned(order)?;
        if self.is_new { DynArray::from_raw(view.raw).in_c_order() } else { view.to_owned() }
    }
}
