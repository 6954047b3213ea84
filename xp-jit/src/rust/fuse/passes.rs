//! Divides a call's work among the fewest kernels.
//!
//! Reductions of one shape along the same axes are a group. A pass does all of a group that are ready;
//! and if its rows stay on chip, those that become ready meanwhile. Everything that leaves the function
//! is a sink. The sinks of one shape go to the last pass that can take them, or else get a pass of
//! their own.

use std::cmp::Reverse;

use super::graph::{Graph, Id, Reductions, members};
use super::pass::{Pass, Sink, Stage, Work};
use super::shapes::Shapes;
use crate::layout::{Shape, covers};
use crate::{Result, bail};

/// How many orders of the groups are tried.
const ORDERS: usize = 64;

struct Group {
    shape: Shape,
    reduced: u64,
    members: Reductions,
    on_chip: bool,
}

/// `stays_on_chip` is asked about a shape, the axes of its rows, and their reductions.
pub(super) fn divide(
    graph: &Graph,
    shapes: &Shapes,
    stays_on_chip: impl Fn(&Shape, u64, Reductions) -> bool,
) -> Result<Vec<Pass>> {
    let results = (0..graph.results.len()).map(Sink::Result);
    let updates = (0..graph.updates.len()).map(Sink::Update);
    let mut sinks: Vec<_> =
        results.chain(updates).chain(graph.acts.iter().map(|&id| Sink::Run(id))).collect();
    check_updates(graph, shapes)?;
    let mut needed = 0;
    for id in sinks.iter().map(|sink| sink.node(graph)).chain(graph.checks.iter().copied()) {
        shapes.of(id)?;
        needed |= graph.nodes[id].takes;
    }
    let mut groups = Vec::<Group>::new();
    for (number, reduction) in graph.reductions.iter().enumerate().rev() {
        if needed >> number & 1 == 0 {
            continue;
        }
        needed |= graph.before(number);
        let (shape, axes) = shapes.along(reduction.along, reduction.node)?;
        let reduced =
            (0..shape.len()).fold(0, |all, at| all | u64::from(shape[at] != 1) << at) & axes;
        match groups.iter_mut().find(|group| group.shape == *shape && group.reduced == reduced) {
            Some(group) => group.members |= 1 << number,
            None => groups.push(Group {
                shape: shape.clone(),
                reduced,
                members: 1 << number,
                on_chip: false,
            }),
        }
    }
    groups.reverse();
    for group in &mut groups {
        group.on_chip = stays_on_chip(&group.shape, group.reduced, group.members);
    }

    let mut checks = graph.checks.clone();
    loop {
        let mut search = Search {
            graph,
            groups: &groups,
            sinks: by_shape(graph, shapes, &sinks)?,
            tried: 0,
            best: None,
        };
        search.extend(&mut Vec::new(), 0);
        let mut passes = search.best.expect("the order of the program is one");
        let mut homeless = None;
        for (position, &id) in checks.iter().enumerate() {
            if !add_check(graph, &mut passes, id, &shapes.of(id)?.shape) {
                homeless = Some(position);
                break;
            }
        }
        let Some(position) = homeless else { return Ok(with_temporaries(graph, passes)) };
        sinks.push(Sink::Run(checks.remove(position)));
    }
}

fn check_updates(graph: &Graph, shapes: &Shapes) -> Result<()> {
    for (position, last) in &graph.updates {
        let (own, new) = (shapes.of_param(*position), shapes.of(last.node)?);
        if own.shape != new.shape {
            let hint = if graph.nodes[last.node].takes == 0 {
                ""
            } else {
                ", and a reduced value keeps its axes, with the extent 1"
            };
            bail!(
                Shape,
                "`{}` has shape {:?}, but is updated with values of shape {:?}; a `&mut` parameter is never broadcast{hint}",
                graph.params[*position].label,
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
fn by_shape(graph: &Graph, shapes: &Shapes, sinks: &[Sink]) -> Result<Vec<Alike>> {
    let mut all = Vec::<Alike>::new();
    for &sink in sinks {
        let node = sink.node(graph);
        let shape = match sink {
            Sink::Result(position) => shapes.of_result(position)?.shape,
            _ => shapes.of(node)?.shape.clone(),
        };
        // What changes the caller's data waits until the checks before it can run in its stage.
        let changes = sink.changes(graph);
        let guards = graph.checks.iter().filter(|&&check| {
            changes
                && check < node
                && shapes.of(check).is_ok_and(|form| covers(&shape, &form.shape))
        });
        let takes =
            guards.fold(graph.nodes[node].takes, |all, &check| all | graph.nodes[check].takes);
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
    graph: &'a Graph,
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
        let (mut stages, mut known) = (Vec::new(), done);
        while stages.is_empty() || group.on_chip {
            let ready =
                members(group.members & !known).filter(|&one| self.graph.before(one) & !known == 0);
            let folds = ready.fold(0, |all, number| all | 1 << number);
            if folds == 0 {
                break;
            }
            stages.push(Stage { folds, sinks: Vec::new() });
            known |= folds;
        }
        let Group { ref shape, reduced, on_chip, .. } = *group;
        let work = Work { stages, post: Stage::default() };
        (known != done).then(|| Pass { shape: shape.clone(), reduced, work, done, on_chip })
    }

    fn with_sinks(&self, mut passes: Vec<Pass>, done: Reductions) -> Vec<Pass> {
        let graph = self.graph;
        for &Alike { ref shape, ref sinks, takes } in &self.sinks {
            // An array is updated only once nothing needs its old values.
            let reads = |pass: &Pass| {
                graph.params_for(pass.work.wanted(graph)).any(|param| updates(graph, sinks, param))
            };
            let first = passes.iter().rposition(reads).unwrap_or(0);
            if !passes[first..].iter_mut().rev().any(|pass| pass.host(shape, takes, sinks)) {
                let work = Work {
                    stages: vec![Stage { folds: 0, sinks: sinks.clone() }],
                    post: Stage::default(),
                };
                passes.push(Pass { shape: shape.clone(), reduced: 0, work, done, on_chip: false });
            }
        }
        passes
    }
}

fn updates(graph: &Graph, sinks: &[Sink], param: usize) -> bool {
    sinks.iter().any(|sink| matches!(*sink, Sink::Update(at) if graph.updates[at].0 == param))
}

/// Returns whether any pass can run it.
fn add_check(graph: &Graph, passes: &mut [Pass], id: Id, shape: &Shape) -> bool {
    let params: Vec<_> = graph.params_for([id]).collect();
    let overwrites = |pass: &Pass| {
        pass.work.all().any(|stage| params.iter().any(|&param| updates(graph, &stage.sinks, param)))
    };
    let end = passes.iter().position(overwrites).map_or(passes.len(), |last| last + 1);
    let passes = &mut passes[..end];
    let hosts =
        passes.iter_mut().filter_map(|pass| pass.check(graph, id, shape, false).then_some(()));
    hosts.count() > 0 || passes.iter_mut().any(|pass| pass.check(graph, id, shape, true))
}

fn with_temporaries(graph: &Graph, mut passes: Vec<Pass>) -> Vec<Pass> {
    let mut later = 0;
    for pass in passes.iter_mut().rev() {
        pass.work.post.sinks.extend(members(later & pass.work.folds()).map(Sink::Temporary));
        later = pass.work.wanted(graph).fold(later, |all, id| all | graph.nodes[id].takes);
    }
    passes
}
