//! The products of vectors.

use std::ops::Sub;

use xp_jit::{Arg, Element, Result, Storable, bail};

use crate::axes::position;
use crate::builtin::{Map, PLAIN, accumulator, map};
use crate::dot::VDOT;
use crate::{Array, ArrayBase, ArrayLike, ArrayView, Dyn, Promote, broadcast_shapes, ops, s};

/// Both operands with `axis` as their last, and its extent.
fn along<'a>(
    operation: &str,
    operands: [ArrayView<'a, Dyn>; 2],
    axis: isize,
) -> Result<([ArrayView<'a, Dyn>; 2], usize)> {
    let [own, its] = operands.each_ref().map(ArrayView::shape);
    let (left, right) = (position(operation, axis, own)?, position(operation, axis, its)?);
    if own[left] != its[right] {
        bail!(Shape, "`{operation}`: shapes {own:?} and {its:?} differ along axis {axis}");
    }
    let (extent, [a, b]) = (own[left], operands);
    Ok(([a.move_axes(left, -1)?, b.move_axes(right, -1)?], extent))
}

impl<T: Element, O> ArrayBase<T, O> {
    /// The sums of the products along one axis of both arrays, with the elements of `self` conjugated. The other axes are broadcast.
    #[doc = example!("assert_eq!(array![[1i32, 2], [3, 4]]?.vecdot(array![1i32, 10]?, -1)?.to_vec()?, [21, 43]);")]
    /// # Errors
    ///
    /// If an array has no such axis, the two differ along it, or their other axes do not broadcast.
    pub fn vecdot<B: ArrayLike>(&self, other: B, axis: isize) -> Result<Array<T::Common>>
    where
        T: Promote<B::Element>,
    {
        let ([x, y], _) =
            along("vecdot", [self.view().into_dyn(), other.given().view(self.device())?], axis)?;
        VDOT.axis(-1).call([(&x).into(), (&y).into(), accumulator(T::Common::DTYPE)])
    }

    /// The matrix of each element of `self` times each element of `other`. Both are flattened.
    #[doc = example!("assert_eq!(array![1i32, 2]?.outer(array![3i32, 5]?)?.to_vec()?, [3, 5, 6, 10]);")]
    pub fn outer<B: ArrayLike>(&self, other: B) -> Result<Array<T::Common>>
    where
        T: Promote<B::Element>,
    {
        ops::mul(self.flatten()?.insert_axis(1)?, self.beside(&other)?.flatten()?)
    }

    /// The cross products of the vectors along one axis of both arrays, which has the extent 3. The other axes are broadcast.
    #[doc = example!("assert_eq!(array![1, 0, 0]?.cross(array![0, 2, 0]?, -1)?.to_vec()?, [0, 0, 2]);")]
    /// # Errors
    ///
    /// If an array has no such axis or another extent along it, or the other axes do not broadcast.
    pub fn cross(&self, other: impl ArrayLike<Element = T>, axis: isize) -> Result<Array<T>>
    where
        T: Sub,
    {
        // With a fused multiply-add, a vector times itself would not be 0.
        static CROSS: Map = Map::new(|| {
            let code = "typedef op::Ring<T> R;
                x = T(R(ay) * R(bz) - R(az) * R(by)), y = T(R(az) * R(bx) - R(ax) * R(bz)), z = T(R(ax) * R(by) - R(ay) * R(bx))";
            map("cross", ["T ax, T ay, T az, T bx, T by, T bz", "T x, T y, T z"], code, PLAIN)
                .options(["--fmad=false"])
        });
        let ([a, b], extent) =
            along("cross", [self.view().into_dyn(), other.given().view(self.device())?], axis)?;
        if extent != 3 {
            bail!(
                Shape,
                "`cross` needs the extent 3 along axis {axis}, not shape {:?}",
                self.shape()
            );
        }
        let mut product =
            Array::unfilled(self.device(), T::DTYPE, &broadcast_shapes([a.shape(), b.shape()])?)?;
        let parts = [a.unstack(-1)?, b.unstack(-1)?].concat();
        let [x, y, z] = product.multi_slice_mut([s![..., 0], s![..., 1], s![..., 2]])?;
        CROSS.call_into(&parts.iter().map(Arg::from).collect::<Vec<_>>()[..], (x, y, z))?;
        product.move_axes(-1, axis)?.in_c_order()
    }
}
