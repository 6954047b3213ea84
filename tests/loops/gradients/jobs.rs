//! The benchmark's layers, against the gradients that `record.py` took from PyTorch.

#[path = "../../../benches/workloads/jobs/layers.rs"]
mod layers;

use layers::{bias_gelu, cross_entropy, gauss_sum, layer_norm, rms_norm, rotary, softmax, swiglu};
use xp::{Array, Element, NpzReader, Result, Storable, bf16};

use super::{between, draw, values};

fn recorded<T: Element>(name: &str) -> Array<T> {
    let bytes = std::io::Cursor::new(include_bytes!("pytorch.npz"));
    NpzReader::new(bytes).unwrap().by_name(name).unwrap()
}

/// Each element is within the tolerance, relative to itself or to a tenth of the largest.
#[track_caller]
fn assert_near<T: Element>(found: &Array<T>, expected: &Array<f64>, tolerance: f64, name: &str) {
    assert_eq!(found.shape(), expected.shape(), "{name}");
    let (found, expected) = (values(found), values(expected));
    let unit = expected.iter().fold(0.0, |most, one| one.abs().max(most)) / 10.0;
    for (at, (found, expected)) in found.into_iter().zip(expected).enumerate() {
        let is_near = (found - expected).abs() <= tolerance * expected.abs().max(unit);
        assert!(is_near, "{name}: element {at} is {found}, and not {expected}");
    }
}

/// Computes in `$wide`, on arrays of `$stored`. All recorded inputs are exact as `bf16`.
macro_rules! compare_with_pytorch {
    ($wide:ty, $stored:ty, $tolerance:expr) => {{
        let given = |name: &str| recorded::<f64>(name).cast::<$stored>().unwrap();
        let near = |found: Array<$stored>, name: &str| {
            assert_near(&found, &recorded(name), $tolerance, name)
        };
        let [x, other, w, b, dy] = ["x", "other", "w", "b", "dy"].map(given);

        let (dx, dw) = rms_norm::<$wide>::widened_grad(&x, &w, &dy).unwrap();
        near(dx, "rms_norm.x");
        near(dw, "rms_norm.w");
        let (dx, dw, db) = layer_norm::<$wide>::widened_grad(&x, &w, &b, &dy).unwrap();
        near(dx, "layer_norm.x");
        near(dw, "layer_norm.w");
        near(db, "layer_norm.b");
        near(softmax::<$wide>::widened_grad(&x, &dy).unwrap(), "softmax.x");
        let (targets, dloss) = (recorded::<i64>("targets"), given("dloss"));
        near(
            cross_entropy::<$wide>::widened_grad(&x, &targets, &dloss).unwrap(),
            "cross_entropy.x",
        );
        let (da, db) = swiglu::<$wide>::widened_grad(&x, &other, &dy).unwrap();
        near(da, "swiglu.x");
        near(db, "swiglu.other");
        let (dx, db) = bias_gelu::<$wide>::widened_grad(&x, &b, &dy).unwrap();
        near(dx, "bias_gelu.x");
        near(db, "bias_gelu.b");
        let (da, db) =
            rotary::<$wide>::widened_grad(&x, &other, given("cos"), given("sin"), (&dy, &x))
                .unwrap();
        near(da, "rotary.x");
        near(db, "rotary.other");
        let [points, sources, weights] = ["points", "sources", "weights"].map(given);
        let (dx, dy, db) = gauss_sum::<$wide>::widened_grad(
            &points,
            &sources,
            &weights,
            dloss.reshape([5, 1]).unwrap(),
        )
        .unwrap();
        near(dx, "gauss_sum.points");
        near(dy, "gauss_sum.sources");
        near(db, "gauss_sum.weights");
    }};
}

#[test]
fn gradients_agree_with_pytorch_in_f64() {
    compare_with_pytorch!(f64, f64, 1e-12);
}

#[test]
fn gradients_agree_with_pytorch_in_bf16() {
    compare_with_pytorch!(f32, bf16, 0.004);
}

/// Checks a gradient along one random direction, which takes two calls however large the array is.
#[track_caller]
fn assert_slope(
    x: &Array<f64>,
    gradient: &Array<f32>,
    dy: &Array<f64>,
    function: impl Fn(&Array<f64>) -> Result<Array<f64>>,
) {
    let direction = draw(77, x.shape());
    let at = |step: f64| -> Result<f64> { function(&(x + &direction * step))?.vdot(dy)?.item() };
    let expected = (at(1e-5).unwrap() - at(-1e-5).unwrap()) / 2e-5;
    let products: Vec<_> =
        values(gradient).iter().zip(values(&direction)).map(|(a, b)| a * b).collect();
    let (found, size) =
        (products.iter().sum::<f64>(), products.iter().map(|one| one * one).sum::<f64>().sqrt());
    assert!((found - expected).abs() < 1e-4 * size, "the slope is {found}, and not {expected}");
}

fn narrow(array: &Array<f64>) -> Array<f32> {
    array.cast().unwrap()
}

#[test]
fn a_large_norm_sums_its_columns_on_the_way() {
    let (x, w, b, dy) =
        (draw(1, [4099, 1024]), draw(2, 1024), draw(3, 1024), draw(4, [4099, 1024]));
    let [narrow_x, narrow_w, narrow_b, narrow_dy] = [&x, &w, &b, &dy].map(narrow);
    let (dx, dw, db) = layer_norm::grad(&narrow_x, &narrow_w, &narrow_b, &narrow_dy).unwrap();
    assert_slope(&x, &dx, &dy, |x| layer_norm(x, &w, &b));
    assert_slope(&w, &dw, &dy, |w| layer_norm(&x, w, &b));
    assert_slope(&b, &db, &dy, |b| layer_norm(&x, &w, b));
}

#[test]
fn a_large_gaussian_sum_stores_no_pairs() {
    let (x, y, b, dy) = (
        draw(1, [700, 1, 3]),
        draw(2, [1, 900, 3]),
        between(3, [1, 900, 1], 0.5, 1.5),
        draw(4, [700, 1]),
    );
    let [narrow_x, narrow_y, narrow_b, narrow_dy] = [&x, &y, &b, &dy].map(narrow);
    let plan = gauss_sum::grad_plan(&narrow_x, &narrow_y, &narrow_b, &narrow_dy).unwrap();
    assert_eq!(plan.temporary_bytes(), 0);
    let (dx, dsources, db) = gauss_sum::grad(&narrow_x, &narrow_y, &narrow_b, &narrow_dy).unwrap();
    assert_slope(&x, &dx, &dy, |x| gauss_sum(x, &y, &b));
    assert_slope(&y, &dsources, &dy, |y| gauss_sum(&x, y, &b));
    assert_slope(&b, &db, &dy, |b| gauss_sum(&x, &y, b));
}

#[test]
fn layers_read_their_inputs_once_on_a_gpu() {
    let spec = |dtype, shape: &[usize]| xp::ArgSpec::array(dtype, shape).unwrap();
    let [x, w, logits] =
        [&[16384, 4096][..], &[4096], &[2048, 128_256]].map(|shape| spec(bf16::DTYPE, shape));
    let (targets, dloss) = (spec(i64::DTYPE, &[2048, 1]), spec(f32::DTYPE, &[2048]));
    // A norm's second kernel only adds up the partial sums of its columns.
    let plans = [
        (rms_norm::<f32>::widened_grad_plan::<bf16, bf16>(&x, &w, &x), 2),
        (layer_norm::<f32>::widened_grad_plan::<bf16, bf16, bf16>(&x, &w, &w, &x), 2),
        (softmax::<f32>::widened_grad_plan::<bf16>(&x, &x), 1),
        (cross_entropy::<f32>::widened_grad_plan::<bf16>(&logits, &targets, &dloss), 1),
        (bias_gelu::<f32>::widened_grad_plan::<bf16, bf16>(&x, &w, &x), 1),
    ];
    for (plan, kernels) in plans {
        let plan = plan.unwrap().on("sm_90").unwrap();
        assert_eq!(plan.kernel_count(), kernels, "{plan:?}");
        assert!(plan.temporary_bytes() <= (kernels - 1) * 16384 * 4096 / 4, "{plan:?}");
    }
}
