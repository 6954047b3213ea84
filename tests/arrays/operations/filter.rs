//! Filters that span many tiles, against a plain loop, and those that are refused.

use xp::filter::{Boundary, Gaussian, Window};
use xp::{Array, Element, Graph, Result, array};

use crate::operations::refused;

const BOUNDARIES: [Boundary; 5] = [
    Boundary::Reflect,
    Boundary::Mirror,
    Boundary::Nearest,
    Boundary::Wrap,
    Boundary::Constant(3.0),
];

/// Folds `at` back over the ends, one at a time.
fn sample(line: &[f64], mut at: isize, boundary: Boundary) -> f64 {
    let last = line.len() as isize - 1;
    while at < 0 || at > last {
        let (end, outwards) = if at < 0 { (0, -1) } else { (last, 1) };
        at = match boundary {
            Boundary::Constant(value) => return value,
            Boundary::Reflect => 2 * end + outwards - at,
            Boundary::Mirror if last > 0 => 2 * end - at,
            Boundary::Wrap => at - outwards * (last + 1),
            _ => end,
        };
    }
    line[at as usize]
}

/// With small whole numbers, so that the sums are exact.
fn check<T: Element>(
    shape: [usize; 3],
    taps: usize,
    origin: isize,
    boundary: Boundary,
) -> Result<()> {
    let whole =
        |count: usize| (0..count).map(|at| (at * at / 7 % 11) as f64 - 5.0).collect::<Vec<_>>();
    let ([_, length, inner], values, weights) = (shape, whole(shape.iter().product()), whole(taps));
    let x =
        Array::from_slice(shape, &values.iter().map(|&value| T::of(value)).collect::<Vec<_>>())?;
    let on_device = Array::from_vec(weights.iter().map(|&weight| weight as f32).collect())?;
    let found =
        x.correlate1d(&on_device, Window::along(1).boundary(boundary).origin(origin))?.to_vec()?;
    for first in (0..values.len()).filter(|at| at / inner % length == 0) {
        let line: Vec<_> = (0..length).map(|at| values[first + at * inner]).collect();
        for at in 0..length {
            let start = at as isize - taps as isize / 2 - origin;
            let sum = (start..)
                .zip(&weights)
                .map(|(at, weight)| weight * sample(&line, at, boundary))
                .sum();
            assert_eq!(
                found[first + at * inner],
                T::of(sum),
                "{shape:?}, {taps} taps, {boundary:?}: {first}, {at}"
            );
        }
    }
    Ok(())
}

#[test]
fn tiles_and_rounds_meet_without_a_seam() -> Result<()> {
    let cases = [
        ([1, 9000, 1], 41, 0),
        ([35, 129, 1], 16, 7),
        ([2, 300, 3], 65, -32),
        ([2, 260, 8], 17, 3),
        ([1, 128, 70], 64, 0),
        ([3, 24, 33], 150, -10),
        ([5, 25, 1], 131, 65),
        ([7, 23, 9], 50, 1),
        ([1, 200, 2], 1, 0),
    ];
    for (at, (shape, taps, origin)) in cases.into_iter().enumerate() {
        check::<f64>(shape, taps, origin, BOUNDARIES[at % 5])?;
        BOUNDARIES
            .into_iter()
            .try_for_each(|boundary| check::<f32>(shape, taps, origin, boundary))?;
    }
    Ok(())
}

#[test]
fn a_flat_image_of_integers_stays_flat() -> Result<()> {
    let white = Array::from_slice([9, 9], &[255u8; 81])?;
    for sigma in [0.5, 1.0, 1.7, 3.0, 5.0] {
        assert_eq!(white.gaussian_filter(sigma)?.to_vec()?, [255; 81]);
    }
    // With weights that are no derivative's, what does not fit saturates.
    assert_eq!(
        array![0u8, 200, 0]?.correlate1d(&array![-1.0f64, 0.0, 2.0]?, 0)?.to_vec()?,
        [255, 0, 0]
    );
    Ok(())
}

#[test]
fn a_flat_image_has_no_slope() -> Result<()> {
    for order in [[1, 0], [0, 1], [1, 1], [3, 2]] {
        let slope = Gaussian::sigma(1.0).order(order).boundary(Boundary::Constant(5.0));
        assert!(
            Array::full([12, 12], 5f32)?.gaussian_filter(slope)?.abs()?.max(..)?.item()? < 1e-5
        );
    }
    Ok(())
}

#[test]
fn a_constant_border_is_as_if_the_array_were_padded() -> Result<()> {
    let x = crate::operations::counting(&[4, 5, 6]).cast::<f64>()?.sin()?;
    for order in [[0, 0, 0], [1, 0, 0], [0, 1, 0], [2, 0, 1], [2, 4, 0]] {
        let filter = Gaussian::sigma(0.95).order(order);
        let padded = x.pad_constant([(4, 4)], 5.0)?.gaussian_filter(filter.clone())?;
        let found = x.gaussian_filter(filter.boundary(Boundary::Constant(5.0)))?;
        let error = (found - padded.slice(xp::s![4..-4, 4..-4, 4..-4])?).abs()?.max(..)?.item()?;
        assert!(error < 1e-12, "{order:?}: {error}");
    }
    Ok(())
}

#[test]
fn a_derivative_is_neither_dropped_nor_saturated() -> Result<()> {
    let (x, pixels) = (Array::<f32>::zeros([2, 3])?, array![0u8, 200, 0]?);
    refused! { Argument:
        x.gaussian_filter(Gaussian::sigma([1.0, 0.0]).order(1)) => "`gaussian_filter`: the derivative along axis 1 needs a sigma of at least 0.4, not 0; for plain differences, use `correlate1d`",
        x.gaussian_filter(Gaussian::sigma(0.5).order(2)) => "`gaussian_filter`: the derivative along axis 0 needs a sigma of at least 0.63, not 0.5; for plain differences, use `correlate1d`",
        x.gaussian_filter(Gaussian::sigma(0.2).order(1)) => "`gaussian_filter`: the derivative along axis 0 needs a sigma of at least 0.4, not 0.2; for plain differences, use `correlate1d`",
        x.gaussian_filter(Gaussian::sigma(1.0).order(1).truncate(0.1)) => "`gaussian_filter`: the derivative of order 1 along axis 0 needs 2 weights, and sigma and truncate give 1",
        pixels.gaussian_filter(Gaussian::sigma(1.0).boundary(Boundary::Constant(-1.0))) => "`gaussian_filter`: uint8 cannot hold the boundary's constant -1; `cast` the array to floats",
    }
    refused! { DType:
        pixels.gaussian_filter(Gaussian::sigma(1.0).order(1)) => "`gaussian_filter`: uint8 cannot hold a derivative, which has signs and fractions; `cast` the array to floats",
    }
    let difference = array![-1.0f64, 0.0, 1.0]?;
    let error = pixels.correlate1d(&difference, 0).and_then(|slope| slope.to_vec()).unwrap_err();
    let message = "kernel `correlate1d`: the array's integers cannot hold the derivative -200; `cast` it to floats";
    assert!(error.to_string().starts_with(message), "{error}");
    assert_eq!(pixels.cast::<i16>()?.correlate1d(&difference, 0)?.to_vec()?, [200, 0, -200]);
    Ok(())
}

#[test]
fn a_filter_copies_nothing_and_can_be_captured() -> Result<()> {
    let mut x = Array::<f32>::zeros([30, 30])?;
    let (graph, smooth) = Graph::capture(|| x.gaussian_filter([1.0, 2.0]))?;
    x.copy_from(&Array::from_slice(
        [30, 30],
        &(0..900).map(|at| (at % 7) as f32).collect::<Vec<_>>(),
    )?)?;
    graph.replay()?;
    let direct = xp::assert_no_transfers(|| x.gaussian_filter([1.0, 2.0]))?;
    assert_eq!(smooth.to_vec()?, direct.to_vec()?);
    Ok(())
}

#[test]
fn mistakes_are_named() -> Result<()> {
    let (x, weights) = (Array::<f32>::zeros([2, 3])?, Array::<f32>::zeros(4)?);
    refused! { Shape:
        x.correlate1d(&weights, 2) => "`correlate1d`: axis 2 is out of range for shape [2, 3]",
        x.correlate1d(&x, 0) => "`correlate1d` needs a vector of at least one weight, not shape [2, 3]",
        x.correlate1d(&Array::<f32>::zeros(0)?, 0) => "`correlate1d` needs a vector of at least one weight, not shape [0]",
        x.gaussian_filter([1.0]) => "`gaussian_filter` needs one sigma, or one for each axis of shape [2, 3], and has a list of 1",
    }
    refused! { Argument:
        x.correlate1d(&weights, Window::along(0).origin(2)) => "`correlate1d`: with weights of shape [4] the origin is from -2 to 1, not 2",
        x.correlate1d(&weights, Window::along(0).origin(-3)) => "`correlate1d`: with weights of shape [4] the origin is from -2 to 1, not -3",
        x.gaussian_filter(-1.0) => "`gaussian_filter`: sigma is -1, and must be finite and not negative",
        x.gaussian_filter(Gaussian::sigma(1.0).truncate(f64::NAN)) => "`gaussian_filter`: truncate is NaN, and must be finite and not negative",
        x.gaussian_filter(Gaussian::sigma(1.0).order(101)) => "`gaussian_filter`: the order is 101, and the limit is 100",
        x.gaussian_filter(1e7) => "`gaussian_filter`: sigma 10000000 reaches 40000000 elements to either side, and the limit is 16777216",
    }
    refused! { DType:
        array![true]?.gaussian_filter(1.0) => "`gaussian_filter` does not take bools; `cast` them to floats",
    }
    Ok(())
}

#[test]
fn long_weights_and_wide_images_agree_with_transforms() -> xp::Result<()> {
    use xp::filter::Overlap;
    let mut rng = xp::Rng::new(2);
    for (shape, taps) in
        [(&[3001][..], &[100][..]), (&[19, 300], &[3, 32]), (&[40, 9, 3], &[4, 4, 1])]
    {
        let (x, weights) = (rng.normal(0.0f64, 1.0, shape)?, rng.normal(0.0, 1.0, taps)?);
        let (direct, by_transforms) =
            (x.convolve(&weights, Overlap::Full)?, x.fftconvolve(&weights, Overlap::Full)?);
        assert!(xp::ops::allclose(direct, by_transforms, Default::default())?, "{shape:?}");
    }
    Ok(())
}

#[test]
fn a_nan_reaches_only_the_boxes_that_have_it() -> xp::Result<()> {
    let mut x = Array::<f32>::arange(300)?;
    x.set([150], f32::NAN)?;
    for size in [3, 83] {
        let convolved =
            x.convolve(Array::ones(size)?, xp::filter::Overlap::Same(Boundary::Nearest))?;
        for y in [convolved, x.median_filter(size, Boundary::Nearest)?] {
            assert_eq!(
                y.is_nan()?.nonzero()?[0].to_vec()?,
                Vec::from_iter((150 - size / 2..=150 + size / 2).map(|at| at as i64))
            );
        }
    }
    Ok(())
}

#[test]
fn a_large_box_is_sorted_in_parts() -> xp::Result<()> {
    let ramp = xp::Device::cpu().scope(|| Array::<u16>::arange(50_000))?;
    assert!(ramp.median_filter(341, Boundary::Nearest)?.to_vec()? == ramp.to_vec()?);
    Ok(())
}

#[test]
fn mistakes_in_convolutions_and_resampling_name_their_cause() -> xp::Result<()> {
    use xp::filter::{Interpolation::Linear, Overlap};
    let (x, line) = (Array::<f32>::ones([2, 3])?, Array::<f32>::ones(4)?);
    super::refused! { Shape:
        x.convolve(&line, Overlap::Full) => "`convolve` needs an array with axes, and some weights with as many; not shapes [2, 3] and [4]",
        x.correlate(x.t(), Overlap::Valid) => "`correlate`: weights of shape [3, 2] never lie within shape [2, 3]",
        x.median_filter([3], Boundary::Wrap) => "`median_filter` needs one size, or one for each axis of shape [2, 3], and has a list of 1",
        x.map_coordinates(&line, Linear, Boundary::Wrap) => "`map_coordinates`: points in shape [2, 3] need the first extent 2, not shape [4]",
    }
    super::refused! { Argument:
        x.uniform_filter(0, Boundary::Wrap) => "`uniform_filter`: a box cannot have the sizes [0, 0]",
        x.zoom([1.0, -1.0], Linear) => "`zoom` cannot have the factors [1.0, -1.0]",
        x.stft(&line, 1) => "`stft` cannot move a window of 4 by 1 at a time through 3 samples",
    }
    assert!(x.median_filter(usize::MAX, Boundary::Wrap).is_err() && x.zoom(1e300, Linear).is_err());
    Ok(())
}
