//! Several mutable views of one array at once.

use xp_jit::{Result, bail};

use crate::axes::{List, position};
use crate::ownership::Mutable;
use crate::slice::{Cut, Run, cuts};
use crate::{ArrayBase, ArrayLike, ArrayView, ArrayViewMut, Slice};

impl<T, O: Mutable> ArrayBase<T, O> {
    /// A mutable view for each [`s!`](crate::s). They may interleave, as `s![..;2]` and `s![1..;2]` do.
    #[doc = example!(
        "let mut x = array![1, 2, 3, 4]?;",
        "let [mut even, odd] = x.multi_slice_mut([s![..;2], s![1..;2]])?;",
        "even.assign(odd)?;",
        "assert_eq!(x.to_vec()?, [2, 2, 4, 4]);"
    )]
    /// # Errors
    ///
    /// If two have an element in common, the array overlaps itself, or as for [`slice`](Self::slice).
    pub fn multi_slice_mut<const N: usize>(
        &mut self,
        slices: [impl AsRef<[Slice]>; N],
    ) -> Result<[ArrayViewMut<'_, T>; N]> {
        self.refuse_overlap("multi_slice_mut")?;
        let (shape, mut taken, mut views) = (self.shape(), Vec::<List<Cut>>::new(), Vec::new());
        for (at, items) in slices.iter().enumerate() {
            let own = cuts(items.as_ref(), shape)?;
            if let Some(earlier) = taken.iter().position(|other| intersect(other, &own)) {
                bail!(
                    Argument,
                    "`multi_slice_mut`: slices {earlier} and {at} of shape {shape:?} overlap"
                );
            }
            views.push(ArrayViewMut::from_raw(self.raw.clone()).cut(&own)?);
            taken.push(own);
        }
        Ok(views.try_into().expect("there is a view for each slice"))
    }

    /// Copies the part `from` over the part `to`, to which it is broadcast. The two may overlap: each
    /// element gets what its source held before.
    #[doc = example!(
        "let mut x = array![1, 2, 3]?;",
        "x.copy_within(s![..2], s![1..])?;",
        "assert_eq!(x.to_vec()?, [1, 1, 2]);"
    )]
    /// # Errors
    ///
    /// If the one does not broadcast to the other, or as for [`slice`](Self::slice).
    pub fn copy_within(
        &mut self,
        from: impl AsRef<[Slice]>,
        to: impl AsRef<[Slice]>,
    ) -> Result<()> {
        let (from, to) = (cuts(from.as_ref(), self.shape())?, cuts(to.as_ref(), self.shape())?);
        let source = self.view().cut(&from)?;
        let mut target = ArrayViewMut::<T>::from_raw(self.raw.clone()).cut(&to)?;
        source.given().expect_fit("copy_within", target.shape())?;
        // Threads run in no order, so the source has to be saved first.
        if intersect(&from, &to) || self.layout().may_overlap() {
            target.assign(source.to_owned()?)
        } else {
            target.assign(source)
        }
    }

    /// In such an array, different indices do not make different elements.
    fn refuse_overlap(&self, operation: &str) -> Result<()> {
        if self.layout().may_overlap() {
            bail!(Argument, "`{operation}`: {}", self.layout().describe_overlap());
        }
        Ok(())
    }
}

impl<T> ArrayView<'_, T> {
    /// The parts before `index` along `axis`, and from there on.
    #[doc = example!(
        "let x = array![1, 2, 3]?;",
        "let (first, rest) = x.view().split_at(0, 1)?;",
        "assert_eq!((first.to_vec()?, rest.to_vec()?), (vec![1], vec![2, 3]));"
    )]
    /// # Errors
    ///
    /// If there is no such axis, or `index` is beyond its end.
    pub fn split_at(self, axis: isize, index: usize) -> Result<(Self, Self)> {
        self.halves(axis, index)
    }
}

impl<T> ArrayViewMut<'_, T> {
    /// The parts before `index` along `axis`, and from there on.
    #[doc = example!(
        "let mut x = array![1, 2, 3]?;",
        "let (first, mut rest) = x.view_mut().split_at(0, 1)?;",
        "rest.assign(first)?;",
        "assert_eq!(x.to_vec()?, [1, 1, 1]);"
    )]
    /// # Errors
    ///
    /// If there is no such axis, `index` is beyond its end, or the view overlaps itself.
    pub fn split_at(self, axis: isize, index: usize) -> Result<(Self, Self)> {
        self.refuse_overlap("split_at")?;
        self.halves(axis, index)
    }
}

impl<T, O> ArrayBase<T, O> {
    fn halves(self, axis: isize, index: usize) -> Result<(Self, Self)> {
        let (shape, axis) = (self.shape(), position("split_at", axis, self.shape())?);
        let extent = shape[axis];
        if index > extent {
            bail!(Shape, "`split_at`: {index} is out of range for axis {axis} of shape {shape:?}");
        }
        let before = Self::from_raw(self.raw.clone()).narrow(axis, 0..index)?;
        Ok((before, self.narrow(axis, index..extent)?))
    }
}

/// Whether two slices of one shape have an index in common.
fn intersect(first: &[Cut], second: &[Cut]) -> bool {
    let [first, second] = [first, second].map(|cuts| cuts.iter().filter_map(|cut| cut.run()));
    first.zip(second).all(|(a, b)| meet(a, b))
}

fn meet(a: Run, b: Run) -> bool {
    if a.len == 0 || b.len == 0 {
        return false;
    }
    let rising = |Run { first, len, step }| {
        let last = first.wrapping_add_signed(step * (len as isize - 1));
        (step.unsigned_abs(), first.min(last), first.max(last))
    };
    let (a, b) = (rising(a), rising(b));
    let ((fine, low, high), (coarse, start, end)) = (a.min(b), a.max(b));
    let start = start + low.saturating_sub(start).next_multiple_of(coarse);
    // After `fine` steps the remainders repeat.
    let mut candidates = (start..=end.min(high)).step_by(coarse).take(fine);
    candidates.any(|index| (index - low).is_multiple_of(fine))
}
