//! Results that fit their type, although the plain way to them does not.

use xp::{Array, Axis, Complex32, Complex64, Element, Float, Result, array, bf16, f16, reduce};

#[track_caller]
fn assert_near<T: Element>(found: &Array<T>, expected: f64) {
    let tolerance = if size_of::<T>() == 2 { 2e-2 } else { 1e-4 };
    for found in found.to_vec().unwrap().into_iter().map(T::cast::<Complex64>) {
        let error = (found - expected).norm();
        assert!(error <= tolerance * expected.abs(), "{found:e} is not {expected:e}");
    }
}

fn repeated<T: Element>(values: &[f64], times: usize) -> Result<Array<T>> {
    Array::from_vec(values.repeat(times).into_iter().map(T::of).collect())
}

#[xp::fuse]
fn product<T: Element + std::ops::Mul<Output = T>>(x: T) -> T {
    reduce::prod(x, Axis(..))
}

#[xp::fuse]
fn centred<T: Float>(x: T) -> (T, T) {
    let mean = reduce::mean(x, Axis(-1));
    (mean, x - mean)
}

#[test]
fn products_stay_in_range() -> Result<()> {
    fn check<T: Element<Sum = T> + std::ops::Mul<Output = T>>(exponent: i32) -> Result<()> {
        let (large, small) = (2f64.powi(exponent), 2f64.powi(-exponent));
        let mut apart = [[large; 700], [small; 700]].concat();
        apart.push(-3.0);
        for (x, expected) in [
            (repeated::<T>(&[small, large], 512)?, 1.0),
            (repeated(&apart, 1)?, -3.0),
            (Array::arange(2000)?, 0.0),
        ] {
            assert_near(&x.prod(..)?, expected);
            assert_near(&product::<T>(&x)?, expected);
            assert_near(&x.cumprod(0)?.slice_move(xp::s![-1])?, expected);
        }
        Ok(())
    }
    check::<f16>(14)?;
    check::<f32>(120)?;
    check::<f64>(1000)?;
    check::<Complex32>(120)?;

    // What does not fit is infinite or zero, and subnormal factors count in full.
    let running = array![1e30f32, -1e30, 1e-30, 1e-30, 1e-30, 1e-30, 0.0, f32::INFINITY]?
        .cumprod(0)?
        .to_vec()?;
    assert_eq!([running[1], running[5], running[6]], [f32::NEG_INFINITY, 0.0, 0.0]);
    assert!((running[3] + 1.0).abs() < 1e-5 && running[7].is_nan());
    assert_eq!(array![f32::from_bits(3), 2f32.powi(100), 2f32.powi(49)]?.prod(..)?.item()?, 3.0);
    assert_eq!(array![f64::MIN_POSITIVE, 0.125]?.prod(..)?.item()?, f64::MIN_POSITIVE / 8.0);
    assert_eq!(Array::<f32>::zeros(0)?.prod(..)?.item()?, 1.0);
    Ok(())
}

/// Large calls have other schedules, and the exponent of the last product needs more than 32 bits.
#[test]
fn long_products_stay_in_range() -> Result<()> {
    let x = repeated::<f32>(&[2f64.powi(100), 2f64.powi(-100)], 150_000)?;
    assert_near(&x.prod(..)?, 1.0);
    assert_near(&x.cumprod(0)?.slice_move(xp::s![1..;2])?, 1.0);
    let tiny = Array::scalar(1e-300f64)?;
    assert_eq!(tiny.broadcast_to(3_000_000)?.prod(..)?.item()?, 0.0);
    Ok(())
}

#[test]
fn means_and_spreads_stay_in_range() -> Result<()> {
    fn check<T: Element>(unit: f64) -> Result<()> {
        let x = repeated::<T>(&[-unit, unit, unit, unit], 100)?;
        assert_near(&x.mean(..)?, unit / 2.0);
        assert_near(&x.std(.., 0)?, unit * 0.75f64.sqrt());
        assert_near(&repeated::<T>(&[0.6 * unit, 0.0, -0.8 * unit], 1)?.norm(..)?, unit);
        Ok(())
    }
    for unit in [3e38, 5e19, 1.0, 5e-24, 1e-37] {
        check::<f32>(unit)?;
        check::<bf16>(unit)?;
        check::<Complex32>(unit)?;
        check::<f64>(unit.powi(8))?;
    }
    check::<f16>(60_000.0)?;
    assert_near(&repeated::<f32>(&[1e19, -1e19], 500)?.var(.., 0)?, 1e38);
    assert_near(&repeated::<f32>(&[1e-18, -1e-18], 500)?.var(.., 0)?, 1e-36);
    assert_near(&array![Complex32::new(3e30, -4e30)]?.norm(..)?, 5e30);
    let columns = repeated::<f32>(&[2e38, -2e38, -2e38, 2e38], 1 << 17)?.reshape([1 << 18, 2])?;
    assert_near(&columns.std(0, 0)?, 2e38);

    let (mean, rest) = centred::<f32>(Array::full([3, 64], 2f32.powi(127))?)?;
    assert_near(&mean, 2f64.powi(127));
    assert_near(&rest, 0.0);
    assert_near(&centred::<f64>(Array::full(9, f64::MAX / 2.0)?)?.0, f64::MAX / 2.0);

    let unbounded = array![[1.0, f32::INFINITY], [f32::NAN, f32::INFINITY]]?;
    for found in [unbounded.norm(1)?.to_vec()?, unbounded.mean(1)?.to_vec()?] {
        assert!(found[0] == f32::INFINITY && found[1].is_nan());
    }
    Ok(())
}

#[test]
fn even_steps_stay_in_range() -> Result<()> {
    let (least, most) = (f64::from_bits(1), f64::MAX);
    assert_eq!(Array::linspace(-most, most, 3)?.to_vec()?, [-most, 0.0, most]);
    assert_eq!(
        Array::linspace(0.0, 2.0 * least, 7)?
            .to_vec()?
            .iter()
            .map(|x| x.to_bits())
            .collect::<Vec<_>>(),
        [0, 0, 1, 1, 1, 2, 2]
    );
    let corner = Complex64::new(most, -most);
    assert_eq!(Array::linspace(corner, -corner, 3)?.to_vec()?, [corner, Complex64::ZERO, -corner]);
    let step = 2f64.powi(1022);
    assert_eq!(
        Array::range(-3.0 * step, 3.0 * step, 2.0 * step)?.to_vec()?,
        [-3.0 * step, -step, step]
    );
    assert_eq!(Array::range(-3e38f32, 3e38, 3e38)?.to_vec()?, [-3e38, 0.0]);
    assert_eq!(Array::range(0.0, 1e-300, 1e300)?.to_vec()?, [0.0]);
    Ok(())
}

#[test]
fn a_negative_power_may_be_subnormal() -> Result<()> {
    #[xp::fuse]
    fn power(x: f32, exponent: i32) -> f32 {
        x.powi(exponent)
    }
    assert_near(&power(array![100f32]?, -20)?, 1e-40);
    Ok(())
}
