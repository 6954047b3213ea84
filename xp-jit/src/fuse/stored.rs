//! Chooses the values that one kernel leaves in memory for later ones, although nothing has reduced them.

use xp_ir::dependence::{Origin, Reach};
use xp_ir::{Op, Value};

use super::dataflow::Dataflow;

/// The most operations that are spent on computing a value again for its neighbours. A trip through memory costs about a
/// quarter of that, but a thread's elements have many of their neighbours in common.
const MOST_OPERATIONS: usize = 400;

/// About how many operations the instruction of each value takes.
fn own_costs(dataflow: &Dataflow) -> Vec<usize> {
    let mut costs = vec![1; dataflow.function.value_count()];
    dataflow.function.body().walk(&mut |instruction| {
        let cost = match instruction.op {
            Op::Constant(_) => 0,
            Op::Math(_) | Op::Cpp(_) | Op::Load => 6,
            Op::Loop(_) => MOST_OPERATIONS,
            _ => 1,
        };
        instruction.results.iter().for_each(|result| costs[result.number()] = cost);
    });
    costs
}

/// The first operand of a neighbour or of a running total that has yet to be stored.
pub(super) fn next(dataflow: &Dataflow) -> Option<Value> {
    let mut costs = Vec::new();
    for (value, along) in dataflow.alongs() {
        let is_stored = match along.op {
            // A failed check ends its thread, for which the later tiles of a scan would wait for ever.
            Op::Running { .. } => dataflow.may_fail([along.of]),
            Op::Neighbour => {
                if costs.is_empty() {
                    costs = own_costs(dataflow);
                }
                let needed: Vec<_> = dataflow.needed([along.of], Reach::Element).collect();
                // Another thread may have updated the neighbour already.
                let is_updated = needed.iter().any(|&one| match dataflow.dependence[one].origin {
                    Origin::Param(position) => dataflow.params[position].is_updated,
                    _ => false,
                });
                let cost: usize = needed.iter().map(|one| costs[one.number()]).sum();
                let others = dataflow.neighbours().filter(|(_, other)| other.of == along.of);
                costs[value.number()] = cost + 1;
                is_updated || cost.saturating_sub(1) * others.count() > MOST_OPERATIONS
            }
            _ => false,
        };
        if is_stored {
            return Some(along.of);
        }
    }
    None
}
