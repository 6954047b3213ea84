//! Counting elements into bins. The kernels are fused functions, whose atomic additions go to private bins.

use std::ops::Add;

use xp_jit::{Atomic, Axis, Element, Float, Result, bail, coordinate, reduce};
use xp_jit_macros::{device, fuse};

use crate::{Array, ArrayBase, ArrayLike, ArrayView, Integer, s};

/// The bins of a histogram, whose edges have the type `E`. A number converts to `Count`, and a reference to an array to `Edges`.
///
/// A bin has its lower edge but not its upper one, except that the last bin has both.
#[derive(Debug)]
pub enum Bins<'a, E> {
    /// So many bins of equal width, from the least element to the greatest. If those are equal, the range goes from 0.5 below
    /// to 0.5 above. Without elements it goes from 0 to 1.
    Count(usize),
    /// So many bins of equal width, from one number to another.
    Within(usize, [f64; 2]),
    /// The bins between these edges, which ascend.
    Edges(ArrayView<'a, E>),
}

impl<E> From<usize> for Bins<'_, E> {
    fn from(count: usize) -> Self {
        Self::Count(count)
    }
}

impl<'a, E, O> From<&'a ArrayBase<E, O>> for Bins<'a, E> {
    fn from(edges: &'a ArrayBase<E, O>) -> Self {
        Self::Edges(edges.view())
    }
}

#[fuse(crate = crate)]
fn extremes<T: Element + PartialOrd>(x: T) -> (T, T) {
    (reduce::min(x, Axis(..)), reduce::max(x, Axis(..)))
}

#[fuse(crate = crate)]
fn even_edges<T: Element, E: Float>(edge: &mut E, low: T, high: T, count: usize) {
    let (low, high) = (low.cast::<f64>(), high.cast::<f64>());
    assert!(
        low.is_finite() && high.is_finite(),
        "the elements go from {low} to {high}; give the histogram a finite range"
    );
    let (low, high) = if low == high { (low - 0.5, high + 0.5) } else { (low, high) };
    let at = coordinate(*edge, Axis(0));
    // Halves cannot overflow when they are subtracted.
    let inner = 2.0 * (at as f64 * ((0.5 * high - 0.5 * low) / count as f64) + 0.5 * low);
    *edge = if at == count {
        high
    } else if at == 0 {
        low
    } else {
        inner.clamp(low, high)
    }
    .cast();
}

/// The guess is right for most elements if the bins have equal widths. Only the edges themselves decide.
#[device(crate = crate)]
fn bin_of<E: Float>(x: E, low: E, high: E, edges: &[E]) -> usize {
    let last = edges.len() - 2;
    let scale = (last + 1) as f32 / (high - low).cast::<f32>();
    let guess = (((x - low).cast::<f32>() * scale) as u32 as usize).min(last);
    if edges[guess] <= x && x < edges[guess + 1] {
        guess
    } else {
        edges[1..last + 1].partition_point(|&edge| edge <= x)
    }
}

#[fuse(crate = crate)]
fn histogram<T: Element, E: Float, C: Integer + Add<Output = C>>(
    x: T,
    low: E,
    high: E,
    edges: &[E],
    counts: &[Atomic<C>],
) {
    let x = x.cast::<E>();
    if low <= x && x <= high {
        counts[bin_of(x, low, high, edges)].fetch_add(C::of(1.0));
    }
}

#[fuse(crate = crate)]
fn weighted_histogram<T: Element, E: Float, W: Float>(
    x: T,
    weight: W,
    low: E,
    high: E,
    edges: &[E],
    sums: &[Atomic<f64>],
) {
    let x = x.cast::<E>();
    if low <= x && x <= high {
        sums[bin_of(x, low, high, edges)].fetch_add(weight.cast());
    }
}

/// Each goes through the flattened array, and leaves out NaNs and the elements beyond the edges.
///
/// # Errors
///
/// If there are no bins, a range is not finite, or the edges do not ascend. The device checks the elements' own range and
/// the edges, so on a GPU those errors come from the next wait.
impl<T: Element<Quotient = E> + PartialOrd, E: Float, O> ArrayBase<T, O> {
    /// How many elements lie in each bin, and the edges of the bins.
    #[doc = example!(
        "let (counts, edges) = array![0.0f32, 1.0, 3.5, 4.0]?.histogram(2)?;",
        "assert_eq!((counts.to_vec()?, edges.to_vec()?), (vec![2, 2], vec![0.0, 2.0, 4.0]));"
    )]
    pub fn histogram<'a>(&self, bins: impl Into<Bins<'a, E>>) -> Result<(Array<i64>, Array<E>)> {
        let edges = self.edges("histogram", bins.into())?;
        let (low, high, count) = (edges.slice(s![0])?, edges.slice(s![-1])?, edges.len() - 1);
        // A GPU adds 32 bits in shared memory with one instruction, and 64 with a loop.
        let counts = if u32::try_from(self.len()).is_ok() {
            let mut counts = self.zeros_beside::<u32>(&[count])?;
            histogram(self, low, high, &edges, &mut counts).and_then(|()| counts.cast())?
        } else {
            let mut counts = self.zeros_beside::<i64>(&[count])?;
            histogram(self, low, high, &edges, &mut counts).map(|()| counts)?
        };
        Ok((counts, edges))
    }

    /// The sum of the weights of each bin's elements, and the edges of the bins. The weights are broadcast to this shape, and
    /// added in `f64`.
    #[doc = example!(
        "let (sums, _) = array![1i32, 2, 9]?.weighted_histogram(array![0.5f32, 2.0, 4.0]?, Bins::Within(2, [0.0, 10.0]))?;",
        "assert_eq!(sums.to_vec()?, [2.5, 4.0]);"
    )]
    pub fn weighted_histogram<'a, W: Float>(
        &self,
        weights: impl ArrayLike<Element = W>,
        bins: impl Into<Bins<'a, E>>,
    ) -> Result<(Array<W>, Array<E>)> {
        weights.given().expect_fit("weighted_histogram", self.shape())?;
        let edges = self.edges("weighted_histogram", bins.into())?;
        let mut sums = self.zeros_beside(&[edges.len() - 1])?;
        weighted_histogram(
            self,
            self.beside(&weights)?,
            edges.slice(s![0])?,
            edges.slice(s![-1])?,
            &edges,
            &mut sums,
        )?;
        Ok((sums.cast()?, edges))
    }

    fn edges(&self, operation: &str, bins: Bins<E>) -> Result<Array<E>> {
        let (count, range) = match bins {
            Bins::Edges(edges) if edges.len() > 1 => {
                return edges.as_line(operation, "edges")?.checked_ascending();
            }
            Bins::Edges(_) | Bins::Count(0) | Bins::Within(0, _) => {
                bail!(Argument, "`{operation}` needs at least one bin")
            }
            Bins::Count(count) => (count, self.is_empty().then_some([0.0, 1.0])),
            Bins::Within(count, range @ [low, high])
                if low <= high && range.iter().all(|end| E::of(*end).is_finite()) =>
            {
                (count, Some(range))
            }
            Bins::Within(_, [low, high]) => bail!(
                Argument,
                "`{operation}`: the edges of {} cannot go from {low} up to {high}",
                E::DTYPE
            ),
        };
        let mut edges = Array::unfilled(self.device(), E::DTYPE, &[count.saturating_add(1)])?;
        match range {
            Some([low, high]) => even_edges(&mut edges, low, high, count)?,
            None => extremes(self)
                .and_then(|(low, high)| even_edges::<T, E>(&mut edges, low, high, count))?,
        }
        Ok(edges)
    }
}

/// Each goes through the flattened array, and waits for its greatest element. The result is one longer than that, or
/// `least_len` long if that is more.
///
/// # Errors
///
/// If an element is negative.
impl<T: Integer, O> ArrayBase<T, O> {
    /// How often each integer from 0 on occurs.
    #[doc = example!("assert_eq!(array![3u8, 0, 3]?.bincount(0)?.to_vec()?, [1, 0, 0, 2]);")]
    #[track_caller]
    pub fn bincount(&self, least_len: usize) -> Result<Array<i64>> {
        self.occurrences(self.bin_count("bincount", least_len)?)
    }

    /// For each integer from 0 on, the sum of the weights of the elements that are equal to it. The weights are broadcast to this shape.
    #[doc = example!("assert_eq!(array![2u8, 0, 2]?.weighted_bincount(array![0.5f32, 1.0, 4.0]?, 0)?.to_vec()?, [1.0, 0.0, 4.5]);")]
    #[track_caller]
    pub fn weighted_bincount<W: Float>(
        &self,
        weights: impl ArrayLike<Element = W>,
        least_len: usize,
    ) -> Result<Array<W>> {
        weights.given().expect_fit("weighted_bincount", self.shape())?;
        let mut sums = self.zeros_beside(&[self.bin_count("weighted_bincount", least_len)?])?;
        sums.scatter_add(self, weights, 0).map(|()| sums)
    }

    /// How often each index into an axis of this length occurs.
    pub(crate) fn occurrences(&self, len: usize) -> Result<Array<i64>> {
        if u32::try_from(self.len()).is_ok() {
            let mut counts = self.zeros_beside::<u32>(&[len])?;
            return counts.scatter_add(self, 1, 0).and_then(|()| counts.cast());
        }
        let mut counts = self.zeros_beside(&[len])?;
        counts.scatter_add(self, 1, 0).map(|()| counts)
    }

    #[track_caller]
    fn bin_count(&self, operation: &str, least: usize) -> Result<usize> {
        Ok(self.greatest_natural(operation)?.map_or(0, |most| most.saturating_add(1)).max(least))
    }

    /// Waits for the greatest element, and refuses an array that has a negative one.
    #[track_caller]
    pub(crate) fn greatest_natural(&self, operation: &str) -> Result<Option<usize>> {
        if self.is_empty() {
            return Ok(None);
        }
        let (least, most) = extremes::<T>(self)?;
        match least.item()? {
            least if least < T::default() => {
                bail!(Argument, "`{operation}` takes no negative numbers, and was given {least}")
            }
            _ => Ok(Some(most.item()?.cast::<u64>() as usize)),
        }
    }
}
