//! Copies to the host. They wait for the work that is queued.

use xp_jit::{Result, Storable, bail};

use crate::{ArrayBase, Slice};

/// Up to this many bytes, fetching the gaps too is cheaper than compiling a kernel to skip them.
const GATHER_ON_HOST: usize = 1 << 20;

impl<T: Storable, O> ArrayBase<T, O> {
    /// The elements in C order.
    #[doc = example!("assert_eq!(array![[1, 2], [3, 4]]?.t().to_vec()?, [1, 3, 2, 4]);")]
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
    #[doc = example!("assert_eq!(array![[7]]?.item()?, 7);")]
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

    /// The element at an index along each axis. Negative indices count from the end. Each call waits, so read many elements
    /// with [`to_vec`](Self::to_vec) instead.
    #[doc = example!("assert_eq!(array![[1, 2], [3, 4]]?.get([-1, 0])?, 3);")]
    /// # Errors
    ///
    /// Unless there is an index for each axis, and each is in range.
    #[track_caller]
    pub fn get<I: Into<Slice>, const N: usize>(&self, index: [I; N]) -> Result<T> {
        self.view().element("get", &index.map(I::into))?.item()
    }
}
