//! The ways to name axes, and the forms of a fused function for 16-bit arrays and for dtypes that are known only at run
//! time.

use xp::{
    ArgSpec, Array, Axis, DType, DynArray, Element, ErrorKind, Float, KeepDims, array, bf16,
    coordinate, f16, fuse, reduce,
};

use crate::common::assert_shows;
use crate::fuse::host::{self, assert_near, assert_within, on_device, values, without};

#[test]
fn arrays_and_fused_functions_take_the_same_axes() {
    #[fuse]
    fn means(x: f32) -> (f32, f32, f32, f32, usize) {
        const BOTH: [i32; 2] = [0, -1];
        (
            reduce::mean(x, -1),
            reduce::mean(x, ..),
            reduce::mean(x, BOTH),
            reduce::mean(x, [1]),
            coordinate(x, 1),
        )
    }
    let (_, x) = values(&[2, 3, 4], 1);
    let found = means(&x).unwrap();
    for (found, axis) in
        [(found.0, Axis(-1)), (found.1, Axis(..)), (found.2, Axis([0, -1])), (found.3, Axis(1))]
    {
        let expected = x.mean(axis).unwrap();
        assert_eq!(found.shape(), expected.shape());
        assert!((found - expected).abs().unwrap().max(..).unwrap().item().unwrap() < 1e-6);
    }
    assert_eq!(found.4.to_vec().unwrap()[4], 1);
    assert_eq!(x.sum(KeepDims(Axis(-1))).unwrap().shape(), [2, 3, 1]);
    assert_eq!(x.view().permute(Axis([2, 0, 1])).unwrap().shape(), [4, 2, 3]);
}

#[test]
fn a_mean_that_keeps_its_axis_goes_straight_into_the_next_call() {
    #[fuse]
    fn saved(x: f32, axis: Axis) -> (f32, f32, usize, f32) {
        let mean = reduce::mean(x, KeepDims(-1));
        (mean, reduce::max(x, KeepDims(axis)), reduce::count(x, KeepDims(..)), reduce::sum(mean, 0))
    }
    #[fuse]
    fn centred(x: f32, mean: f32) -> f32 {
        x - mean
    }
    let (x, on_x) = values(&[5, 5], 1);
    let ((mean, most, count, total), expected) =
        (saved(&on_x, Axis(0)).unwrap(), host::mean(&x, &[1]));
    assert_near(&centred(&on_x, &mean).unwrap(), &(&x - &expected));
    assert_near(&most, &host::max(&x, &[0]));
    assert_eq!((count.shape(), count.to_vec().unwrap()), (&[1, 1][..], vec![25]));
    assert_near(&total, &without(host::sum(&expected, &[0]), &[0]));
}

#[fuse]
fn softmax(x: f32) -> (f32, usize) {
    let e = (x - reduce::max(x, -1)).exp();
    (e / reduce::sum(e, -1), reduce::argmax(x, -1))
}

#[test]
fn a_widened_softmax_over_a_whole_vocabulary_is_right() {
    let on_x = on_device::<f16>(&(values(&[2, 128_256], 1).0 / 8.0));
    let x = ndarray::ArrayD::from_shape_vec(on_x.shape(), on_x.to_vec().unwrap())
        .unwrap()
        .mapv(f16::to_f64);
    let expected = host::softmax(&x, &[1]);
    let (wide, _): (Array<f32>, _) = softmax::widened(&on_x).unwrap();
    assert_within(&wide, &expected, 1e-5, 0.0);
    // Each result is rounded once, and so is the nearest `bf16` unless the sum's last digit decides.
    let (narrow, _) = softmax::widened::<bf16>(&on_x).unwrap();
    for (narrow, wide) in narrow.to_vec().unwrap().into_iter().zip(wide.to_vec().unwrap()) {
        assert!(
            [1.0 - 1e-6, 1.0 + 1e-6].map(|factor| bf16::from_f32(wide * factor)).contains(&narrow)
        );
    }
    let (mut halves, mut places) =
        (Array::<f16>::zeros(on_x.shape()).unwrap(), Array::zeros(2).unwrap());
    softmax::widened_into(&on_x, (&mut halves, &mut places)).unwrap();
    assert_within(&halves, &expected, 1e-2, 0.0);
    let plan = softmax::widened_plan::<f16>(&ArgSpec::array(DType::F16, [8, 64]).unwrap()).unwrap();
    assert_eq!(plan.on("sm_90").unwrap().kernel_count(), 1);
}

#[test]
fn a_widened_call_mixes_dtypes_and_updates_in_place() {
    #[fuse]
    fn descend(p: &mut f32, g: f32, rate: f32) {
        *p = (*p + 4096.0 - rate * g) - 4096.0;
    }
    let mut p = array![bf16::ONE, bf16::from_f32(2.0)].unwrap();
    descend::widened(&mut p, array![f16::ONE, f16::NEG_ONE].unwrap(), 0.25).unwrap();
    descend::widened(p.view_mut(), 1.0, array![0.5f32].unwrap()).unwrap();
    assert_eq!(p.to_vec().unwrap(), [0.25, 1.75].map(bf16::from_f32));
}

#[test]
fn a_generic_function_takes_arrays_of_any_dtype_that_it_admits() {
    #[fuse]
    fn scaled<T: Float>(x: T, by: T, axis: Axis) -> (T, usize) {
        (x * by, reduce::argmax(x, axis))
    }
    for x in [
        array![1f32, 3.0].unwrap().into_dyn(),
        array![f16::ONE, f16::from_f32(3.0)].unwrap().into_dyn(),
    ] {
        let (product, place): (DynArray, Array<u64>) = scaled::dynamic(&x, 2, Axis(0)).unwrap();
        assert_eq!(
            (product.dtype(), product.to_string(), place.item().unwrap()),
            (x.dtype(), "[2. 6.]".into(), 1)
        );
    }
    let (integers, doubles) = (array![1i32].unwrap().into_dyn(), array![1f64].unwrap().into_dyn());
    for (refusal, text) in [
        (
            scaled::dynamic(&integers, 2, Axis(0)),
            "kernel `scaled`: the bounds of its types do not admit int32",
        ),
        (
            scaled::dynamic(&doubles, &integers, Axis(0)),
            "kernel `scaled`: `by` is float64, but was given an array of int32",
        ),
    ] {
        let refusal = refusal.unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::DType);
        assert_shows(&refusal.to_string(), text);
    }
}

#[test]
fn a_dynamic_call_has_two_types_whole_arrays_and_updates() {
    #[fuse]
    fn add_picked<T: Float, I: Element>(total: &mut T, at: I, table: &[T]) -> I::Sum {
        *total += table[at.cast::<u64>() as usize];
        at.cast()
    }
    let (mut total, table) =
        (array![1f64, 2.0].unwrap().into_dyn(), array![10f64, 20.0].unwrap().into_dyn());
    let at = add_picked::dynamic(&mut total, array![1u8, 0].unwrap().into_dyn(), &table).unwrap();
    assert_eq!((total.to_string(), at.dtype()), ("[21. 12.]".into(), DType::U64));
    let refusal = add_picked::dynamic(&total, 0u8, &table).unwrap_err();
    assert_shows(
        &refusal.to_string(),
        "`total` is written, so it takes `&mut array` or a mutable view",
    );
}
