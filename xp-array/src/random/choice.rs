//! Random orders and selections of an array's rows.

use xp_jit::gpu::random::Generator;
use xp_jit::{Axis, DType, Element, Float, Result, bail, coordinate, reduce};
use xp_jit_macros::fuse;

use super::distributions::exponential_of;
use super::{Rng, seed_of};
use crate::ownership::Mutable;
use crate::{Array, ArrayBase, ArrayView, Dyn};

/// What [`Rng::choice`] draws. A number converts to so many rows, each with the same chance, and with repeats.
#[derive(Clone, Debug)]
pub struct Choice<'a> {
    count: usize,
    is_distinct: bool,
    weights: Option<ArrayView<'a, Dyn>>,
}

impl From<usize> for Choice<'_> {
    fn from(count: usize) -> Self {
        Self { count, is_distinct: false, weights: None }
    }
}

impl<'a> Choice<'a> {
    /// So many rows, of which none is drawn twice: NumPy's `replace=False`.
    #[doc = example!("assert_eq!(Rng::new(1).choice(&array![4, 5, 6]?, Choice::distinct(3))?.sorted(0)?.to_vec()?, [4, 5, 6]);")]
    pub fn distinct(count: usize) -> Self {
        Self { is_distinct: true, ..count.into() }
    }

    /// Gives each row a chance in proportion to its weight. The weights need not add up to 1.
    #[doc = example!(
        "let weights = array![0.0f32, 3.0]?;",
        "assert_eq!(Rng::new(1).choice(&array![4, 5]?, Choice::from(2).weighted(&weights))?.to_vec()?, [5, 5]);"
    )]
    #[must_use]
    pub fn weighted<W: Float, O>(self, weights: &'a ArrayBase<W, O>) -> Self {
        Self { weights: Some(weights.view().into_dyn()), ..self }
    }
}

/// The weight over the greatest one. At least `needed` weights must be positive.
#[fuse(crate = crate)]
fn relative(weight: f64, needed: usize) -> f64 {
    assert!(weight >= 0.0 && weight.is_finite(), "a choice cannot have the weight {weight}");
    let positive = reduce::sum(u64::from(weight > 0.0), Axis(0)) as usize;
    assert!(positive >= needed, "the choice needs {needed} positive weights, and has {positive}");
    let share = weight / reduce::max(weight, Axis(0));
    if weight > 0.0 { share.max(f64::MIN_POSITIVE) } else { 0.0 }
}

/// The rows with the least keys are a draw without repeats, in its order.
#[fuse(crate = crate)]
fn race_key(weight: f64, place: (u64, u64), replay: &[u64]) -> f64 {
    let mut generator =
        Generator::new(seed_of(replay, place.0), place.1 + coordinate(weight, Axis(0)) as u64);
    exponential_of(&mut generator).ln() - weight.ln()
}

/// Weights become integers, whose running sums are exact. So a row without weight is never drawn.
#[fuse(crate = crate)]
fn tickets(weight: f64, len: usize) -> u64 {
    (weight * (u64::MAX / 2 / len as u64) as f64).ceil() as u64
}

#[fuse(crate = crate)]
fn lottery(row: &mut i64, ends: &[u64], place: (u64, u64), replay: &[u64]) {
    let mut generator =
        Generator::new(seed_of(replay, place.0), place.1 + coordinate(*row, Axis(0)) as u64);
    let ticket = generator.below(ends[ends.len() - 1]);
    *row = ends.partition_point(|&end| end <= ticket) as i64;
}

impl Rng {
    /// The integers from 0 up to `len`, in a random order.
    #[doc = example!("assert_eq!(Rng::new(1).permutation(4)?.sorted(0)?.to_vec()?, [0, 1, 2, 3]);")]
    pub fn permutation(&mut self, len: usize) -> Result<Array<i64>> {
        self.integers::<u64>(.., len)?.argsort(0)
    }

    /// Puts the rows along the first axis in a random order.
    #[doc = example!("let mut x = Array::<i32>::arange(100)?;", "Rng::new(1).shuffle(&mut x)?;", "assert!(!x.to_vec()?.is_sorted());")]
    /// # Errors
    ///
    /// If there are no axes.
    pub fn shuffle<T: Element>(&mut self, x: &mut ArrayBase<T, impl Mutable>) -> Result<()> {
        let len = row_count("shuffle", x.shape())?;
        let order = x.device().scope(|| self.permutation(len))?;
        x.assign(x.take(order, 0)?)
    }

    /// Rows along the first axis, drawn at random.
    #[doc = example!("assert_eq!(Rng::new(1).choice(&Array::<f32>::zeros([5, 3])?, 8)?.shape(), [8, 3]);")]
    /// # Errors
    ///
    /// If there are no axes or too few rows, or not one weight for each row. The device checks that the weights are finite, that
    /// none is negative and that enough are positive, so on a GPU those errors come from the next wait.
    pub fn choice<'a, T: Element, O>(
        &mut self,
        x: &ArrayBase<T, O>,
        choice: impl Into<Choice<'a>>,
    ) -> Result<Array<T>> {
        let len = row_count("choice", x.shape())?;
        x.take(x.device().scope(|| self.rows(len, choice.into()))?, 0)
    }

    fn rows(
        &mut self,
        len: usize,
        Choice { count, is_distinct, weights }: Choice,
    ) -> Result<Array<i64>> {
        let needed = if is_distinct { count } else { count.min(1) };
        if needed > len {
            bail!(
                Argument,
                "`choice` cannot draw {count} {}rows from {len}",
                if is_distinct { "distinct " } else { "" }
            );
        } else if let Some(weights) = weights.as_ref().filter(|weights| weights.shape() != [len]) {
            bail!(
                Shape,
                "`choice` needs a weight for each of its {len} rows, not shape {:?}",
                weights.shape()
            );
        } else if count == 0 {
            return Array::zeros(0);
        }
        let Some(weights) = weights else {
            return if is_distinct {
                Ok(self.integers::<u64>(.., len)?.bottomk(count, 0)?.1)
            } else {
                self.integers(0..len as i64, count)
            };
        };
        let (weights, replay) = (relative(weights.cast::<f64>()?, needed)?, self.replay_state()?);
        if is_distinct {
            return Ok(race_key(&weights, self.take(len), &replay)?.bottomk(count, 0)?.1);
        }
        let mut rows = Array::unfilled(weights.device(), DType::I64, &[count])?;
        lottery(&mut rows, &tickets(&weights, len)?.cumsum(0)?, self.take(count), &replay)
            .map(|()| rows)
    }
}

fn row_count(operation: &str, shape: &[usize]) -> Result<usize> {
    let [len, ..] = *shape else {
        bail!(Shape, "`{operation}` needs an axis, and shape [] has none")
    };
    Ok(len)
}
