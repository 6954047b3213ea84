use std::fmt;
use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use crate::{Result, bail, error, limits};

pub(crate) type Shape = SmallVec<[usize; 4]>;
pub(crate) type Strides = SmallVec<[isize; 4]>;

/// No count or offset of elements passes this, so any of them times 16 bytes fits an `isize`.
const MAX_ELEMENTS: usize = isize::MAX as usize / 32;

/// Where an array's elements lie in its buffer. Strides and the offset count elements.
///
/// Every layout has at most 64 axes, and its extents and offsets are small enough that arithmetic
/// on them, in bytes too, cannot overflow. An empty layout has the offset 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    shape: Shape,
    strides: Strides,
    offset: isize,
    /// From the lowest offset of an element to one past the highest.
    span: Range<isize>,
}

impl Layout {
    /// C order, from the start of a buffer.
    pub fn contiguous(shape: &[usize]) -> Result<Self> {
        let len = element_count(shape)?;
        let strides = contiguous_strides(shape);
        Ok(Self { shape: shape.into(), strides, offset: 0, span: 0..len as isize })
    }

    /// Any strides, with the first element at `offset`.
    pub fn new(shape: &[usize], strides: &[isize], offset: isize) -> Result<Self> {
        if shape.len() != strides.len() {
            bail!(Shape, "shape {shape:?} and strides {strides:?} differ in length");
        }
        if element_count(shape)? == 0 {
            return Self::contiguous(shape);
        }
        let within_limit = |n: isize| (n.unsigned_abs() <= MAX_ELEMENTS).then_some(n);
        let span = || {
            let (mut low, mut high) = (within_limit(offset)?, offset);
            for (&extent, &stride) in shape.iter().zip(strides) {
                let reach = within_limit(stride)?.checked_mul(extent as isize - 1)?;
                let end = if reach < 0 { &mut low } else { &mut high };
                *end = within_limit(end.checked_add(reach)?)?;
            }
            Some(low..high + 1)
        };
        let Some(span) = span() else {
            bail!(Shape, "shape {shape:?} with strides {strides:?} reaches beyond any memory");
        };
        Ok(Self { shape: shape.into(), strides: strides.into(), offset, span })
    }

    /// The extent of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The distance between neighbours along each axis.
    pub fn strides(&self) -> &[isize] {
        &self.strides
    }

    /// Where the first element is.
    pub fn offset(&self) -> isize {
        self.offset
    }

    /// From the lowest offset of an element to one past the highest.
    pub fn span(&self) -> Range<isize> {
        self.span.clone()
    }

    /// Where the element at this position in C order is. `position` is less than [`len`](Self::len).
    pub(crate) fn offset_of(&self, mut position: usize) -> isize {
        let mut offset = self.offset;
        for (extent, stride) in self.shape.iter().zip(&self.strides).rev() {
            offset += (position % extent) as isize * stride;
            position /= extent;
        }
        offset
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.span.is_empty()
    }

    /// Whether the elements lie in C order with no gaps.
    pub fn is_contiguous(&self) -> bool {
        is_contiguous(&self.shape, &self.strides)
    }

    /// Whether two indices may name one element. It is false only where each stride steps over all
    /// smaller ones together, which holds for anything made by slicing and permuting.
    pub fn may_overlap(&self) -> bool {
        if self.is_contiguous() {
            return false;
        }
        let axes = self.shape.iter().zip(&self.strides).filter(|&(&extent, _)| extent > 1);
        let mut axes: SmallVec<[_; 4]> = axes.map(|(&n, step)| (step.unsigned_abs(), n)).collect();
        axes.sort_unstable();
        let mut reach = 0;
        axes.iter().any(|&(stride, extent)| {
            let inner = reach;
            reach += stride * (extent - 1);
            stride <= inner
        })
    }

    /// The words with which a message refuses a layout that [may overlap](Self::may_overlap).
    #[cold]
    pub fn describe_overlap(&self) -> String {
        format!("{self} overlaps itself")
    }

    /// The strides that repeat this layout over `shape`, which it must broadcast to.
    pub fn strides_over(&self, shape: &[usize]) -> Strides {
        let mut strides: Strides = smallvec![0; shape.len()];
        let own = self.shape.iter().zip(&self.strides).rev();
        for (stride, (&extent, &own)) in strides.iter_mut().rev().zip(own) {
            *stride = if extent == 1 { 0 } else { own };
        }
        strides
    }
}

/// As messages show it, without the offset.
impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "shape {:?} with strides {:?}", self.shape(), self.strides())
    }
}

/// The number of elements, unless the shape is beyond the limits.
pub(crate) fn element_count(shape: &[usize]) -> Result<usize> {
    limits::RANK.check("a shape", shape.len())?;
    // Zeros are left out, so that strides stay in range when the array is empty.
    let nonzero = shape.iter().try_fold(1usize, |count, &extent| count.checked_mul(extent.max(1)));
    let count = nonzero.filter(|&count| count <= MAX_ELEMENTS);
    let count = count.ok_or_else(|| error!(Shape, "shape {shape:?} has too many elements"))?;
    Ok(if shape.contains(&0) { 0 } else { count })
}

pub(crate) fn contiguous_strides(shape: &[usize]) -> Strides {
    let mut strides: Strides = smallvec![1; shape.len()];
    for axis in (1..shape.len()).rev() {
        strides[axis - 1] = strides[axis] * shape[axis].max(1) as isize;
    }
    strides
}

/// How far the lowest element is from the highest.
pub(crate) fn reach(shape: &[usize], strides: &[isize]) -> usize {
    let axes = shape.iter().zip(strides);
    axes.map(|(extent, stride)| extent.saturating_sub(1) * stride.unsigned_abs()).sum()
}

pub(crate) fn is_contiguous(shape: &[usize], strides: &[isize]) -> bool {
    let mut expected = 1;
    shape.iter().zip(strides).rev().all(|(&extent, &stride)| {
        let fits = extent == 1 || stride == expected;
        expected *= extent.max(1) as isize;
        fits
    })
}

/// Whether `part` broadcasts to `whole`.
pub fn covers(whole: &[usize], part: &[usize]) -> bool {
    let mut pairs = whole.iter().rev().zip(part.iter().rev());
    part.len() <= whole.len() && pairs.all(|(whole, part)| *part == 1 || part == whole)
}

/// Widens `shape` to its broadcast with `other`, as NumPy does. False if there is none.
pub fn broadcast(shape: &mut Shape, other: &[usize]) -> bool {
    if let Some(missing) = other.len().checked_sub(shape.len()) {
        shape.insert_from_slice(0, &other[..missing]);
    }
    shape.iter_mut().rev().zip(other.iter().rev()).all(|(extent, &other)| {
        if *extent == 1 {
            *extent = other;
        }
        other == 1 || other == *extent
    })
}

/// The error for two arrays, each given by its name and its shape.
#[cold]
pub(crate) fn no_broadcast(
    (other_name, other): (&str, &[usize]),
    (name, shape): (&str, &[usize]),
) -> crate::Error {
    crate::error!(
        Shape,
        "`{other_name}` has shape {other:?} and `{name}` has shape {shape:?}, which do not broadcast"
    )
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::proptests::seeded())]

        #[test]
        fn span_and_overlap_agree_with_the_offsets(axes in vec((1usize..5, -20isize..20), 0..4)) {
            let (shape, strides): (Vec<_>, Vec<_>) = axes.iter().copied().unzip();
            let layout = Layout::new(&shape, &strides, 7).unwrap();
            let offsets = axes.iter().fold(vec![7], |offsets, &(extent, stride)| {
                let along = |at: isize| (0..extent as isize).map(move |k| at + k * stride);
                offsets.into_iter().flat_map(along).collect()
            });
            let (low, high) = (offsets.iter().min().unwrap(), offsets.iter().max().unwrap());
            prop_assert_eq!(layout.span(), *low..high + 1);
            prop_assert_eq!(layout.is_contiguous(), offsets.iter().zip(7..).all(|(&a, b)| a == b));
            prop_assert!((0..layout.len()).map(|at| layout.offset_of(at)).eq(offsets.clone()));
            let distinct = offsets.iter().collect::<HashSet<_>>().len() == offsets.len();
            prop_assert!(distinct || layout.may_overlap());
        }
    }

    #[test]
    fn absurd_sizes_are_errors() {
        assert!(Layout::contiguous(&[usize::MAX, 2]).is_err());
        assert!(Layout::contiguous(&[0, usize::MAX]).is_err());
        assert!(Layout::contiguous(&[1; 65]).is_err());
        assert!(Layout::new(&[3], &[isize::MIN], 0).is_err());
        assert!(Layout::new(&[1], &[1], isize::MAX).is_err());
    }
}
