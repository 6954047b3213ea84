//! Solves Poisson's equation on a square by conjugate gradients. Every number of an iteration stays on
//! the device, in arrays without axes; the host looks at the residual only now and then.

use xp::{Array, Graph, Result, assert_no_transfers, s};

const SIDE: usize = 256;
const BETWEEN_LOOKS: usize = 50;
const TOLERANCE: f64 = 1e-10;

#[xp::fuse]
fn stencil(centre: f64, up: f64, down: f64, left: f64, right: f64) -> f64 {
    4.0 * centre - up - down - left - right
}

/// The matrix times `u`, which is zero beyond its edges.
fn laplacian(u: &Array<f64>) -> Result<Array<f64>> {
    let wide = u.pad_constant([(1, 1)], 0.0)?;
    let [up, down, left, right] =
        [s![..-2, 1..-1], s![2.., 1..-1], s![1..-1, ..-2], s![1..-1, 2..]]
            .map(|part| wide.slice(part));
    stencil(u, up?, down?, left?, right?)
}

struct Solver {
    x: Array<f64>,
    residual: Array<f64>,
    direction: Array<f64>,
    /// The residual's squared length.
    squared: Array<f64>,
}

impl Solver {
    fn new(b: &Array<f64>) -> Result<Self> {
        let (residual, direction) = (b.to_owned()?, b.to_owned()?);
        Ok(Self { x: b.zeros_like()?, residual, direction, squared: b.vdot(b)? })
    }

    /// It updates the arrays where they are, so that a graph can repeat it.
    fn step(&mut self) -> Result<()> {
        let image = laplacian(&self.direction)?;
        let length = &self.squared / self.direction.vdot(&image)?;
        self.x += &self.direction * &length;
        self.residual -= image * &length;
        let squared = self.residual.vdot(&self.residual)?;
        self.direction *= &squared / &self.squared;
        self.direction += &self.residual;
        self.squared.assign(&squared)
    }
}

fn main() -> Result<()> {
    let solution = xp::Rng::new(1).uniform(-1.0, 1.0, [SIDE, SIDE])?;
    let b = laplacian(&solution)?;
    let (mut solver, scale) = (Solver::new(&b)?, b.norm(..)?.item()?);
    println!("{SIDE} x {SIDE} unknowns on {}", b.device());

    // The first steps are plain calls, and a graph repeats the rest.
    assert_no_transfers(|| (0..BETWEEN_LOOKS).try_for_each(|_| solver.step()))?;
    let (step, ()) = assert_no_transfers(|| Graph::capture(|| solver.step()))?;
    for look in 1..=40 {
        let residual = solver.squared.item()?.sqrt() / scale;
        println!("{:5} iterations: relative residual {residual:.2e}", look * BETWEEN_LOOKS);
        if residual < TOLERANCE {
            break;
        }
        assert_no_transfers(|| (0..BETWEEN_LOOKS).try_for_each(|_| step.replay()))?;
    }

    let error = (solver.x - &solution).abs()?.max(..)?.item()?;
    println!("largest error {error:.2e}");
    assert!(error < 1e-6);
    Ok(())
}
