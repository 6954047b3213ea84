//! The same bytes as elements of another type.

use xp_jit::{Layout, Result, Storable, bail};

use crate::ArrayBase;
use crate::axes::List;

impl<T: Storable, O> ArrayBase<T, O> {
    /// The same memory as elements of `U`: NumPy's `view`. Nothing is copied or converted. If the two types differ in size,
    /// the last axis grows or shrinks to hold the same bytes.
    #[doc = example!(
        "let x = array![[1.0f32, 2.0], [3.0, 4.0]]?;",
        "assert_eq!(x.view().reinterpret::<u32>()?.get([0, 0])?, 1f32.to_bits());",
        "assert_eq!(x.reinterpret::<[f32; 2]>()?.squeeze(-1)?.to_vec()?, [[1.0, 2.0], [3.0, 4.0]]);"
    )]
    /// # Errors
    ///
    /// If either type has padding. Where the sizes differ, also unless the last axis is contiguous, and it, the other
    /// strides and the view's start all come to whole elements of `U`.
    #[doc(alias = "view", alias = "bitcast")]
    pub fn reinterpret<U: Storable>(self) -> Result<ArrayBase<U, O>> {
        let (old, new, to) = (size_of::<T>(), size_of::<U>(), U::DTYPE);
        // Rust may leave padding undefined, and it must not then be read as a number.
        if let Some((_, padded)) =
            [(T::FILLED < old, T::DTYPE), (U::FILLED < new, to)].into_iter().find(|own| own.0)
        {
            bail!(
                DType,
                "`reinterpret` cannot take {padded}, which has padding; fill that with a field"
            );
        }
        let layout = if old == new {
            Some(self.layout().clone())
        } else {
            resized(self.layout(), old, new).transpose()?
        };
        let Some(layout) = layout else {
            bail!(
                Shape,
                "`reinterpret`: shape {:?} and strides {:?} of {} do not give whole elements of {to} along the last axis; \
                 if that axis has the bytes, call `to_owned` first",
                self.shape(),
                self.strides(),
                T::DTYPE
            );
        };
        Ok(ArrayBase::from_raw(self.raw.recast(to, &[0])?.with_layout(layout)?))
    }
}

/// The layout of the same bytes, for elements of `new` bytes instead of `old`.
fn resized(layout: &Layout, old: usize, new: usize) -> Option<Result<Layout>> {
    let converted = |count: isize| {
        count
            .checked_mul(old as isize)
            .filter(|bytes| bytes % new as isize == 0)
            .map(|bytes| bytes / new as isize)
    };
    let (mut shape, mut strides) = (List::from(layout.shape()), List::from(layout.strides()));
    let (last, step) = (shape.pop()?, strides.pop()?);
    if step != 1 && last > 1 && !layout.is_empty() {
        return None;
    }
    for (stride, &extent) in strides.iter_mut().zip(&shape) {
        *stride = if extent > 1 && !layout.is_empty() { converted(*stride)? } else { 0 };
    }
    shape.push(converted(last as isize)? as usize);
    strides.push(1);
    Some(Layout::new(
        &shape,
        &strides,
        if layout.is_empty() { 0 } else { converted(layout.offset())? },
    ))
}
