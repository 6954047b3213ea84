use ndarray::{Array3, ArrayView, Dimension, Ix0, Ix2, Ix3, IxDyn, arr0, s};
use xp::{Array, ErrorKind};

use crate::exchange::{refused, sample};

fn there_and_back<D: Dimension>(view: ArrayView<'_, i32, D>) {
    let array = Array::from_ndarray(&view).unwrap();
    assert_eq!((array.shape(), array.is_contiguous()), (view.shape(), true));
    assert!(array.to_vec().unwrap().iter().eq(&view));
    assert_eq!(array.to_ndarray::<D>().unwrap(), view);
    assert_eq!(array.t().to_ndarray::<IxDyn>().unwrap(), view.t().into_dyn());
}

#[test]
fn any_layout_goes_there_and_back() {
    let whole = Array3::from_shape_fn((2, 3, 4), |(i, j, k)| (100 * i + 10 * j + k) as i32);
    there_and_back(whole.view());
    there_and_back(whole.t());
    there_and_back(whole.view().into_dyn());
    there_and_back(whole.slice(s![..;-1, 1, 1..;2]));
    there_and_back(whole.slice(s![1, .., ..]));
    there_and_back(whole.slice(s![.., ..0, ..]));
    there_and_back(whole.slice(s![0, 0, ..]).broadcast((5, 4)).unwrap());
    there_and_back::<Ix0>(arr0(7).view());
}

#[test]
fn the_rank_is_checked() {
    let x = sample::<f64>();
    assert_eq!(x.to_ndarray::<Ix3>().unwrap()[[1, 2, 3]], 115.0);
    let message = "an ndarray of rank 2 cannot have the shape [2, 3, 4]";
    refused(x.to_ndarray::<Ix2>(), ErrorKind::Shape, message);
}
