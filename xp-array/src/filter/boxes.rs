//! The median and the mean of a box around each element.

use std::fmt::Write;

use xp_jit::{Arg, Element, ElementwiseKernel, Result, bail};

use super::{Boundary, PerAxis, Window};
use crate::axes::List;
use crate::builtin::{Made, Map, PLAIN, map};
use crate::sort::sorted_rows;
use crate::{Array, ArrayBase, ArrayLike, ArrayView, ArrayViewMut, Dyn, REST};

/// A box of up to so many elements has its median found in registers.
const IN_REGISTERS: usize = 81;
/// Larger boxes are copied out and sorted, about so many elements at a time.
const SORTED_AT_ONCE: usize = 1 << 24;

/// `sizes` is the box's extent along all axes, or along each. A box with an even extent reaches further back than forwards.
///
/// # Errors
///
/// If there is not one size for each axis, or a size is 0.
impl<T: Element, O> ArrayBase<T, O> {
    /// The median of the box around each element, and of the middle two the greater. It is NaN if an element of the box is.
    #[doc = example!("assert_eq!(array![1, 90, 2, 3]?.median_filter(3, filter::Boundary::Nearest)?.to_vec()?, [1, 2, 3, 3]);")]
    pub fn median_filter(&self, sizes: impl PerAxis<usize>, boundary: Boundary) -> Result<Array<T>>
    where
        T: PartialOrd,
    {
        let sizes = self.box_sizes("median_filter", sizes)?;
        let mut result = Array::unfilled(self.device(), T::DTYPE, self.shape())?;
        if !self.is_empty() {
            let padded = self.continued(
                &Vec::from_iter(sizes.iter().map(|size| (size / 2, (size - 1) / 2))),
                boundary,
            )?;
            medians(padded.view().into_dyn(), &sizes, result.view_mut().into_dyn())?;
        }
        Ok(result)
    }

    /// The mean of the box around each element. It is a [`correlate1d`](Self::correlate1d) along each axis.
    #[doc = example!("assert_eq!(array![2.0f32, 4.0, 8.0]?.uniform_filter(2, filter::Boundary::Wrap)?.to_vec()?, [5.0, 3.0, 6.0]);")]
    pub fn uniform_filter(
        &self,
        sizes: impl PerAxis<usize>,
        boundary: Boundary,
    ) -> Result<Array<T>> {
        let mut smoothed = None::<Array<T>>;
        for (axis, size) in self
            .box_sizes("uniform_filter", sizes)?
            .into_iter()
            .enumerate()
            .filter(|(_, size)| *size > 1)
        {
            let weights =
                Array::<f64>::filled(self.device(), &[size], (1.0 / size as f64).given())?;
            let so_far = smoothed.as_ref().map_or(self.view(), Array::view);
            smoothed = Some(
                so_far.correlate1d(&weights, Window::along(axis as isize).boundary(boundary))?,
            );
        }
        smoothed.map_or_else(|| self.to_owned(), Ok)
    }

    fn box_sizes(&self, operation: &str, sizes: impl PerAxis<usize>) -> Result<List<usize>> {
        let sizes = sizes.setting().over(operation, "size", self.shape())?;
        if sizes.contains(&0) {
            bail!(Argument, "`{operation}`: a box cannot have the sizes {sizes:?}");
        }
        Ok(sizes)
    }
}

/// Each element of `out` has its box at its own index in `padded`.
fn medians(padded: ArrayView<Dyn>, sizes: &[usize], mut out: ArrayViewMut<Dyn>) -> Result<()> {
    static NETWORKS: Made<usize, ElementwiseKernel> = Made::new();
    static MIDDLE: Map = Map::new(|| {
        map("median_filter", ["T middle, T last", "T z"], "z = last == last ? middle : last", PLAIN)
    });
    let count: usize = sizes.iter().product();
    let (long_sizes, long_strides): (List<_>, List<_>) = sizes
        .iter()
        .copied()
        .zip(padded.strides().iter().copied())
        .filter(|axis| axis.0 > 1)
        .unzip();
    if count <= IN_REGISTERS {
        let along = |offsets: Vec<isize>, (&size, &stride): (&usize, &isize)| {
            offsets
                .iter()
                .flat_map(|first| (0..size as isize).map(move |at| first + at * stride))
                .collect()
        };
        let offsets = long_sizes.iter().zip(&long_strides).fold(vec![0], along);
        let shifted = offsets
            .into_iter()
            .map(|offset| padded.clone().relaid(out.shape(), padded.strides(), offset))
            .collect::<Result<Vec<_>>>()?;
        return NETWORKS
            .get(count, || Ok(network(count)))?
            .call_into(&Vec::from_iter(shifted.iter().map(Arg::from))[..], &mut out);
    }
    if let Some(axis) = out
        .shape()
        .iter()
        .position(|&extent| extent > 1)
        .filter(|_| out.len().saturating_mul(count) > SORTED_AT_ONCE)
    {
        let (half, end) = (out.shape()[axis] / 2, padded.shape()[axis]);
        let (front, back) = out.split_at(axis as isize, half)?;
        medians(padded.clone(), sizes, front)?;
        return medians(padded.narrow(axis, half..end)?, sizes, back);
    }
    let boxes = padded.clone().relaid(
        &[out.shape(), &long_sizes].concat(),
        &[padded.strides(), &long_strides].concat(),
        0,
    )?;
    let sorted = sorted_rows(boxes.contiguous()?.reshape([REST, count])?)?;
    let [middle, last] =
        [count / 2, count - 1].map(|at| sorted.view().narrow(1, at..at + 1)?.reshape(out.shape()));
    MIDDLE.call_into((middle?, last?), &mut out)
}

/// The kernel for the median of so many inputs. It is Batcher's odd-even merge sort, of which the compiler drops what the
/// middle element does not need.
fn network(count: usize) -> ElementwiseKernel {
    let names: Vec<_> = (0..count).map(|at| format!("x{at}")).collect();
    let mut code = format!(
        "typedef op::Pick<op::is_half<T>, float, T> W;\nW v[] = {{{}}};\nbool has_nan = false;\nfor (const W own : v) has_nan |= own != own;\n",
        names.join(", ")
    );
    for run in (0..).map(|bit| 1 << bit).take_while(|&run| run < count) {
        for apart in
            std::iter::successors(Some(run), |apart| Some(apart / 2).filter(|&half| half > 0))
        {
            let lows =
                (apart % run..count).step_by(2 * apart).flat_map(|first| first..first + apart);
            for low in lows
                .filter(|low| low + apart < count && low / (2 * run) == (low + apart) / (2 * run))
            {
                let _ = write!(code, "order(v[{low}], v[{}]);", low + apart);
            }
        }
    }
    let _ = write!(code, "\nz = T(v[{}]);\nif (has_nan) z = T(CUDART_NAN)", count / 2);
    let inputs = Vec::from_iter(names.iter().map(|name| format!("T {name}"))).join(", ");
    let order = "template <class W> XP_FN void order(W& a, W& b) { const W least = min(a, b); b = max(a, b), a = least; }";
    map("median_filter", [&inputs, "T z"], &code, order)
}
