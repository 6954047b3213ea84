//! Closures, iterators, enums and traits.

use std::ops::Mul;

use xp::{Value, device, fuse, reduce};

use super::{check_one, check_two, draw};

#[test]
fn through_what_closures_capture() {
    #[device]
    fn thrice(mut step: impl FnMut(f64) -> f64, start: f64) -> f64 {
        (0..3).fold(start, |x, _| step(x))
    }
    #[fuse(grad(x, w))]
    fn iterated(x: f64, w: f64) -> f64 {
        let mut energy = 0.0;
        let step = |y: f64| {
            energy += y * y;
            (y * w).sin() + x
        };
        let end = thrice(step, x);
        reduce::sum(end * energy + thrice(f64::cos, w), -1)
    }
    check_two!(iterated(&draw(1, [3, 5]), &draw(2, 5)));
}

#[test]
fn through_adaptors_and_consumers() {
    #[fuse(grad(x, w))]
    fn mixed(x: f64, w: f64) -> f64 {
        let powers: [f64; 4] = std::array::from_fn(|at| x.powi(at as i32 + 1));
        let positive: f64 = powers
            .iter()
            .zip([w, 2.0, -w, 0.5])
            .map(|(p, c)| p * c)
            .filter(|term| *term > 0.0)
            .sum();
        let steps: f64 = powers.windows(2).map(|pair| pair[1] - pair[0] * w).product();
        let greatest = powers.into_iter().map(|p| p * w).max_by(f64::total_cmp).unwrap();
        positive + steps + greatest + powers.iter().find(|p| p.abs() < 0.1).map_or(w, |p| p * w)
    }
    check_two!(mixed(&draw(3, [4, 6]), &draw(4, 6)));

    #[fuse(grad(x))]
    fn median(x: f64) -> f64 {
        let mut all = [x, x * x, (3.0 * x).sin(), 0.2 - x, x.cos() - 0.7];
        all.sort_unstable_by(f64::total_cmp);
        all[2]
    }
    check_one!(median(&draw(5, 20)));
}

#[test]
fn through_variants_and_operators() {
    #[derive(Clone, Copy, Value)]
    enum Slope {
        Flat,
        Rising(f64),
        Bent { by: f64, from: f64 },
    }
    #[device]
    impl Mul<f64> for Slope {
        type Output = Result<f64, f64>;

        fn mul(self, x: f64) -> Self::Output {
            match self {
                Self::Flat => Err(x * x),
                Self::Rising(by) => Ok(by * x),
                Self::Bent { by, from } => Ok(by * (x - from).tanh()),
            }
        }
    }
    #[device]
    fn twice(slope: Slope, x: f64) -> Result<f64, f64> {
        slope * (slope * x)?
    }
    #[fuse(grad(x, w))]
    fn chosen(x: f64, w: f64) -> f64 {
        let slope = match (x > 0.0, x > -0.5) {
            (true, _) => Slope::Rising(x.sqrt() * w),
            (_, true) => Slope::Bent { by: w, from: x * x },
            _ => Slope::Flat,
        };
        twice(slope, x).unwrap_or_else(|square| square * w)
    }
    check_two!(chosen(&draw(6, [5, 6]), &draw(7, 6)));
}
