//! Medians and quantiles.

use xp_jit::{Arg, DType, Element, Float, ReducedAxes, Result, Storable, bail};

use super::{Bracket, SORTED, Targets};
use crate::axes::List;
use crate::builtin::{Map, PLAIN, SEARCH, map};
use crate::reduce::Over;
use crate::sort::sorted_rows;
use crate::{Array, ArrayBase, ArrayLike, ArrayView, Dyn, DynArray};

/// A search reads a row about three times. For more quantiles than this, one sort is quicker.
const MOST_SEARCHES: usize = 3;

/// Which quantiles to compute, as shares from 0 for the least element to 1 for the greatest. One number converts to this, and
/// so does a list, which gives the result a first axis.
#[derive(Clone, Debug)]
pub struct Quantiles {
    shares: Vec<f64>,
    is_list: bool,
    between: Between,
}

/// What a quantile is if it falls between two elements. These are NumPy's methods of the same names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Between {
    /// It lies as far from the lower element to the higher one as its position does.
    #[default]
    Linear,
    /// The lower element.
    Lower,
    /// The higher element.
    Higher,
    /// The nearer element, and of two the one with an even index.
    Nearest,
    /// The mean of the two.
    Midpoint,
}

impl Quantiles {
    /// The quantiles at one share or at a list of them, with a rule other than [`Between::Linear`].
    #[doc = example!("assert_eq!(array![1u8, 2, 7, 9]?.quantile(Quantiles::new(0.5, Between::Higher), ..)?.item()?, 7.0);")]
    pub fn new(shares: impl Into<Self>, between: Between) -> Self {
        Self { between, ..shares.into() }
    }
}

impl From<f64> for Quantiles {
    fn from(share: f64) -> Self {
        Self { is_list: false, ..[share].into() }
    }
}

impl From<&[f64]> for Quantiles {
    fn from(shares: &[f64]) -> Self {
        Self { shares: shares.into(), is_list: true, between: Between::default() }
    }
}

impl<const N: usize> From<[f64; N]> for Quantiles {
    fn from(shares: [f64; N]) -> Self {
        shares[..].into()
    }
}

/// Each takes axes as [`sum`](Self::sum) does, and gives NaN for no elements. A list of shares is copied to the device.
///
/// # Errors
///
/// If an axis is out of range or named twice, a share is not from 0 to 1, or a result has 2^32 - 2^16 elements or more.
impl<T: Element + PartialOrd, O> ArrayBase<T, O> {
    /// The middle element, or the mean of the middle two. It is NaN if an element is.
    #[doc = example!("assert_eq!(array![[9i32, 1, 4], [0, 2, 2]]?.median(1)?.to_vec()?, [4.0, 2.0]);")]
    pub fn median(&self, axes: impl ReducedAxes) -> Result<Array<T::Quotient>> {
        self.quantiles("median", 0.5.into(), &axes, false)
    }

    /// The value that a share of the elements lies below. It is NaN if an element is.
    #[doc = example!("assert_eq!(array![0.0f32, 30.0, 10.0]?.quantile([0.25, 1.0], ..)?.to_vec()?, [5.0, 30.0]);")]
    #[track_caller]
    #[doc(alias = "percentile")]
    pub fn quantile(
        &self,
        shares: impl Into<Quantiles>,
        axes: impl ReducedAxes,
    ) -> Result<Array<T::Quotient>> {
        self.quantiles("quantile", shares.into(), &axes, false)
    }

    /// As [`median`](Self::median), of the elements that are not NaN.
    #[doc = example!("assert_eq!(array![1.0, f32::NAN, 4.0]?.nanmedian(..)?.item()?, 2.5);")]
    pub fn nanmedian(&self, axes: impl ReducedAxes) -> Result<Array<T::Quotient>>
    where
        T: Float,
    {
        self.quantiles("nanmedian", 0.5.into(), &axes, true)
    }

    /// As [`quantile`](Self::quantile), of the elements that are not NaN.
    #[doc = example!("assert_eq!(array![1.0, f32::NAN, 5.0]?.nanquantile(0.75, ..)?.item()?, 4.0);")]
    #[track_caller]
    #[doc(alias = "nanpercentile")]
    pub fn nanquantile(
        &self,
        shares: impl Into<Quantiles>,
        axes: impl ReducedAxes,
    ) -> Result<Array<T::Quotient>>
    where
        T: Float,
    {
        self.quantiles("nanquantile", shares.into(), &axes, true)
    }

    #[track_caller]
    fn quantiles(
        &self,
        operation: &str,
        wanted: Quantiles,
        axes: &dyn ReducedAxes,
        skips_nans: bool,
    ) -> Result<Array<T::Quotient>> {
        if let Some(share) = wanted.shares.iter().find(|share| !(0.0..=1.0).contains(*share)) {
            bail!(Argument, "`{operation}` takes shares from 0 to 1, not {share}");
        }
        let over = Over::new(axes, operation, self.shape())?;
        quantiles(self.view().into_dyn(), &over, &wanted, skips_nans, T::Quotient::DTYPE)?
            .into_typed()
    }
}

#[track_caller]
fn quantiles(
    x: ArrayView<Dyn>,
    over: &Over,
    wanted: &Quantiles,
    skips_nans: bool,
    dtype: DType,
) -> Result<DynArray> {
    // Halves cannot overflow when they are subtracted. The nearer end is the one that the step is taken from.
    static BETWEEN: Map = Map::new(|| {
        let code = "const double whole = floor(position), part = position - whole, low = op::Wide<T>(lower), high = op::Wide<T>(upper);
            const double share = rule == 0 || !(part > 0) ? part : rule == 1 ? 0 : rule == 2 ? 1 : rule == 3 ? rint(position) - whole : 0.5;
            const double step = high * 0.5 - low * 0.5;
            z = Z(share != share ? share : share == 0 || low == high ? low : share == 1 ? high : !isfinite(step) ? low + high
                : share < 0.5 ? low + step * (2 * share) : high - step * (2 - 2 * share))";
        map("quantile", ["T lower, T upper, float64 position, int32 rule", "Z z"], code, PLAIN)
    });
    let (device, count) = (x.device(), wanted.shares.len());
    let shape: List<_> =
        wanted.is_list.then_some(count).into_iter().chain(over.result_shape(x.shape())).collect();
    let mut result = DynArray::unfilled(device, dtype, &shape)?;
    if result.is_empty() {
        return Ok(result);
    } else if x.is_empty() {
        return result.convert_from(&f32::NAN.given().view(device)?).map(|()| result);
    }
    let shares = match wanted.shares[..] {
        [share] => Array::filled(device, &[], share.given())?,
        _ => Array::from_raw(xp_jit::Strided::from_slice(device, &[count], &wanted.shares)?),
    };
    let rows = over.rows_of(x)?;
    let Bracket { positions, lower, upper } =
        match rows.shape()[1] > SORTED && count <= MOST_SEARCHES {
            true => Bracket::search(&rows, Targets::Shares { shares: &shares, skips_nans })?,
            false => in_sorted(sorted_rows(rows)?.view(), &shares, skips_nans)?,
        };
    let inputs =
        [Arg::from(&lower), (&upper).into(), (&positions).into(), (wanted.between as i32).into()];
    BETWEEN
        .call_into(inputs, result.view_mut().reshape([count, positions.shape()[0]])?.transpose())?;
    Ok(result)
}

fn in_sorted(rows: ArrayView<Dyn>, shares: &Array<f64>, skips_nans: bool) -> Result<Bracket> {
    static PICK: Map = Map::new(|| {
        let code = "const T* const row = &sorted[i / targets * length];
            const T last = row[length - 1];
            const long long numbers = last == last ? length : skips_nans ? op::place_among(row, length, last, false) : 0;
            const double own = numbers > 0 ? share * (numbers - 1) : CUDART_NAN;
            const long long at = numbers > 0 ? own : 0;
            lower = row[at], upper = row[at + 1 < length ? at + 1 : at], position = own";
        let inputs = "raw T sorted, float64 share, int64 targets, int64 length, bool skips_nans";
        map("quantile", [inputs, "T lower, T upper, float64 position"], code, SEARCH)
    });
    let mut found = Bracket::unfilled(&rows, shares.len())?;
    let (targets, length) = (shares.len() as i64, rows.shape()[1] as i64);
    let shares = shares.broadcast_to(found.positions.shape())?;
    let Bracket { positions, lower, upper } = &mut found;
    PICK.call_into((&rows, shares, targets, length, skips_nans), (lower, upper, positions))?;
    Ok(found)
}
