//! Conjugate gradients. The step sizes stay on the device, so an iteration waits only for the residual.

use xp_jit::Result;

use super::{Correction, Iterative, length};
use crate::builtin::{Map, PARTS, map};
use crate::{Array, Field};

static ADVANCE: Map = Map::new(|| {
    let code =
        "const auto size = op::re(T(fit)) / op::re(T(curvature)); x += size * p, r -= size * q";
    map("cg_advance", ["T fit, T curvature, T p, T q", "T x, T r"], code, PARTS)
});

static TURN: Map = Map::new(|| {
    map(
        "cg_turn",
        ["T fit, T before, T z", "T p"],
        "p = z + op::re(T(fit)) / op::re(T(before)) * p",
        PARTS,
    )
});

#[track_caller]
pub(super) fn correction<T: Field>(
    solver: &Iterative<T>,
    mut r: Array<T>,
    goal: f64,
    most: usize,
) -> Result<Correction<T>> {
    let mut step = r.zeros_like()?;
    let mut direction = solver.preconditioned(r.view())?.map_or_else(|| r.to_owned(), Ok)?;
    let (mut fit, mut iterations) = (r.vdot(&direction)?, 0);
    loop {
        let bent = solver.times(direction.view())?;
        ADVANCE
            .call_into((&fit, direction.vdot(&bent)?, &direction, &bent), (&mut step, &mut r))?;
        iterations += 1;
        let eased = solver.preconditioned(r.view())?;
        let z = eased.as_ref().unwrap_or(&r);
        let before = std::mem::replace(&mut fit, r.vdot(z)?);
        TURN.call_into((&fit, &before, z), &mut direction)?;
        let estimate =
            if eased.is_some() { length(&r.view())? } else { fit.item()?.cast::<f64>().sqrt() };
        if estimate <= goal || !estimate.is_finite() || iterations == most {
            return Ok(Correction { step, iterations, estimate });
        }
    }
}
