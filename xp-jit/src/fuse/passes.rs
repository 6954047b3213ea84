//! Divides a call's work among the fewest kernels.
//!
//! Reductions of one kind and shape along the same axes are a group. A pass does all of a group that are ready;
//! and if its rows stay on chip, those that become ready meanwhile. Everything that leaves the function
//! is a sink. The sinks of one shape go to the last pass that can take them, or else get a pass of
//! their own.

use std::cmp::Reverse;

use xp_ir::dependence::Reach;
use xp_ir::{Op, Value};

use super::dataflow::{Dataflow, Reductions, members};
use super::pass::{Kind, Pass, Sink, Stage};
use super::shapes::{Shapes, ValueShape};
use super::short::{self, Short, Shortened};
use super::{columns, neighbours};
use crate::layout::{Shape, covers};
use crate::{Result, bail};

/// How many orders of the groups are tried.
const ORDERS: usize = 64;

struct Group {
    kind: Kind,
    shape: Shape,
    reduced: u64,
    members: Reductions,
    on_chip: bool,
    is_paired: bool,
}

/// `stays_on_chip` is asked about a shape, the axes of its rows, and their reductions. `teams` is that of
/// [`columns::join`].
pub(super) fn divide(
    dataflow: &Dataflow,
    shapes: &Shapes,
    stays_on_chip: impl Fn(&Shape, u64, Reductions) -> bool,
    teams: impl Fn(&Pass, &Pass) -> Option<usize>,
) -> Result<Vec<Pass>> {
    let (none, shifted) = (Short::default(), neighbours::shifted_reductions(dataflow, shapes));
    let mut shortened = Shortened { dataflow, short: &none, shifted };
    let mut passes = divide_shortened(shortened, false, shapes, &stays_on_chip)?;
    let chosen = short::choose(dataflow, shapes, &passes)?;
    if let Some((short, axis, is_paired)) = &chosen {
        shortened.short = short;
        passes = divide_shortened(shortened, *is_paired, shapes, &stays_on_chip)?;
        let takers = passes.iter_mut().filter(|pass| pass.work.short == *short);
        takers.for_each(|pass| pass.short_axis = Some(*axis));
    } else {
        columns::join(shortened, &mut passes, teams);
        passes = completed(shortened, passes);
    }
    passes.iter_mut().try_for_each(|pass| short::fold_within(dataflow, shapes, pass))?;
    Ok(passes)
}

fn divide_shortened(
    shortened: Shortened,
    is_paired: bool,
    shapes: &Shapes,
    stays_on_chip: impl Fn(&Shape, u64, Reductions) -> bool,
) -> Result<Vec<Pass>> {
    let dataflow = shortened.dataflow;
    let results = (0..dataflow.results.len()).map(Sink::Result);
    let updates = (0..dataflow.updates.len()).map(Sink::Update);
    let mut sinks: Vec<_> =
        results.chain(updates).chain(dataflow.acts.iter().map(|&value| Sink::Run(value))).collect();
    check_updates(dataflow, shapes)?;
    let mut needed = 0;
    for value in
        sinks.iter().map(|sink| sink.value(dataflow)).chain(dataflow.checks.iter().copied())
    {
        shapes.of(value)?;
        needed |= shortened.waits_for(value);
    }
    let mut groups = Vec::<Group>::new();
    for (number, &reduction) in dataflow.reductions.iter().enumerate().rev() {
        if needed >> number & 1 == 0 {
            continue;
        }
        needed |= shortened.waits_for(dataflow.operand(number));
        let (ValueShape { shape, .. }, axes) = shapes.along(reduction)?;
        let reduced =
            (0..shape.len()).fold(0, |all, at| all | u64::from(shape[at] != 1) << at) & axes;
        let kind = Kind::of(dataflow, 1 << number);
        let is_alike = |group: &&mut Group| {
            (group.kind, &group.shape, group.reduced) == (kind, shape, reduced)
                && dataflow.runs_backward(group.members.trailing_zeros() as usize)
                    == dataflow.runs_backward(number)
        };
        match groups.iter_mut().find(is_alike) {
            Some(group) => group.members |= 1 << number,
            None => groups.push(Group {
                kind,
                shape: shape.clone(),
                reduced,
                members: 1 << number,
                on_chip: false,
                is_paired: false,
            }),
        }
    }
    groups.reverse();
    for group in &mut groups {
        let takes = members(group.members).fold(0, |all, number| all | dataflow.before(number));
        group.is_paired = is_paired && takes & shortened.short.reductions != 0;
        group.on_chip = group.kind == Kind::Fold
            && !group.is_paired
            && stays_on_chip(&group.shape, group.reduced, group.members);
    }

    let mut checks = dataflow.checks.clone();
    loop {
        let mut search = Search {
            dataflow: shortened,
            groups: &groups,
            sinks: by_shape(shortened, shapes, &sinks)?,
            tried: 0,
            best: None,
        };
        search.extend(&mut Vec::new(), 0);
        let mut passes = search.best.expect("the order of the program is one");
        let mut homeless = None;
        for (position, &value) in checks.iter().enumerate() {
            if !add_check(shortened, &mut passes, value, &shapes.of(value)?.shape) {
                homeless = Some(position);
                break;
            }
        }
        let Some(position) = homeless else { return Ok(completed(shortened, passes)) };
        sinks.push(Sink::Run(checks.remove(position)));
    }
}

fn check_updates(dataflow: &Dataflow, shapes: &Shapes) -> Result<()> {
    for (position, last) in &dataflow.updates {
        let (own, new) = (shapes.of_param(*position), shapes.of(*last)?);
        if own.shape != new.shape {
            let hint = if dataflow.takes(*last) == 0 {
                ""
            } else {
                ", and a reduced value keeps its axes, with the extent 1"
            };
            bail!(
                Shape,
                "`{}` has shape {:?}, but is updated with values of shape {:?}; a `&mut` parameter is never broadcast{hint}",
                dataflow.params[*position].name,
                own.own_shape(),
                &new.shape[new.shape.iter().take_while(|&&extent| extent == 1).count()..]
            );
        }
    }
    Ok(())
}

/// Sinks of one shape, and the reductions that they wait for.
struct Alike {
    shape: Shape,
    sinks: Vec<Sink>,
    takes: Reductions,
}

/// The larger come first. They may read a smaller array that is updated, but not the other way round.
fn by_shape(shortened: Shortened, shapes: &Shapes, sinks: &[Sink]) -> Result<Vec<Alike>> {
    let dataflow = shortened.dataflow;
    let mut all = Vec::<Alike>::new();
    for &sink in sinks {
        let value = sink.value(dataflow);
        let shape = match sink {
            Sink::Result(position) => shapes.of_result(position)?.shape,
            _ => shapes.of(value)?.shape.clone(),
        };
        // What changes the caller's data waits until the checks before it can run in its stage.
        let changes = sink.changes(dataflow);
        let guards = dataflow.checks.iter().filter(|&&check| {
            changes && check < value && shapes.of(check).is_ok_and(|its| covers(&shape, &its.shape))
        });
        let takes = guards.chain([&value]).fold(0, |all, &one| all | shortened.waits_for(one));
        match all.iter_mut().find(|alike| alike.shape == shape) {
            Some(alike) => {
                alike.sinks.push(sink);
                alike.takes |= takes;
            }
            None => all.push(Alike { shape, sinks: vec![sink], takes }),
        }
    }
    all.sort_by_key(|alike| Reverse(alike.shape.iter().filter(|&&extent| extent != 1).count()));
    Ok(all)
}

struct Search<'a> {
    dataflow: Shortened<'a>,
    groups: &'a [Group],
    sinks: Vec<Alike>,
    tried: usize,
    best: Option<Vec<Pass>>,
}

impl Search<'_> {
    /// Tries each group that has something ready as the next pass.
    fn extend(&mut self, passes: &mut Vec<Pass>, done: Reductions) {
        let mut next: Vec<_> =
            self.groups.iter().filter_map(|group| Some((group, self.pass(group, done)?))).collect();
        if next.is_empty() {
            let whole = self.with_sinks(passes.clone(), done);
            self.best = self.best.take().into_iter().chain([whole]).min_by_key(Vec::len);
            self.tried += 1;
        }
        // A group that can be finished loses nothing by going first.
        next.sort_by_key(|(group, pass)| group.members & !(done | pass.work.folds()) != 0);
        for (_, pass) in next {
            if self.tried < ORDERS {
                let done = done | pass.work.folds();
                passes.push(pass);
                self.extend(passes, done);
                passes.pop();
            }
        }
    }

    fn pass(&self, group: &Group, done: Reductions) -> Option<Pass> {
        let (mut stages, mut folded, dataflow) = (Vec::new(), done, self.dataflow);
        while stages.is_empty() || group.on_chip {
            let known = done | (folded & !dataflow.of_other_rows());
            let ready = members(group.members & !folded)
                .filter(|&one| dataflow.waits_for(dataflow.operand(one)) & !known == 0);
            // A total may be twice as large as its result, and a scan has only so much room.
            let mut bytes = 0;
            let has_room = |&number: &usize| {
                let is_first = bytes == 0;
                bytes += 2 * dataflow.function.type_of(dataflow.reductions[number]).size().max(4);
                group.kind != Kind::Scan || is_first || bytes <= Op::RUNNING_BYTES / 2
            };
            let folds = ready.take_while(has_room).fold(0, |all, number| all | 1 << number);
            if folds == 0 {
                break;
            }
            stages.push(Stage { folds, ..Stage::default() });
            folded |= folds;
        }
        let Group { ref shape, reduced, on_chip, is_paired, .. } = *group;
        (folded != done).then(|| Pass {
            on_chip,
            is_paired,
            ..Pass::new(shape.clone(), reduced, stages, done)
        })
    }

    fn with_sinks(&self, mut passes: Vec<Pass>, done: Reductions) -> Vec<Pass> {
        let dataflow = self.dataflow.dataflow;
        for &Alike { ref shape, ref sinks, takes } in &self.sinks {
            // An array is updated only once nothing needs its old values.
            let reads = |pass: &Pass| {
                dataflow
                    .params_for(pass.work.wanted(dataflow), Reach::Kernel)
                    .any(|param| updates(dataflow, sinks, param))
            };
            let first = passes.iter().rposition(reads).unwrap_or(0);
            if !passes[first..]
                .iter_mut()
                .rev()
                .any(|pass| pass.host(self.dataflow, shape, takes, sinks))
            {
                let stage = Stage { sinks: sinks.clone(), ..Stage::default() };
                passes.push(Pass::new(shape.clone(), 0, vec![stage], done));
            }
        }
        passes
    }
}

fn updates(dataflow: &Dataflow, sinks: &[Sink], param: usize) -> bool {
    sinks.iter().any(|sink| matches!(*sink, Sink::Update(at) if dataflow.updates[at].0 == param))
}

/// Returns whether any pass can run it.
fn add_check(dataflow: Shortened, passes: &mut [Pass], value: Value, shape: &Shape) -> bool {
    let params: Vec<_> = dataflow.params_for([value], Reach::Kernel).collect();
    let overwrites = |pass: &Pass| {
        pass.work
            .all()
            .any(|stage| params.iter().any(|&param| updates(&dataflow, &stage.sinks, param)))
    };
    let end = passes.iter().position(overwrites).map_or(passes.len(), |last| last + 1);
    let passes = &mut passes[..end];
    let hosts = passes
        .iter_mut()
        .filter_map(|pass| pass.check(dataflow, value, shape, false).then_some(()));
    hosts.count() > 0 || passes.iter_mut().any(|pass| pass.check(dataflow, value, shape, true))
}

/// Gives each pass the temporaries that later ones take from it, and the short reductions if it takes any.
fn completed(shortened: Shortened, mut passes: Vec<Pass>) -> Vec<Pass> {
    let (dataflow, mut later) = (shortened.dataflow, 0);
    for pass in passes.iter_mut().rev() {
        pass.work.post.sinks.retain(|sink| !matches!(sink, Sink::Temporary(_)));
        pass.work.post.sinks.extend(members(later & pass.work.folds()).map(Sink::Temporary));
        let takes = pass.work.wanted(dataflow).fold(0, |all, value| all | dataflow.takes(value));
        let [short, handed] = shortened.reach(takes);
        later |= handed;
        if short != 0 {
            pass.work.short = shortened.short.clone();
        }
    }
    passes
}
