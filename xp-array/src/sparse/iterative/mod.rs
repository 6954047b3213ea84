//! Iterative solvers.
//!
//! A solver works in rounds. Each round computes the true residual, scales it to the length 1, and has a method find a correction
//! for that. So neither the size of the right-hand side nor a method's own estimate can mislead it.

mod cg;
mod gmres;

use std::fmt;

use xp_jit::{Element, Result, bail, counted};

use super::CsrMatrix;
use crate::builtin::{Map, PLAIN, map, real_beside};
use crate::linalg::epsilon;
use crate::{Array, ArrayBase, ArrayLike, ArrayView, Field};

/// SciPy's default.
const DEFAULT_RTOL: f64 = 1e-5;
/// Without an `rtol`, a solution that only rounding keeps from the default counts up to a residual of so many epsilons. In single
/// precision that is about 0.05, as for `solve`. In double precision it is below the default.
const MOST_ROUNDING: f64 = 4e5;

/// What multiplies a vector: `&CsrMatrix`, a reference to a dense matrix, or a closure, which has to be linear.
pub trait Operator<T> {
    /// The product with `x`, which has its shape.
    fn apply(&self, x: ArrayView<'_, T>) -> Result<Array<T>>;
}

impl<T: Element> Operator<T> for &CsrMatrix<T> {
    fn apply(&self, x: ArrayView<'_, T>) -> Result<Array<T>> {
        self.dot(x)
    }
}

impl<T: Element, O> Operator<T> for &ArrayBase<T, O> {
    fn apply(&self, x: ArrayView<'_, T>) -> Result<Array<T>> {
        self.matmul(x)
    }
}

impl<T, F: Fn(ArrayView<'_, T>) -> Result<Array<T>>> Operator<T> for F {
    fn apply(&self, x: ArrayView<'_, T>) -> Result<Array<T>> {
        self(x)
    }
}

/// Solves `a x = b` with only products of `a` and vectors, by [`cg`](Self::cg) or [`gmres`](Self::gmres). Each iteration waits
/// for the device.
#[doc = example!(
    "let a = sparse::CsrMatrix::from_dense(array![[4.0f64, 1.0], [1.0, 3.0]]?)?;",
    "let solution = sparse::Iterative::new(&a).rtol(1e-12).cg(array![6.0, 7.0]?)?;",
    "assert!(ops::allclose(&solution.x, array![1.0, 2.0]?, Default::default())? && solution.iterations == 2);"
)]
#[must_use]
pub struct Iterative<'a, T> {
    operator: Box<dyn Operator<T> + 'a>,
    preconditioner: Option<Box<dyn Operator<T> + 'a>>,
    start: Option<ArrayView<'a, T>>,
    rtol: Option<f64>,
    max_iterations: Option<usize>,
    restart: usize,
    allows_unconverged: bool,
}

/// What an [`Iterative`] solver has found.
#[derive(Debug)]
#[non_exhaustive]
pub struct Solution<T> {
    /// The solution.
    pub x: Array<T>,
    /// The number of iterations, each of which has one product.
    pub iterations: usize,
    /// The norm of `b - a x` over that of `b`. It is computed from `x`, not estimated.
    pub residual: f64,
}

/// What a method finds for a residual of the length 1.
struct Correction<T> {
    step: Array<T>,
    iterations: usize,
    /// The length of the residual that the method expects to remain.
    estimate: f64,
}

/// Takes that residual, the estimate at which to stop, and the most iterations.
type Method<'a, T> = fn(&Iterative<'a, T>, Array<T>, f64, usize) -> Result<Correction<T>>;

impl<'a, T: Field> Iterative<'a, T> {
    /// A solver for the matrix `a`.
    pub fn new(a: impl Operator<T> + 'a) -> Self {
        let (preconditioner, start, rtol, max_iterations) = Default::default();
        Self {
            operator: Box::new(a),
            preconditioner,
            start,
            rtol,
            max_iterations,
            restart: 20,
            allows_unconverged: false,
        }
    }

    /// The [`residual`](Solution::residual) to reach. Without one it is 1e-5, or in single precision as little as rounding allows, up to 0.05.
    pub fn rtol(self, rtol: f64) -> Self {
        Self { rtol: Some(rtol), ..self }
    }

    /// The most iterations. The default is ten for each unknown.
    pub fn max_iterations(self, most: usize) -> Self {
        Self { max_iterations: Some(most), ..self }
    }

    /// The first guess, in the place of zeros.
    pub fn start<O>(self, x: &'a ArrayBase<T, O>) -> Self {
        Self { start: Some(x.view()), ..self }
    }

    /// An approximation to the inverse of the matrix.
    pub fn preconditioner(self, inverse: impl Operator<T> + 'a) -> Self {
        Self { preconditioner: Some(Box::new(inverse)), ..self }
    }

    /// The iterations after which `gmres` starts afresh. It keeps a vector for each. The default is 20.
    pub fn restart(self, iterations: usize) -> Self {
        Self { restart: iterations, ..self }
    }

    /// Gives the last `x`, and no error, where the residual is not reached.
    pub fn allow_unconverged(self) -> Self {
        Self { allows_unconverged: true, ..self }
    }

    /// Conjugate gradients. The matrix and the preconditioner are symmetric or Hermitian, and positive definite.
    ///
    /// # Errors
    ///
    /// Unless `b` is a finite vector that the start and the products have the shape of, or if an option is out of range. Of the
    /// kind [`Convergence`](xp_jit::ErrorKind::Convergence) if the residual is not reached.
    #[track_caller]
    pub fn cg(&self, b: impl ArrayLike<Element = T>) -> Result<Solution<T>> {
        self.solve(
            "cg",
            &b,
            cg::correction,
            "check that the matrix is symmetric and positive definite",
        )
    }

    /// The generalised minimal residual method, for any square matrix that has an inverse.
    ///
    /// # Errors
    ///
    /// As for [`cg`](Self::cg).
    #[track_caller]
    pub fn gmres(&self, b: impl ArrayLike<Element = T>) -> Result<Solution<T>> {
        self.solve(
            "gmres",
            &b,
            gmres::correction,
            "check that the matrix has an inverse, and try a preconditioner or a later `restart`",
        )
    }

    #[track_caller]
    fn solve(
        &self,
        name: &str,
        b: &impl ArrayLike<Element = T>,
        method: Method<'a, T>,
        advice: &str,
    ) -> Result<Solution<T>> {
        static REMAINDER: Map = Map::new(|| map("residual", ["T b", "T x"], "x = b - x", PLAIN));
        static CORRECT: Map =
            Map::new(|| map("correct", ["T step, R length", "T x"], "x += step * length", PLAIN));
        let b = ArrayView::<T>::from_raw(b.given().view(b.given().device()?)?.raw);
        let (size, rtol) = (length(&b)?, self.rtol.unwrap_or(DEFAULT_RTOL));
        self.check(name, &b, size)?;
        let most = self.max_iterations.unwrap_or(b.len().saturating_mul(10));
        let mut x = self
            .start
            .as_ref()
            .filter(|_| size > 0.0)
            .map_or_else(|| b.zeros_like(), ArrayView::to_owned)?;
        let (mut iterations, mut previous, mut expected) = (0, f64::INFINITY, f64::INFINITY);
        loop {
            let mut r = self.times(x.view())?;
            REMAINDER.call_into(&b, &mut r)?;
            let remaining = length(&r.view())?;
            let residual = if remaining == 0.0 { 0.0 } else { remaining / size };
            // A round that gains little, though its method expected far more, has met the limit of the precision.
            let is_rounding = residual > previous / 2.0 && residual > 2.0 * expected;
            if residual <= rtol
                || (is_rounding
                    && self.rtol.is_none()
                    && residual <= MOST_ROUNDING * epsilon(T::DTYPE))
            {
                return Ok(Solution { x, iterations, residual });
            }
            if is_rounding || iterations >= most || residual >= previous || residual.is_nan() {
                let why = match residual {
                    _ if !residual.is_finite() => format!(
                        "the residual is {residual}; unless the matrix or the start holds such a value, {advice}"
                    ),
                    _ if self.allows_unconverged => {
                        return Ok(Solution { x, iterations, residual });
                    }
                    _ if is_rounding => format!(
                        "rounding in {} keeps the residual at {residual:.1e}; raise `rtol` or the precision, and check that each operator is linear",
                        T::DTYPE
                    ),
                    _ if iterations >= most => format!(
                        "the residual is still {residual:.1e}; raise `max_iterations`, or {advice}"
                    ),
                    _ => format!("the residual stays at {residual:.1e}; {advice}"),
                };
                bail!(
                    Convergence,
                    "`{name}` has not reached {rtol:e} after {}: {why}",
                    counted(iterations, "iteration")
                );
            }
            DIVIDE.call_into(real_beside(T::DTYPE, remaining), &mut r)?;
            // Below an epsilon, a method's estimate would be only rounding.
            let correction = method(
                self,
                r,
                (rtol / residual).clamp(epsilon(T::DTYPE), 0.1),
                most - iterations,
            )?;
            CORRECT.call_into((&correction.step, real_beside(T::DTYPE, remaining)), &mut x)?;
            (previous, expected) = (residual, correction.estimate * residual);
            iterations += correction.iterations;
        }
    }

    fn check(&self, name: &str, b: &ArrayView<T>, size: f64) -> Result<()> {
        if b.ndim() != 1 {
            bail!(
                Shape,
                "`{name}` needs a vector on the right-hand side, not shape {:?}",
                b.shape()
            );
        } else if let Some(start) = self.start.as_ref().filter(|start| start.shape() != b.shape()) {
            bail!(
                Shape,
                "`{name}`: the start has shape {:?}, and the right-hand side {:?}",
                start.shape(),
                b.shape()
            );
        } else if !size.is_finite() {
            bail!(Argument, "`{name}`: the norm of the right-hand side is {size}");
        } else if let Some(rtol) = self.rtol.filter(|rtol| rtol.is_nan() || *rtol < 0.0) {
            bail!(Argument, "`{name}` needs an `rtol` of at least 0, not {rtol}");
        } else if self.restart == 0 {
            bail!(Argument, "`{name}` needs a `restart` of at least 1");
        }
        Ok(())
    }

    fn times(&self, x: ArrayView<T>) -> Result<Array<T>> {
        applied("matrix", &*self.operator, x)
    }

    /// The preconditioner's product with `x`, if there is one.
    fn preconditioned(&self, x: ArrayView<T>) -> Result<Option<Array<T>>> {
        self.preconditioner
            .as_deref()
            .map(|inverse| applied("preconditioner", inverse, x))
            .transpose()
    }
}

impl<T> fmt::Debug for Iterative<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Iterative")
            .field("rtol", &self.rtol)
            .field("max_iterations", &self.max_iterations)
            .finish_non_exhaustive()
    }
}

static DIVIDE: Map = Map::new(|| map("normalise", ["R length", "T x"], "x = x / length", PLAIN));

#[track_caller]
fn length<T: Field>(x: &ArrayView<T>) -> Result<f64> {
    Ok(x.norm(..)?.item()?.cast())
}

fn applied<T>(what: &str, operator: &dyn Operator<T>, x: ArrayView<T>) -> Result<Array<T>> {
    let product = operator.apply(x.view())?;
    if product.shape() != x.shape() {
        bail!(
            Shape,
            "an iterative solver needs a square {what}, and this one takes shape {:?} to {:?}",
            x.shape(),
            product.shape()
        );
    }
    // The solver writes to the product, whose elements a closure may have laid over each other.
    product.in_c_order()
}
