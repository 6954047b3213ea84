//! Copies to the host. They wait for the work that is queued.

use xp_jit::{Result, Storable, bail};

use crate::ArrayBase;

/// Up to this many bytes, fetching the gaps too is cheaper than compiling a kernel to skip them.
const GATHER_ON_HOST: usize = 1 << 20;

impl<T: Storable, O> ArrayBase<T, O> {
    /// The elements in C order.
    #[track_caller]
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let is_large = self.layout().span().len().max(self.len()) > GATHER_ON_HOST / size_of::<T>();
        if is_large && !self.is_contiguous() {
            self.to_owned()?.raw.to_vec()
        } else {
            self.raw.to_vec()
        }
    }

    /// The only element.
    ///
    /// # Errors
    ///
    /// If there are more, or none.
    #[track_caller]
    pub fn item(&self) -> Result<T> {
        if self.len() != 1 {
            bail!(Shape, "`item` needs exactly one element, but the shape is {:?}", self.shape());
        }
        Ok(self.to_vec()?[0])
    }
}
