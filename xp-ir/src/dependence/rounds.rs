//! Which start values are left in a loop's variables after many rounds, if the number of rounds is a constant.
//!
//! The condition of such a loop chooses nothing. So after `(a, b) = (b, a)` in each round, `a` holds one of the two start
//! values and has that value's shape, but the loop has not been counted, so nobody knows which. Most loops need nothing
//! from here, since a variable that is computed from itself keeps the shape of its start.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::{Origin, Survey};
use crate::{Instruction, Value};

/// Positions among a loop's parameters.
type Params = BTreeSet<usize>;

/// How many rounds are followed in search of a pattern that repeats.
const ROUNDS: usize = 512;

impl Survey<'_> {
    /// `from` links of the loop's values must be complete, as must those of all earlier values.
    pub(super) fn follow_rounds(&mut self, repeat: &Instruction) {
        let (starts, round) = (&repeat.operands, &repeat.blocks[0]);
        let sources = |&next: &Value| self.params_behind(next, &round.params);
        let takes: Vec<_> = round.yields[1..][..starts.len()].iter().map(sources).collect();
        let all_keep_theirs = takes.iter().enumerate().all(|(at, from)| from.contains(&at));
        if all_keep_theirs || !self.needs_no_argument(round.yields[0]) {
            return;
        }
        let turns = repeating_turns(&takes);
        for (at, param) in round.params.iter().enumerate() {
            let starts_in = |turn: &Vec<Params>| turn[at].iter().map(|&one| starts[one]).collect();
            let mut own: Vec<Vec<_>> = turns.iter().map(starts_in).collect();
            own.dedup();
            let node = &mut self.nodes[param.0];
            node.from.retain(|&value| value != starts[at] || value == round.yields[1 + at]);
            node.after.push(starts[at]);
            match &own[..] {
                [always] => node.from.extend(always),
                _ => node.origin = Origin::InTurns(own),
            }
        }
    }

    /// The parameters of a round that a value is computed from within that round.
    fn params_behind(&self, value: Value, params: &[Value]) -> Params {
        let (mut found, mut seen, mut next) = (Params::new(), FxHashSet::default(), vec![value]);
        while let Some(value) = next.pop() {
            match params.binary_search(&value) {
                Ok(at) => _ = found.insert(at),
                Err(0) => {}
                Err(_) if seen.insert(value) => next.extend(&self.nodes[value.0].from),
                Err(_) => {}
            }
        }
        found
    }

    fn needs_no_argument(&self, value: Value) -> bool {
        let (mut seen, mut next) = (FxHashSet::default(), vec![value]);
        while let Some(value) = next.pop() {
            let node = &self.nodes[value.0];
            if matches!(
                node.origin,
                Origin::Param(_) | Origin::Along(_) | Origin::Spread(_) | Origin::Fitted(_)
            ) {
                return false;
            } else if seen.insert(value) {
                next.extend(&node.from);
            }
        }
        true
    }
}

/// For each of the rounds that repeat in the end: the parameters whose start values each parameter is then computed from.
/// `takes` has the same for a single round. If no pattern is found, no start is certain to be left.
fn repeating_turns(takes: &[Params]) -> Vec<Vec<Params>> {
    let mut turns = vec![takes.to_vec()];
    while turns.len() < ROUNDS {
        let last = &turns[turns.len() - 1];
        let starts = |from: &Params| from.iter().flat_map(|&one| &last[one]).copied().collect();
        let next: Vec<_> = takes.iter().map(starts).collect();
        match turns.iter().position(|turn| *turn == next) {
            Some(first) => return turns.split_off(first),
            None => turns.push(next),
        }
    }
    Vec::new()
}
