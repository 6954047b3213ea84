//! Masks. A scan of one gives each chosen element its place. The host has to wait for their number,
//! which is the result's shape.

use std::sync::LazyLock;

use xp_jit::{Arg, DType, Element, Result, ScanKernel, Storable, bail};

use crate::axes::List;
use crate::builtin::{Map, PLAIN, WELL_FORMED, map};
use crate::ownership::Mutable;
use crate::{Array, ArrayBase, ArrayLike, ArrayView, ops};

type Packing = LazyLock<ScanKernel>;

/// Runs `code` for each chosen element, whose place `a` is within the raw array `packed`. A graph could
/// change the mask after it has been counted.
fn packing(name: &str, [inputs, outputs]: [&str; 2], code: &str) -> ScanKernel {
    let (inputs, post) =
        (format!("bool mask, {inputs}"), format!("if (mask && a < packed.size()) {code}"));
    let kernel = ScanKernel::new(&inputs, outputs, "mask", "a + b", &post, name);
    kernel.expect(WELL_FORMED).reduce_type("S").exclusive("0")
}

/// As the argument that gives the type `S`, which holds any position in an array of `len` elements.
fn position(value: usize, len: usize) -> Arg<'static> {
    if u32::try_from(len).is_ok() { (value as u32).into() } else { value.into() }
}

#[track_caller]
fn count(mask: &ArrayView<bool>) -> Result<usize> {
    Ok(mask.count_nonzero(..)?.item()? as usize)
}

impl<T: Storable, O> ArrayBase<T, O> {
    /// NumPy's `x[mask]`: the elements where `mask` holds, in C order. A mask that has only the leading
    /// axes chooses whole rows. It waits for their number.
    #[doc = example!("assert_eq!(array![1, 2, 3]?.masked_select(array![true, false, true]?)?.to_vec()?, [1, 3]);")]
    /// # Errors
    ///
    /// Unless this shape begins with the mask's.
    #[track_caller]
    #[doc(alias = "compress", alias = "extract")]
    pub fn masked_select(&self, mask: impl ArrayLike<Element = bool>) -> Result<Array<T>> {
        static SELECT: Packing = Packing::new(|| {
            packing("masked_select", ["T x, S zero", "raw T packed"], "packed[a] = x")
        });
        let (mask, row) = self.masking("masked_select", &mask)?;
        let shape: List<_> = [count(&mask)?].iter().chain(&row).copied().collect();
        let mut chosen = Array::unfilled(self.device(), T::DTYPE, &shape)?;
        SELECT.call_into((&mask, self, position(0, self.len())), &mut chosen)?;
        Ok(chosen)
    }

    /// NumPy's `x[mask] = values`: overwrites what [`masked_select`](Self::masked_select) would give, to
    /// whose shape `values` is broadcast. It waits only if `values` has one for each that is chosen.
    #[doc = example!(
        "let mut x = array![1, 2, 3]?;",
        "x.masked_assign(array![true, false, true]?, 0)?;",
        "assert_eq!(x.to_vec()?, [0, 2, 0]);"
    )]
    /// # Errors
    ///
    /// Unless this shape begins with the mask's, and `values` broadcasts.
    #[track_caller]
    pub fn masked_assign(
        &mut self,
        mask: impl ArrayLike<Element = bool>,
        values: impl ArrayLike<Element = T>,
    ) -> Result<()>
    where
        O: Mutable,
    {
        static ALIKE: Map = Map::new(|| {
            let params = ["bool mask, T values", "T self"];
            map("masked_assign", params, "self = mask ? T(values) : T(self)", PLAIN)
        });
        static EACH: Packing = Packing::new(|| {
            packing("masked_assign", ["raw T packed, S zero", "T self"], "self = packed[a]")
        });
        let (mask, row) = self.masking("masked_assign", &mask)?;
        let mut shape: List<_> = [1].iter().chain(&row).copied().collect();
        if values.given().fits(&row) {
            return ALIKE.call_into([(&mask).into(), values.given().arg()], Arg::from(self));
        }
        let values = self.beside(&values)?;
        if values.given().fits(&shape) {
            return ALIKE.call_into((&mask, values.squeeze(0)?), Arg::from(self));
        }
        shape[0] = count(&mask)?;
        values.given().expect_fit("masked_assign", &shape)?;
        let inputs =
            (mask.stretched(self.shape())?, values.stretched(&shape)?, position(0, self.len()));
        EACH.call_into(inputs, Arg::from(self))
    }

    /// For each axis, the indices of the elements that are not zero, in C order. It waits for their
    /// number.
    #[doc = example!(
        "let indices = array![[0, 5], [6, 0]]?.nonzero()?;",
        "assert_eq!((indices[0].to_vec()?, indices[1].to_vec()?), (vec![0, 1], vec![1, 0]));"
    )]
    /// # Errors
    ///
    /// If there are no axes.
    #[track_caller]
    pub fn nonzero(&self) -> Result<Vec<Array<i64>>>
    where
        T: Element,
    {
        static NONZERO: Packing = Packing::new(|| {
            packing(
                "nonzero",
                ["S step, S extent", "raw int64 packed"],
                "packed[a] = S(i) / step % extent",
            )
        });
        if self.ndim() == 0 {
            bail!(Shape, "`nonzero` needs an axis, and shape [] has none");
        }
        let mask = ArrayView::from_raw(match T::DTYPE {
            DType::Bool => self.raw.clone(),
            _ => ops::ne(self, T::default())?.raw,
        });
        let (total, shape, len) = (count(&mask)?, self.shape(), self.len());
        let along = |axis: usize| {
            let mut indices = Array::unfilled(self.device(), DType::I64, &[total])?;
            let step = position(shape[axis + 1..].iter().product(), len);
            NONZERO
                .call_into((&mask, step, position(shape[axis], len)), &mut indices)
                .map(|()| indices)
        };
        (0..self.ndim()).map(along).collect()
    }

    /// The mask with this array's rank, and the shape of what each of its elements chooses.
    fn masking<'a>(
        &self,
        operation: &str,
        mask: &'a impl ArrayLike<Element = bool>,
    ) -> Result<(ArrayView<'a, bool>, List<usize>)> {
        let (own, mask) = (self.shape(), self.beside(mask)?);
        let Some(row) = own.strip_prefix(mask.shape()) else {
            let its = mask.shape();
            bail!(Shape, "`{operation}`: shape {own:?} does not begin with the mask's, {its:?}");
        };
        Ok((row.iter().try_fold(mask, |mask, _| mask.insert_axis(-1))?, row.into()))
    }
}
