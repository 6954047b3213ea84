//! Sums of products along any axes. `einsum` and `tensordot` give each axis a label, and contract their operands two at a time.

mod order;
mod subscripts;
mod term;
mod vectors;

use xp_jit::{Axes, Element, Result, bail};

use crate::axes::{List, positions};
use crate::join::views;
use crate::{Array, ArrayBase, ArrayLike, ArrayView, Dyn, DynArray};
use subscripts::Subscripts;
use term::{Extents, Label, Term, set_of};

/// The most operands of `einsum`. Choosing their order takes the cube of their number.
const MOST_OPERANDS: usize = 64;

/// Multiplies arrays and sums along axes, as their subscripts say: NumPy's `einsum`.
///
/// Each operand has a letter for each axis, and may have one `...` for further axes, which are broadcast. The letters after
/// `->` are the result's axes, and all others are summed over. Without `->` the result has the `...` and then, in alphabetical
/// order, the letters that occur once. A letter that one operand has twice takes a diagonal.
///
/// The operands are contracted in pairs, in the order that needs the fewest multiplications; of more than ten, the first pairs
/// are chosen greedily. Each partial result is rounded to the operands' dtype.
#[doc = example!(
    "let (a, x) = (array![[1, 2], [3, 4]]?, array![1, 10]?);",
    "assert_eq!(einsum(\"ij,j->i\", [&a, &x])?.to_vec()?, [21, 43]);",
    "assert_eq!(einsum(\"i,ij,j\", [&x, &a, &x])?.item()?, 451);"
)]
/// # Errors
///
/// If the subscripts are malformed or do not suit the shapes, there are more than 64 operands, or those are on different devices.
pub fn einsum<A: ArrayLike<Element: Element>>(
    subscripts: &str,
    operands: impl IntoIterator<Item = A>,
) -> Result<Array<A::Element>> {
    let operands: Vec<_> = operands.into_iter().collect();
    if operands.len() > MOST_OPERANDS {
        bail!(
            Argument,
            "`einsum` has {} operands, and the limit is {MOST_OPERANDS}",
            operands.len()
        );
    }
    let operands = views("einsum", operands.iter().map(A::given).collect())?;
    let shapes: Vec<_> = operands.iter().map(ArrayView::shape).collect();
    let Subscripts { inputs, output, extents } = Subscripts::parse(subscripts, &shapes)?;
    evaluate(operands.into_iter().zip(inputs), &output, &extents)?.into_typed()
}

impl<T: Element, O> ArrayBase<T, O> {
    /// The sums of products along pairs of axes: one of `own_axes`, and the one at the same place in `its_axes`. The result has
    /// the remaining axes of `self`, and then those of `other`.
    #[doc = example!(
        "let (a, b) = (Array::<f32>::ones([2, 3, 4])?, Array::ones([4, 3, 5])?);",
        "assert_eq!(a.tensordot(&b, [1, 2], [1, 0])?.to_vec()?, [12.0; 10]);"
    )]
    /// # Errors
    ///
    /// If an axis is out of range or named twice, or the two lists differ in their extents.
    pub fn tensordot(
        &self,
        other: impl ArrayLike<Element = T>,
        own_axes: impl Axes,
        its_axes: impl Axes,
    ) -> Result<Array<T>> {
        let (own, its) = (self.view(), self.beside(&other)?);
        let operands = views("tensordot", vec![own.given(), its.given()])?;
        let (own, its) = (operands[0].shape(), operands[1].shape());
        let (left, right) =
            (positions("tensordot", &own_axes, own)?, positions("tensordot", &its_axes, its)?);
        if !left.iter().map(|&axis| own[axis]).eq(right.iter().map(|&axis| its[axis])) {
            bail!(
                Shape,
                "`tensordot`: axes {left:?} of shape {own:?} and axes {right:?} of shape {its:?} differ"
            );
        }
        let label = |axis: usize| {
            right.iter().position(|&paired| paired == axis).map_or(own.len() + axis, |at| left[at])
        };
        let inputs: [List<Label>; 2] =
            [(0..own.len()).collect(), (0..its.len()).map(label).collect()];
        let output: List<_> =
            inputs.iter().flatten().copied().filter(|label| !left.contains(label)).collect();
        let extents = Extents([own, its].concat());
        evaluate(operands.into_iter().zip(inputs), &output, &extents)?.into_typed()
    }
}

/// There is at least one operand. Each comes with the labels of its axes.
fn evaluate<'a>(
    operands: impl Iterator<Item = (ArrayView<'a, Dyn>, List<Label>)>,
    output: &[Label],
    extents: &Extents,
) -> Result<DynArray> {
    let terms =
        operands.map(|(view, labels)| Term::new(view, &labels)).collect::<Result<Vec<_>>>()?;
    let shape: List<_> = output.iter().map(|&label| extents.0[label]).collect();
    let first = terms[0].view();
    if terms.iter().any(|term| term.view().is_empty()) {
        return first.device().scope(|| DynArray::zeros_of(first.dtype(), &shape[..]));
    }
    // A label that only one term has is summed first, which makes that term smaller.
    let (sets, wanted) = (Vec::from_iter(terms.iter().map(Term::set)), set_of(output));
    let elsewhere = |own: usize| {
        sets.iter().enumerate().filter(|(at, _)| *at != own).fold(wanted, |all, (_, set)| all | set)
    };
    let mut terms = terms
        .into_iter()
        .enumerate()
        .map(|(at, term)| term.summed_to(elsewhere(at)).map(Some))
        .collect::<Result<Vec<_>>>()?;
    let sets = terms.iter().flatten().map(Term::set).collect();
    for order::Step { pair, kept } in order::steps(sets, wanted, extents) {
        let [a, b] = pair.map(|at| terms[at].take().expect("each term is used once"));
        terms.push(Some(a.times(b, kept, output.last().copied())?));
    }
    terms
        .pop()
        .flatten()
        .expect("the last term is the result")
        .into_array(output)?
        .reshape(&shape[..])
}
