//! One cycle of GMRES, with the preconditioner on the right. The basis is on the device, and the small least-squares problem on the host.

use xp_jit::{Complex64, Element, Result};

use super::{Correction, DIVIDE, Iterative, length};
use crate::builtin::{Map, PLAIN, map, real_beside};
use crate::linalg::epsilon;
use crate::{Array, Field, s};

#[track_caller]
pub(super) fn correction<T: Field>(
    solver: &Iterative<T>,
    r: Array<T>,
    goal: f64,
    most: usize,
) -> Result<Correction<T>> {
    static REMOVE: Map = Map::new(|| map("gmres_remove", ["T part", "T x"], "x -= part", PLAIN));
    let (most, mut newest) = (most.min(solver.restart).min(r.len()), r);
    let mut basis = Array::<T>::unfilled(newest.device(), T::DTYPE, &[most, newest.len()])?;
    let (mut problem, mut iterations) = (Triangle::new(), 0);
    while iterations < most && problem.remainder() > goal {
        basis.slice_mut(s![iterations])?.assign(&newest)?;
        iterations += 1;
        let (eased, known) =
            (solver.preconditioned(newest.view())?, basis.view().narrow(0, 0..iterations)?);
        newest = solver.times(eased.as_ref().unwrap_or(&newest).view())?;
        // One projection leaves a part along the basis that grows with the condition, and a second removes that.
        let mut column = vec![Complex64::ZERO; iterations];
        for _ in 0..2 {
            let shares = known.vecdot(&newest, -1)?;
            REMOVE.call_into(shares.matmul(&known)?, &mut newest)?;
            column
                .iter_mut()
                .zip(shares.to_vec()?)
                .for_each(|(sum, share)| *sum += share.cast::<Complex64>());
        }
        let rest = length(&newest.view())?;
        if !problem.extend(column, rest, epsilon(T::DTYPE)) {
            break;
        }
        DIVIDE.call_into(real_beside(T::DTYPE, rest), &mut newest)?;
    }
    let weights: Vec<T> = problem.solution().into_iter().map(Element::cast).collect();
    let weights = basis.device().scope(|| Array::from_slice(weights.len(), &weights))?;
    let step = weights.matmul(basis.view().narrow(0, 0..weights.len())?)?;
    Ok(Correction {
        step: solver.preconditioned(step.view())?.unwrap_or(step),
        iterations,
        estimate: problem.remainder(),
    })
}

/// The least-squares problem for the weights of the basis, which Givens rotations keep upper triangular.
struct Triangle {
    columns: Vec<Vec<Complex64>>,
    /// The cosine and the sine of each rotation.
    rotations: Vec<(Complex64, f64)>,
    /// The right-hand side, which has one element more than there are columns.
    side: Vec<Complex64>,
}

impl Triangle {
    fn new() -> Self {
        Self { columns: Vec::new(), rotations: Vec::new(), side: vec![Complex64::ONE] }
    }

    fn remainder(&self) -> f64 {
        self.side[self.columns.len()].norm()
    }

    /// Adds a column whose last element is `below`, unless it is within `epsilon` of those before it. Gives whether it did.
    fn extend(&mut self, mut column: Vec<Complex64>, below: f64, epsilon: f64) -> bool {
        let (last, whole) =
            (self.columns.len(), column.iter().fold(below, |sum, x| sum.hypot(x.norm())));
        for (at, &(cosine, sine)) in self.rotations.iter().enumerate() {
            let (x, y) = (column[at], column[at + 1]);
            (column[at], column[at + 1]) = (cosine.conj() * x + sine * y, cosine * y - sine * x);
        }
        let pivot = column[last].norm().hypot(below);
        if pivot <= epsilon * whole {
            return false;
        }
        let (cosine, sine, wanted) = (column[last] / pivot, below / pivot, self.side[last]);
        (column[last], self.side[last]) = (pivot.into(), cosine.conj() * wanted);
        self.side.push(-sine * wanted);
        self.rotations.push((cosine, sine));
        self.columns.push(column);
        true
    }

    fn solution(&self) -> Vec<Complex64> {
        let mut x = self.side[..self.columns.len()].to_vec();
        for (at, column) in self.columns.iter().enumerate().rev() {
            let found = x[at] / column[at].re;
            x[at] = found;
            x[..at].iter_mut().zip(column).for_each(|(x, element)| *x -= element * found);
        }
        x
    }
}
