//! Random formulas over arrays of different shapes, with their answers on the host.

use fastrand::Rng;
use ndarray::{ArrayD, Zip};
use xp::ir::{Binary, Reducer};

use crate::fuse::host;

/// No argument has more axes than this.
const RANK: usize = 3;

/// One step of a formula. Its operands are the positions of earlier steps.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Argument(usize),
    Binary(Binary, [usize; 2]),
    /// `if a < b { c } else { d }`
    Choice([usize; 4]),
    /// The axes count from the last, which is -1.
    Reduce {
        reducer: Reducer,
        of: usize,
        axes: Vec<i64>,
        keep: bool,
    },
}

/// The value of a step.
pub struct Answer {
    /// It has all axes. Those that the value lacks have the extent 1.
    values: ArrayD<f64>,
    /// How many of the last axes a reduction can name.
    rank: usize,
    /// Which axes the value has as a result.
    has: [bool; RANK],
}

impl Answer {
    pub fn as_result(&self) -> ArrayD<f64> {
        let lacked: Vec<_> = (0..RANK).filter(|&axis| !self.has[axis]).collect();
        host::without(self.values.clone(), &lacked)
    }
}

/// No two of its steps are equal, so each choice is between different values.
pub struct Formula {
    /// They hold small whole numbers, so that no rounding decides a comparison.
    pub arguments: Vec<ArrayD<f64>>,
    pub steps: Vec<Step>,
    pub answers: Vec<Answer>,
    /// The positions of the steps that are results.
    pub results: Vec<usize>,
}

impl Formula {
    pub fn random(rng: &mut Rng) -> Self {
        let mut shapes: [&[usize]; 8] =
            [&[2, 3, 4], &[2, 1, 4], &[2, 3, 1], &[2, 1, 1], &[3, 4], &[3, 1], &[4], &[]];
        rng.shuffle(&mut shapes);
        let count = rng.usize(3..=4);
        let argument =
            |shape: &&[usize]| ArrayD::from_shape_simple_fn(*shape, || rng.i8(-5..=5).into());
        let arguments = shapes[..count].iter().map(argument).collect();
        let mut formula =
            Self { arguments, steps: Vec::new(), answers: Vec::new(), results: Vec::new() };
        (0..count).for_each(|at| formula.push(Step::Argument(at)));
        let len = count + rng.usize(4..9);
        while formula.steps.len() < len {
            if let Some(step) =
                formula.random_step(rng).filter(|step| !formula.steps.contains(step))
            {
                formula.push(step);
            }
        }
        formula.results = vec![len - 1, len - 2, rng.usize(..len - 2)];
        formula
    }

    fn random_step(&self, rng: &mut Rng) -> Option<Step> {
        let len = self.steps.len();
        let [a, b, c, d] =
            [rng.usize(len - 2..len), rng.usize(..len), rng.usize(..len), rng.usize(..len)];
        match rng.u32(..6) {
            0..3 => {
                Some(Step::Binary(rng.choice([Binary::Add, Binary::Sub, Binary::Mul])?, [a, b]))
            }
            3 => (c != d).then_some(Step::Choice([a, b, c, d])),
            _ => {
                let axes: Vec<_> =
                    (-(self.answers[a].rank as i64)..0).filter(|_| rng.bool()).collect();
                let reducer = rng.choice([Reducer::Sum, Reducer::Sum, Reducer::Max])?;
                (!axes.is_empty()).then(|| Step::Reduce {
                    reducer,
                    of: a,
                    axes,
                    keep: rng.u32(..3) == 0,
                })
            }
        }
    }

    fn push(&mut self, step: Step) {
        let values = |at: usize| &self.answers[at].values;
        let joined = |operands: &[usize], values| Answer {
            values,
            rank: operands.iter().map(|&at| self.answers[at].rank).max().unwrap(),
            has: std::array::from_fn(|axis| operands.iter().any(|&at| self.answers[at].has[axis])),
        };
        let answer = match step {
            Step::Argument(at) => {
                let (argument, rank) = (&self.arguments[at], self.arguments[at].ndim());
                let shape = [&[1; RANK][rank..], argument.shape()].concat();
                let values = argument.clone().into_shape_with_order(shape).unwrap();
                Answer { values, rank, has: std::array::from_fn(|axis| axis + rank >= RANK) }
            }
            Step::Binary(Binary::Add, [a, b]) => joined(&[a, b], values(a) + values(b)),
            Step::Binary(Binary::Sub, [a, b]) => joined(&[a, b], values(a) - values(b)),
            Step::Binary(_, [a, b]) => joined(&[a, b], values(a) * values(b)),
            Step::Choice(operands @ [a, b, c, d]) => {
                let mut chosen = values(a) + values(b) + values(c) + values(d);
                Zip::from(&mut chosen)
                    .and_broadcast(values(a))
                    .and_broadcast(values(b))
                    .and_broadcast(values(c))
                    .and_broadcast(values(d))
                    .for_each(|chosen, a, b, c, d| *chosen = if a < b { *c } else { *d });
                joined(&operands, chosen)
            }
            Step::Reduce { reducer, of, ref axes, keep } => {
                let axes: Vec<_> = axes.iter().map(|axis| (RANK as i64 + axis) as usize).collect();
                let reduce = if reducer == Reducer::Sum { host::sum } else { host::max };
                let mut answer = joined(&[of], reduce(values(of), &axes));
                axes.iter().for_each(|&axis| answer.has[axis] = keep);
                answer
            }
        };
        self.steps.push(step);
        self.answers.push(answer);
    }
}
