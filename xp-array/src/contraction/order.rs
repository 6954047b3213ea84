//! Chooses the order in which the terms of a product are contracted.

use super::term::{Extents, Set};

/// Up to so many terms, every order is tried. That takes 3 to the power of their number.
const SEARCHED: usize = 10;

/// The contraction of two terms. The given terms are numbered from 0, and each step's result gets the next number.
pub(super) struct Step {
    pub pair: [usize; 2],
    /// The labels of its result.
    pub kept: Set,
}

/// The steps that leave one term of those with these sets of labels.
pub(super) fn steps(sets: Vec<Set>, wanted: Set, extents: &Extents) -> Vec<Step> {
    let mut plan = Plan {
        next: sets.len(),
        terms: sets.into_iter().enumerate().collect(),
        wanted,
        steps: Vec::new(),
    };
    while plan.terms.len() > SEARCHED {
        plan.take_most_shrinking_pair(extents);
    }
    let all = (1usize << plan.terms.len()) - 1;
    let kept: Vec<_> = (0..=all).map(|group| plan.kept(|at| group >> at & 1 == 1)).collect();
    // For each group of terms, the fewest multiplications that contract it, and the part of it that is then contracted apart.
    let mut best = vec![(0.0, 0); all + 1];
    for group in (1..=all).filter(|group| !group.is_power_of_two()) {
        let parts =
            std::iter::successors(Some((group - 1) & group), |part| Some((part - 1) & group))
                .take_while(|&part| part > group ^ part);
        let with_cost = |part: usize| {
            (
                best[part].0
                    + best[group ^ part].0
                    + extents.product(kept[part] | kept[group ^ part]),
                part,
            )
        };
        best[group] = parts
            .map(with_cost)
            .min_by(|a, b| f64::total_cmp(&a.0, &b.0))
            .expect("two terms can be parted");
    }
    plan.contract(all, &best, &kept);
    plan.steps
}

struct Plan {
    /// The number and the labels of each term that no step has used yet.
    terms: Vec<(usize, Set)>,
    wanted: Set,
    steps: Vec<Step>,
    next: usize,
}

impl Plan {
    /// The labels of some terms that another term or the result has too.
    fn kept(&self, is_inside: impl Fn(usize) -> bool) -> Set {
        let labels = |side: bool| {
            self.terms
                .iter()
                .enumerate()
                .filter(|(at, _)| is_inside(*at) == side)
                .fold(0, |all, (_, term)| all | term.1)
        };
        labels(true) & (labels(false) | self.wanted)
    }

    fn add(&mut self, pair: [usize; 2], kept: Set) -> usize {
        self.steps.push(Step { pair, kept });
        self.next += 1;
        self.next - 1
    }

    fn take_most_shrinking_pair(&mut self, extents: &Extents) {
        let pairs =
            (0..self.terms.len()).flat_map(|later| (0..later).map(move |earlier| [earlier, later]));
        let with_growth = |pair: [usize; 2]| {
            let kept = self.kept(|at| pair.contains(&at));
            (
                extents.product(kept)
                    - pair.iter().map(|&at| extents.product(self.terms[at].1)).sum::<f64>(),
                pair,
                kept,
            )
        };
        let (_, [earlier, later], kept) = pairs
            .map(with_growth)
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .expect("there are several terms");
        let pair = [self.terms[earlier].0, self.terms.remove(later).0];
        self.terms[earlier] = (self.add(pair, kept), kept);
    }

    /// Adds the steps for a group of terms, and gives the number of their result.
    fn contract(&mut self, group: usize, best: &[(f64, usize)], kept: &[Set]) -> usize {
        if group.is_power_of_two() {
            return self.terms[group.ilog2() as usize].0;
        }
        let pair =
            [group ^ best[group].1, best[group].1].map(|part| self.contract(part, best, kept));
        self.add(pair, kept[group])
    }
}
