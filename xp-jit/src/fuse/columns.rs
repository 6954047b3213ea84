//! Sums along columns in the pass that goes along the rows, as in the backward pass of a norm.
//!
//! Each team of threads then takes many rows in turn, and adds their elements to partial sums of its own, one for each column.
//! What is left of the columns' pass only adds up the teams' partial sums.

use xp_ir::Reducer;

use super::dataflow::{Dataflow, members};
use super::pass::{Pass, Sink, Stage};
use super::short::Shortened;

/// Whether `columns` can be done within `rows`, which is next to it.
fn fits(dataflow: Shortened, rows: &Pass, columns: &Pass) -> bool {
    let [stage] = &columns.work.stages[..] else { return false };
    let long = (0..rows.shape.len()).fold(0, |all, at| all | u64::from(rows.shape[at] != 1) << at);
    let adds = |number| {
        dataflow.is_fold(number) && matches!(dataflow.reducer(number), Reducer::Sum | Reducer::Mean)
    };
    let from_other_rows = rows.work.folds() & dataflow.of_other_rows();
    rows.shape == columns.shape
        && rows.on_chip
        && [rows.teams, columns.teams] == [None; 2]
        && rows.reduced != 0
        && columns.reduced != 0
        && rows.reduced ^ columns.reduced == long
        && rows.reduced & columns.reduced == 0
        && members(stage.folds).all(adds)
        && stage.wanted(&dataflow).all(|value| dataflow.takes(value) & from_other_rows == 0)
}

/// Whether two passes may change places.
fn commute(dataflow: &Dataflow, first: &Pass, second: &Pass) -> bool {
    let mut sinks =
        [first, second].into_iter().flat_map(|pass| pass.work.all()).flat_map(|stage| &stage.sinks);
    second.work.wanted(dataflow).all(|value| dataflow.takes(value) & first.work.folds() == 0)
        && !sinks.any(|sink| sink.changes(dataflow))
}

/// Joins such passes. `teams` is asked about the two, and gives the number of teams if that pays.
pub(super) fn join(
    dataflow: Shortened,
    passes: &mut [Pass],
    teams: impl Fn(&Pass, &Pass) -> Option<usize>,
) {
    for at in 1..passes.len() {
        let [first, second] = &mut passes[at - 1..=at] else { unreachable!("there are two") };
        let count = |rows, columns| fits(dataflow, rows, columns).then(|| teams(rows, columns))?;
        let count = match (count(first, second), count(second, first)) {
            (Some(count), _) => count,
            (_, Some(count)) if commute(&dataflow, first, second) => {
                std::mem::swap(first, second);
                count
            }
            _ => continue,
        };
        let (rows, columns) = (first, second);
        let stage = &mut columns.work.stages[0];
        // Only the last stage over a row can write.
        let mut sinks = match &mut rows.work.stages[..] {
            [only] => std::mem::take(&mut only.sinks),
            _ => rows.work.stages.pop_if(|last| last.folds == 0).unwrap_or_default().sinks,
        };
        sinks.extend(stage.sinks.drain(..).chain(members(stage.folds).map(Sink::Partial)));
        rows.work.stages.push(Stage { sinks, ..Stage::default() });
        stage.takes_partials = true;
        for axis in members(columns.reduced.into()) {
            columns.shape[axis] = 1;
        }
        columns.shape[columns.reduced.trailing_zeros() as usize] = count;
        (rows.teams, columns.teams) = (Some(count), Some(count));
    }
}
