//! Copies to and from ndarray's arrays.

use ndarray::{ArrayD, ArrayRef, Dimension};
use xp_jit::{Result, Storable, bail, error};

use crate::{Array, ArrayBase};

impl<T: Storable> Array<T> {
    /// A copy in C order, on the [current](xp_jit::Device::current) device, of one of ndarray's
    /// arrays or views in any layout. It needs the feature `ndarray`.
    #[doc = example!("assert_eq!(Array::from_ndarray(&ndarray::array![[1, 2], [3, 4]].t())?.to_vec()?, [1, 3, 2, 4]);")]
    #[track_caller]
    pub fn from_ndarray<D: Dimension>(array: &ArrayRef<T, D>) -> Result<Self> {
        let array = array.as_standard_layout();
        Self::from_slice(array.shape(), array.as_slice().expect("it is in C order"))
    }
}

impl<T: Storable, O> ArrayBase<T, O> {
    /// Waits for queued work, and copies the elements to the host in C order. `D` is a fixed rank,
    /// or `IxDyn` for any. It needs the feature `ndarray`.
    #[doc = example!("assert_eq!(array![[1, 2], [3, 4]]?.to_ndarray::<ndarray::Ix2>()?, ndarray::array![[1, 2], [3, 4]]);")]
    /// # Errors
    ///
    /// If the rank is not that of `D`.
    #[track_caller]
    pub fn to_ndarray<D: Dimension>(&self) -> Result<ndarray::Array<T, D>> {
        let shape = self.shape();
        if let Some(rank) = D::NDIM.filter(|&rank| rank != self.ndim()) {
            bail!(Shape, "an ndarray of rank {rank} cannot have the shape {shape:?}");
        }
        ArrayD::from_shape_vec(shape, self.to_vec()?).and_then(ArrayD::into_dimensionality).map_err(
            |why| error!(Shape, "ndarray refuses the shape {shape:?}: {why}").caused_by(why),
        )
    }
}
