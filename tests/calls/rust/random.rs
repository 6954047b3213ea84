//! The distributions of a generator that a thread carries.

use xp::gpu::random::Generator;
use xp::{Array, Launch, gpu, kernel};

use crate::common::assert_shows;

const COUNT: usize = 20_000;

#[kernel]
fn draw(which: u8, [a, b]: [f64; 2], generators: &mut [Generator], found: &mut [f64]) {
    let Some(generator) = generators.get_mut(gpu::index()) else { return };
    for one in &mut found[100 * gpu::index()..][..100] {
        *one = match which {
            0 => generator.uniform().into(),
            1 => generator.normal().into(),
            2 => generator.normal_f64(),
            3 => generator.exponential().into(),
            4 => generator.below(a as u64) as f64,
            5 => u8::from(generator.bernoulli(a)).into(),
            6 => generator.gamma(a),
            7 => generator.beta(a, b),
            8 => generator.poisson(a) as f64,
            _ => generator.binomial(a as u64, b) as f64,
        };
    }
}

fn drawn(
    which: u8,
    parameters: [f64; 2],
    generators: &mut Array<Generator>,
) -> xp::Result<Vec<f64>> {
    let mut found = Array::zeros(COUNT)?;
    draw(Launch::over(COUNT / 100), which, parameters, generators, &mut found)?;
    found.to_vec()
}

fn generators() -> Array<Generator> {
    Array::from_vec((0..COUNT as u64 / 100).map(|stream| Generator::new(5, stream)).collect())
        .unwrap()
}

#[test]
fn each_distribution_has_its_mean_and_its_variance() {
    let beta = |a: f64, b: f64| (7, [a, b], a / (a + b), a * b / ((a + b).powi(2) * (a + b + 1.0)));
    let binomial = |n: f64, p: f64| (9, [n, p], n * p, n * p * (1.0 - p));
    let mut cases = vec![
        (0, [0.0; 2], 0.5, 1.0 / 12.0),
        (1, [0.0; 2], 0.0, 1.0),
        (2, [0.0; 2], 0.0, 1.0),
        (3, [0.0; 2], 1.0, 1.0),
    ];
    cases.extend(
        [1.0, 6.0, 3e12].map(|end| (4, [end, 0.0], (end - 1.0) / 2.0, (end * end - 1.0) / 12.0)),
    );
    cases.extend([0.0, 0.3, 1.0].map(|chance| (5, [chance, 0.0], chance, chance * (1.0 - chance))));
    cases.extend([0.2, 1.0, 7.5, 1e14].map(|shape| (6, [shape, 0.0], shape, shape)));
    cases.extend([beta(2.0, 5.0), beta(1e-4, 2e-4)]);
    cases.extend([0.0, 0.7, 16.5, 300.0, 1e12].map(|mean| (8, [mean, 0.0], mean, mean)));
    cases.extend([
        binomial(9.0, 0.4),
        binomial(1e3, 0.01),
        binomial(1e12, 0.7),
        binomial(1e3, 1.0),
        binomial(1e3, 0.0),
    ]);
    let mut generators = generators();
    for (which, parameters, mean, variance) in cases {
        let found = drawn(which, parameters, &mut generators).unwrap();
        let moment =
            |power| found.iter().map(|x| (x - mean).powi(power)).sum::<f64>() / COUNT as f64;
        // Each may be five of its own standard errors off.
        let [of_mean, of_variance] =
            [variance, moment(4)].map(|spread| 5.0 * (spread / COUNT as f64).sqrt());
        assert!(
            moment(1).abs() <= of_mean,
            "{which} of {parameters:?}: the mean is off by {}",
            moment(1)
        );
        assert!(
            (moment(2) - variance).abs() <= of_variance,
            "{which} of {parameters:?}: the variance is {}",
            moment(2)
        );
    }
}

#[test]
fn a_stored_generator_goes_on_as_on_the_host() {
    let (mut generators, mut on_host) = (generators(), Generator::new(5, 1));
    for _ in 0..2 {
        let expected: Vec<_> = (0..100).map(|_| on_host.below(1000) as f64).collect();
        assert_eq!(drawn(4, [1000.0, 0.0], &mut generators).unwrap()[100..200], expected);
    }
}

#[test]
fn impossible_parameters_are_failures_of_the_callers_line() {
    for (which, parameters, message) in [
        (4, [0.0, 0.0], "no number is below 0"),
        (5, [1.5, 0.0], "cannot be 1.5"),
        (6, [f64::NAN, 0.0], "cannot be NaN"),
        (7, [1.0, 0.0], "cannot be 0"),
        (8, [f64::INFINITY, 0.0], "the mean inf"),
        (9, [3.0, -0.1], "cannot be -0.1"),
    ] {
        let failure = drawn(which, parameters, &mut generators()).unwrap_err().to_string();
        assert_shows(&failure, &format!("{message}, at {}", file!()));
    }
}
