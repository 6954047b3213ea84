//! The distributions whose draws may take several attempts. Each element has a [`Generator`] of its own.

use xp_jit::gpu::random::Generator;
use xp_jit::{Axis, Device, Element, Float, Result, Storable, coordinate};
use xp_jit_macros::{device, fuse};

use super::{Rng, seed_of};
use crate::{Array, ArrayLike, Integer, IntoShape};

#[device(crate = crate)]
fn scale_of<T: Float>(scale: T) -> f64 {
    let scale = scale.cast::<f64>();
    assert!(scale >= 0.0, "a distribution cannot have the scale {scale}");
    scale
}

/// It is never 0, so that its logarithm is finite.
#[device(crate = crate)]
pub(super) fn exponential_of(generator: &mut Generator) -> f64 {
    -(-generator.uniform_f64().max(f64::EPSILON / 4.0)).ln_1p()
}

/// A row has the generic types, the parameters, the type of an element, and the draw of one from a generator.
macro_rules! distributions {
    ($(
        $(#[$doc:meta])*
        $name:ident [$($T:ident: $bound:ident),*] ($($param:ident: $ty:ident),*) -> $result:ident = |$generator:ident| $draw:expr;
    )*) => {
        $(
            #[fuse(crate = crate)]
            fn $name<$($T: $bound),*>(x: &mut $result, place: (u64, u64), replay: &[u64], $($param: $ty),*) {
                let mut $generator = Generator::new(seed_of(replay, place.0), place.1 + coordinate(*x, Axis(..)) as u64);
                *x = $draw;
            }
        )*

        /// The parameters of these distributions are numbers, or arrays that are broadcast to the shape. They are computed in `f64`.
        ///
        /// # Errors
        ///
        /// If a parameter does not broadcast, or is one that the distribution cannot have. The device checks the latter, so on a
        /// GPU that error comes from the next wait.
        impl Rng {$(
            $(#[$doc])*
            pub fn $name<$($T: $bound),*>(&mut self, $($param: impl ArrayLike<Element = $ty>,)* shape: impl IntoShape) -> Result<Array<$result>> {
                $($param.given().expect_fit(stringify!($name), shape.extents())?;)*
                let mut array = Array::unfilled(Device::current()?, <$result>::DTYPE, shape.extents())?;
                $(let $param = array.beside(&$param)?;)*
                let (place, replay) = (self.take(array.len()), self.replay_state()?);
                $name::<$($T),*>(&mut array, place, &replay, $($param),*).map(|()| array)
            }
        )*}
    };
}

distributions! {
    /// `true` with this chance.
    #[doc = example!("assert_eq!(Rng::new(1).bernoulli(array![0.0, 1.0]?, 2)?.to_vec()?, [false, true]);")]
    bernoulli[T: Float](chance: T) -> bool = |generator| generator.bernoulli(chance.cast());

    /// How many of so many trials succeed, each with this chance.
    #[doc = example!("assert!((Rng::new(1).binomial(20, 0.25, 10_000)?.mean(..)?.item()? - 5.0).abs() < 0.1);")]
    binomial[I: Integer, T: Float](trials: I, chance: T) -> i64 = |generator| {
        assert!(trials.cast::<i64>() >= 0, "a binomial distribution cannot have {trials} trials");
        generator.binomial(trials.cast(), chance.cast()) as i64
    };

    /// Counts from the Poisson distribution with this mean.
    #[doc = example!("assert!((Rng::new(1).poisson(3.0, 10_000)?.mean(..)?.item()? - 3.0).abs() < 0.1);")]
    poisson[T: Float](mean: T) -> i64 = |generator| generator.poisson(mean.cast()) as i64;

    /// The number of the first trial that succeeds, from 1 on, if each does with this chance.
    #[doc = example!("assert!((Rng::new(1).geometric(0.5, 10_000)?.mean(..)?.item()? - 2.0).abs() < 0.1);")]
    geometric[T: Float](chance: T) -> i64 = |generator| {
        let chance = chance.cast::<f64>();
        assert!(chance > 0.0 && chance <= 1.0, "a geometric distribution cannot have the chance {chance}");
        ((exponential_of(&mut generator) / -(-chance).ln_1p()).ceil() as i64).max(1)
    };

    /// Floats from the exponential distribution whose mean is `scale`.
    #[doc = example!("assert!((Rng::new(1).exponential(2.0f32, 10_000)?.mean(..)?.item()? - 2.0).abs() < 0.1);")]
    exponential[T: Float](scale: T) -> T = |generator| (exponential_of(&mut generator) * scale_of(scale)).cast();

    /// Floats from the gamma distribution, whose mean is `form * scale`. NumPy calls `form` its shape.
    #[doc = example!("assert!((Rng::new(1).gamma(3.0f32, 0.5, 10_000)?.mean(..)?.item()? - 1.5).abs() < 0.1);")]
    gamma[T: Float](form: T, scale: T) -> T = |generator| (generator.gamma(form.cast()) * scale_of(scale)).cast();

    /// Floats from the beta distribution, whose mean is `a / (a + b)`.
    #[doc = example!("assert!((Rng::new(1).beta(1.0f32, 3.0, 10_000)?.mean(..)?.item()? - 0.25).abs() < 0.02);")]
    beta[T: Float](a: T, b: T) -> T = |generator| generator.beta(a.cast(), b.cast()).cast();

    /// Floats from the chi-squared distribution with so many degrees of freedom.
    #[doc = example!("assert!((Rng::new(1).chi_squared(2.0f32, 10_000)?.mean(..)?.item()? - 2.0).abs() < 0.1);")]
    #[doc(alias = "chisquare")]
    chi_squared[T: Float](freedom: T) -> T = |generator| (2.0 * generator.gamma(0.5 * freedom.cast::<f64>())).cast();

    /// Floats from Student's distribution with so many degrees of freedom.
    #[doc = example!("assert!(Rng::new(1).student_t(4.0f32, 10_000)?.median(..)?.item()?.abs() < 0.1);")]
    #[doc(alias = "standard_t")]
    student_t[T: Float](freedom: T) -> T = |generator| {
        let half = 0.5 * freedom.cast::<f64>();
        (generator.normal_f64() * (half / generator.gamma(half)).sqrt()).cast()
    };

    /// Floats whose logarithms are normal, with this mean and this standard deviation.
    #[doc = example!("assert!((Rng::new(1).lognormal(0.0f32, 1.0, 10_000)?.median(..)?.item()? - 1.0).abs() < 0.1);")]
    lognormal[T: Float](mean: T, std: T) -> T = |generator| (mean.cast::<f64>() + scale_of(std) * generator.normal_f64()).exp().cast();

    /// Floats from the Laplace distribution, whose distance from `centre` has the mean `scale`.
    #[doc = example!("assert!((Rng::new(1).laplace(0.0f32, 2.0, 10_000)?.abs()?.mean(..)?.item()? - 2.0).abs() < 0.1);")]
    laplace[T: Float](centre: T, scale: T) -> T = |generator| {
        let distance = exponential_of(&mut generator) * scale_of(scale);
        (centre.cast::<f64>() + if generator.bits() & 1 == 0 { distance } else { -distance }).cast()
    };

    /// Floats from the Gumbel distribution of maxima.
    #[doc = example!("assert!((Rng::new(1).gumbel(0.0f32, 1.0, 10_000)?.mean(..)?.item()? - 0.577).abs() < 0.1);")]
    gumbel[T: Float](mode: T, scale: T) -> T = |generator| (mode.cast::<f64>() - scale_of(scale) * exponential_of(&mut generator).ln()).cast();
}
