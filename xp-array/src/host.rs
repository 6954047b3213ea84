//! Copies to the host. They wait for the work that is queued.

use xp_jit::{Result, Storable, bail};

use crate::ArrayBase;

/// Up to this many bytes, fetching the gaps too is cheaper than compiling a kernel to skip them.
const GATHER_ON_HOST: usize = 1 << 20;

impl<T: Storable, O> ArrayBase<T, O> {
    /// The elements in C order.
    #[track_caller]
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let span = self.layout().span();
        if self.is_contiguous() {
            return self.raw.read_span();
        } else if span.len().max(self.len()) > GATHER_ON_HOST / size_of::<T>() {
            return self.to_owned()?.raw.read_span();
        }
        let memory: Vec<T> = self.raw.read_span()?;
        let element = |at| memory[(self.layout().offset_of(at) - span.start) as usize];
        Ok((0..self.len()).map(element).collect())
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
