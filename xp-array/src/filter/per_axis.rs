//! Settings that are given once for all axes, or for each.

use xp_jit::{Result, bail};

use super::Boundary;
use crate::axes::List;

/// One `T` for all axes, or an array, slice or `Vec` with one for each.
#[diagnostic::on_unimplemented(message = "`{Self}` is neither one `{T}` nor a list of them")]
pub trait PerAxis<T> {
    #[doc(hidden)]
    fn setting(self) -> Setting<T>;
}

/// It cannot be named outside, which seals [`PerAxis`].
#[derive(Clone, Debug)]
pub enum Setting<T> {
    All(T),
    Each(Vec<T>),
}

macro_rules! per_axis {
    ($($ty:ty),*) => {$(
        impl PerAxis<$ty> for $ty {
            fn setting(self) -> Setting<$ty> {
                Setting::All(self)
            }
        }
    )*};
    (lists $($list:ty $(, const $len:ident)?;)*) => {$(
        impl<T: Copy $(, const $len: usize)?> PerAxis<T> for $list {
            fn setting(self) -> Setting<T> {
                Setting::Each(self.to_vec())
            }
        }
    )*};
}

per_axis! { lists [T; N], const N; &[T]; Vec<T>; }
per_axis!(f64, u32, usize, Boundary);

impl<T: Copy> Setting<T> {
    /// The value for each axis of `shape`. `what` names one value in the message.
    pub(super) fn over(&self, operation: &str, what: &str, shape: &[usize]) -> Result<List<T>> {
        match self {
            Self::All(value) => Ok(List::from_elem(*value, shape.len())),
            Self::Each(values) if values.len() == shape.len() => Ok(values[..].into()),
            Self::Each(values) => bail!(
                Shape,
                "`{operation}` needs one {what}, or one for each axis of shape {shape:?}, and has a list of {}",
                values.len()
            ),
        }
    }
}
