//! Complex arithmetic at the ends of the range, as a method, in a snippet and in Rust.

use xp::{Array, Complex, Complex32, Complex64, Element, ElementwiseKernel, Result, array, ops};

const INFINITY: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

/// Defines `three_ways`, which gives each function's name and its results by the three routes.
macro_rules! functions {
    ($($number:literal $name:ident $cpp:literal,)*) => {
        #[xp::fuse]
        fn in_rust(z: Complex64, which: u32) -> Complex64 {
            match which {
                $($number => z.$name(),)*
                _ => z,
            }
        }

        fn three_ways(z: &Array<Complex64>) -> Result<Vec<(&'static str, [Vec<Complex64>; 3])>> {
            let code = concat!($("if (which == ", $number, ") w = ", $cpp, "(z);",)*);
            let snippet = ElementwiseKernel::new("T z, uint32 which", "T w", code, "functions")?;
            Ok(vec![$((stringify!($name), [
                z.$name()?.to_vec()?,
                snippet.call::<Array<Complex64>>((z, $number))?.to_vec()?,
                in_rust(z, $number)?.to_vec()?,
            ])),*])
        }
    };
}

functions! {
    0 exp "exp", 1 ln "log", 2 sqrt "sqrt", 3 sin "sin", 4 cos "cos", 5 tan "tan", 6 sinh "sinh", 7 cosh "cosh",
    8 tanh "tanh", 9 asin "asin", 10 acos "acos", 11 atan "atan", 12 asinh "asinh", 13 acosh "acosh",
    14 atanh "atanh",
}

fn number([re, im]: [f64; 2]) -> Complex64 {
    Complex::new(re, im)
}

/// Each part must be the expected one, to within `tolerance` of itself or a subnormal's rounding.
#[track_caller]
fn assert_near(found: impl Element, expected: [f64; 2], tolerance: f64, what: &str) {
    let z: Complex64 = found.cast();
    let near = |(x, y): (f64, f64)| {
        x == y
            || (x.is_nan() && y.is_nan())
            || (y.is_finite() && (x - y).abs() <= tolerance * y.abs() + 1e-323)
    };
    assert!([z.re, z.im].into_iter().zip(expected).all(near), "{what} is {z:e}, not {expected:?}");
}

#[test]
#[allow(clippy::approx_constant, reason = "the table holds recorded digits")]
fn methods_snippets_and_rust_are_all_accurate() -> Result<()> {
    // The finite results are mpmath's, and the others are those of the C standard.
    let cases = [
        ("exp", [710.0, 0.8], [1.556439142231316e308, 1.6025697525437586e308]),
        ("exp", [-740.0, 1.0], [2.27e-322, 3.5e-322]),
        ("ln", [1.5e308, 1.5e308], [709.9482473405542, 0.7853981633974483]),
        ("ln", [3e-322, 4e-322], [-739.8209968850736, 0.925322833971566]),
        ("ln", [1.0, 1e-10], [5.0000000000000005e-21, 1e-10]),
        ("sqrt", [1.7e308, 1.7e308], [1.4325088230154573e154, 5.933645827121221e153]),
        ("sqrt", [-3e-322, 5e-324], [1.4229276790714766e-163, 1.7360883940484109e-161]),
        ("sqrt", [-4.0, 1e-30], [2.5e-31, 2.0]),
        ("sinh", [710.7, 0.8], [1.5671417683407406e308, 1.6135895890477161e308]),
        ("cosh", [-710.7, 0.8], [1.5671417683407406e308, -1.6135895890477161e308]),
        ("sin", [0.8, 710.7], [1.6135895890477161e308, 1.5671417683407406e308]),
        ("cos", [0.8, -710.7], [1.5671417683407406e308, 1.6135895890477161e308]),
        ("tanh", [400.0, 1.0], [1.0, 0.0]),
        ("tanh", [1e-20, 1.5707963267948966], [2667093716979.68, 1.6331238917625912e16]),
        ("tan", [1.0, -400.0], [0.0, -1.0]),
        ("asin", [1e-20, 1e-20], [1e-20, 1e-20]),
        ("asin", [1e300, -1e300], [0.7853981633974483, -691.8152486690536]),
        ("acos", [1.0, 1e-20], [1e-10, -1e-10]),
        ("acos", [-1e200, 1.0], [3.141592653589793, -461.2101657793691]),
        ("atan", [1e-20, 1e-20], [1e-20, 1e-20]),
        ("atan", [1e300, 1.0], [1.5707963267948966, 0.0]),
        ("asinh", [-50000000000.0, 0.5], [-25.328436022934504, 1e-11]),
        ("asinh", [1e-20, 1e-20], [1e-20, 1e-20]),
        ("acosh", [1.7e308, -1.7e308], [710.7665576640682, -0.7853981633974483]),
        ("atanh", [1.0, 1e-200], [230.60508288968455, 0.7853981633974483]),
        ("atanh", [1e-20, -1e-20], [1e-20, -1e-20]),
        ("exp", [-INFINITY, INFINITY], [0.0, 0.0]),
        ("exp", [INFINITY, NAN], [INFINITY, NAN]),
        ("sinh", [0.0, INFINITY], [0.0, NAN]),
        ("cosh", [-INFINITY, 0.0], [INFINITY, 0.0]),
        ("tanh", [INFINITY, NAN], [1.0, 0.0]),
        ("asin", [INFINITY, 1.0], [1.5707963267948966, INFINITY]),
        ("acosh", [-INFINITY, 1.0], [INFINITY, 3.141592653589793]),
        ("atanh", [NAN, INFINITY], [0.0, 1.5707963267948966]),
    ];
    let results = three_ways(&Array::from_vec(cases.iter().map(|case| number(case.1)).collect())?)?;
    for (at, (name, z, expected)) in cases.into_iter().enumerate() {
        let (_, routes) = results.iter().find(|result| result.0 == name).unwrap();
        for (route, found) in routes.iter().enumerate() {
            assert_near(found[at], expected, 2e-15, &format!("{name} of {z:?} by route {route}"));
        }
    }
    Ok(())
}

#[xp::fuse]
fn hyperbolic(z: Complex32) -> (Complex32, Complex32, Complex32) {
    (z.tanh(), z.asinh(), z.cosh())
}

#[test]
fn single_precision_agrees_with_double() -> Result<()> {
    let parts = [1e-44, 1e-20, 0.5, 0.8, 45.0, 89.5, -5000.0, -1e20, 3e38];
    let z = Array::from_vec(
        parts.iter().flat_map(|&re| parts.map(|im| Complex32::new(re, im))).collect(),
    )?;
    let ((tanh, asinh, cosh), wide) = (hyperbolic(&z)?, z.cast::<Complex64>()?);
    for (single, double) in [
        (tanh, wide.tanh()?),
        (asinh, wide.asinh()?),
        (cosh, wide.cosh()?),
        (z.sign()?, wide.sign()?),
    ] {
        for (found, expected) in
            single.cast::<Complex64>()?.to_vec()?.into_iter().zip(double.to_vec()?)
        {
            let fits = expected.cast::<Complex32>().is_finite();
            assert!(
                !fits || (found - expected).norm() <= 1e-6 * expected.norm(),
                "{found} is not {expected}"
            );
        }
    }
    Ok(())
}

#[xp::fuse]
fn quotient_and_power(z: Complex64, w: Complex64) -> (Complex64, Complex64) {
    (z / w, z.powc(w))
}

#[xp::fuse]
fn only_in_rust(z: Complex32) -> (Complex32, Complex32, Complex32, Complex32) {
    (z.inv(), z.powi(-1), z.powf(0.5), z.cbrt())
}

#[test]
fn quotients_and_powers_keep_their_range() -> Result<()> {
    let two = |exponent| f64::exp2(f64::from(exponent));
    let quotients = [
        ([1e308, 1e308], [1e308, 1e308], [1.0, 0.0]),
        ([1e308, 1e308], [1.0, 1.0], [1e308, 0.0]),
        ([two(-1074), two(-1074)], [two(-1073), two(-1074)], [0.6, 0.2]),
        ([two(1023), two(-1023)], [two(677), two(-677)], [two(346), -two(-1008)]),
        ([1.0, -1.0], [0.0, 0.0], [INFINITY, -INFINITY]),
        ([1.0, 1.0], [INFINITY, INFINITY], [0.0, 0.0]),
    ];
    let powers = [
        ([0.0, 1.0], [2.0, 0.0], [-1.0, 0.0]),
        ([-1.0, 0.0], [1001.0, 0.0], [-1.0, 0.0]),
        ([0.0, 1e160], [-2.0, 0.0], [-1e-320, 0.0]),
        ([1.0, 1.0], [-2100.0, 0.0], [-two(-1050), 0.0]),
        ([1.0 + two(-40), 0.0], [two(30), 0.0], [two(-10).exp(), 0.0]),
        ([1e300, 0.0], [0.5, 0.0], [1e150, 0.0]),
        ([0.0, 0.0], [0.5, 1.0], [0.0, 0.0]),
    ];
    let snippet =
        ElementwiseKernel::new("T z, T w", "T q, T p", "q = z / w; p = pow(z, w)", "both")?;
    for (which, cases) in [&quotients[..], &powers].into_iter().enumerate() {
        for &(z, w, expected) in cases {
            let (what, z, w) = (format!("{z:?} with {w:?}"), array![number(z)]?, number(w));
            let methods = (ops::div(&z, w)?, ops::pow(&z, w)?);
            for (quotient, power) in [methods, snippet.call((&z, w))?, quotient_and_power(&z, w)?] {
                assert_near([quotient, power][which].item()?, expected, 2e-15, &what);
            }
        }
    }

    let power = ops::pow(array![Complex32::new(100.0, 0.0)]?, Complex32::new(-20.0, 0.0))?;
    assert_near(power.item()?, [1e-40, 0.0], 1e-4, "100^-20");
    for z in [Complex32::new(3e38, 3e38), Complex32::new(3e-30, -4e-30)] {
        let ((inverse, power, root, third), wide) =
            (only_in_rust(array![z]?)?, z.cast::<Complex64>());
        for (found, expected) in
            [(inverse, wide.inv()), (power, wide.inv()), (root, wide.sqrt()), (third, wide.cbrt())]
        {
            assert_near(
                found.item()?,
                [expected.re, expected.im],
                1e-5,
                &format!("a function of {z}"),
            );
        }
    }
    Ok(())
}

#[test]
fn complex_methods_keep_their_range_and_digits() -> Result<()> {
    let tiny = array![number([3e-17, 2e-17])]?;
    assert_near(tiny.ln_1p()?.item()?, [3e-17, 2e-17], 1e-15, "ln_1p");
    assert_near(tiny.exp_m1()?.item()?, [3e-17, 2e-17], 1e-15, "exp_m1");
    assert_near(array![number([3e300, 4e300])]?.abs()?.item()?, [5e300, 0.0], 1e-15, "abs");
    assert_near(array![number([-INFINITY, 4.0])]?.sign()?.item()?, [-1.0, 0.0], 0.0, "sign");
    let huge = array![number([1.5e308, 1.5e308])]?;
    assert!(!ops::allclose(Complex64::ZERO, &huge, Default::default())?);
    Ok(())
}
