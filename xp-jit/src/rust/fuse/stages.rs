//! The C++ of one pass: a function for each stage, with the nodes that it needs.

use std::fmt::Write;

use super::graph::{Graph, Id, Kind, Named, Node, Reduction, Reductions, members};
use super::pass::{Sink, Stage, Work};
use super::template::Reducer;
use crate::engine::signature::{Param, Type};

/// Something that an engine walks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    Param(usize),
    Result(usize),
    /// By the number of its reduction.
    Temporary(usize),
    /// Along the axes of this node.
    Position(Id),
}

/// The nodes' C++, in a function that has `context`. `supply` gives the values that are no code.
pub(super) fn lines(
    graph: &Graph,
    ids: &[Id],
    context: &str,
    mut supply: impl FnMut(Id) -> String,
) -> String {
    let (mut text, mut place) = (String::new(), None);
    for (frame, (file, site)) in graph.frames.iter().enumerate() {
        if ids.iter().any(|&id| graph.nodes[id].code.contains(&format!("_xp{frame}("))) {
            let _ = writeln!(text, "    const rs::Site _xp{frame}{{{context}, {file:?}, {site}}};");
        }
    }
    for &id in ids {
        let Node { kind, ref code, frame, line, .. } = graph.nodes[id];
        match kind {
            Kind::Code | Kind::Effect if code.contains(['(', '{']) => {
                let file = graph.frames[frame].0;
                let _ = match place.replace(file) == Some(file) {
                    true => write!(text, "#line {line}\n{code}"),
                    false => write!(text, "#line {line} {file:?}\n{code}"),
                };
            }
            Kind::Code | Kind::Effect => text += code,
            _ => _ = writeln!(text, "    auto {code} = {};", supply(id)),
        }
    }
    text
}

/// What the stages over elements, or the one over rows, are handed.
#[derive(Default)]
pub(super) struct Operands(pub Vec<(Source, bool)>);

pub(super) struct Writer<'a> {
    pub graph: &'static Graph,
    pub work: &'a Work,
    /// For each parameter, whether it is one.
    pub arrays: &'a [bool],
}

impl Operands {
    /// Its C++ name.
    fn get(&mut self, graph: &Graph, source: Source, written: bool) -> String {
        match self.0.iter_mut().find(|(known, _)| *known == source) {
            Some((_, before)) => *before |= written,
            None => self.0.push((source, written)),
        }
        name(graph, source)
    }

    /// For an engine's signature, in which no two may have one name.
    pub(super) fn params(&self, graph: &'static Graph, prefix: &str) -> Vec<Param> {
        let param = |&(source, written)| {
            let ty = match source {
                Source::Param(position) => {
                    Type::Declared(graph.params[position].ty.as_str().into())
                }
                Source::Result(position) => {
                    Type::Declared(graph.results[position].1.ty.as_str().into())
                }
                Source::Temporary(number) => {
                    Type::Declared(graph.reductions[number].kept.ty.as_str().into())
                }
                Source::Position(_) => Type::Position,
            };
            Param { name: prefix.to_owned() + &name(graph, source), ty, raw: false, written }
        };
        self.0.iter().map(param).collect()
    }

    /// As a function's parameters, each after a comma.
    fn declared(&self, graph: &'static Graph) -> String {
        let declare = |Param { name, ty, written, .. }: Param| match ty {
            Type::Declared(ty) => format!(", {}{ty}& {name}", if written { "" } else { "const " }),
            _ => format!(", usize {name}"),
        };
        self.params(graph, "").into_iter().map(declare).collect()
    }
}

fn name(graph: &Graph, source: Source) -> String {
    match source {
        Source::Param(position) => format!("_in_{}", graph.params[position].name),
        Source::Result(position) => format!("_out{position}"),
        Source::Temporary(number) => format!("_kept{number}"),
        Source::Position(id) => format!("_at{id}"),
    }
}

/// Its struct in include/xp/rust/reducers.cuh.
fn reducer(Reduction { reducer, ty, .. }: &Reduction) -> String {
    format!("rs::reduce::{reducer:?}<{ty}>")
}

/// A single total stands alone, since g++ does not vectorise copies of a struct.
fn member(totals: &str, folds: Reductions, number: usize) -> String {
    if folds.is_power_of_two() { totals.into() } else { format!("{totals}._{number}") }
}

impl Writer<'_> {
    /// The statements of a function that leaves the wanted values in their variables.
    fn slice(&self, wanted: impl Iterator<Item = Id>, operands: &mut Operands) -> String {
        let graph = self.graph;
        lines(graph, &graph.slice(wanted), "_given._context", |id| match graph.nodes[id].kind {
            Kind::Param(position) if self.arrays[position] => {
                operands.get(graph, Source::Param(position), false)
            }
            Kind::Param(position) => format!("_given.{}", graph.params[position].name),
            Kind::Coordinate(_) => operands.get(graph, Source::Position(id), false),
            Kind::Count(_) => format!("_given._count{id}"),
            Kind::Reduced(number) => {
                match self.work.stages.iter().position(|stage| stage.folds >> number & 1 == 1) {
                    Some(level) => {
                        let reduction = &graph.reductions[number];
                        let count = if reduction.reducer == Reducer::Mean {
                            format!(", _given._count{id}")
                        } else {
                            String::new()
                        };
                        let total = member(
                            &format!("_totals{level}"),
                            self.work.stages[level].folds,
                            number,
                        );
                        format!("{}::finish({total}{count})", reducer(reduction))
                    }
                    None => operands.get(graph, Source::Temporary(number), false) + ".value",
                }
            }
            Kind::Code | Kind::Effect => unreachable!("it is code"),
        })
    }

    fn stage(&self, stage: &Stage, operands: &mut Operands) -> String {
        let graph = self.graph;
        let mut text = self.slice(stage.wanted(graph), operands);
        for &sink in &stage.sinks {
            let (source, part, value) = match sink {
                Sink::Result(at) => (Source::Result(at), "", &graph.results[at].0.name),
                Sink::Update(at) => {
                    (Source::Param(graph.updates[at].0), "", &graph.updates[at].1.name)
                }
                Sink::Temporary(number) => {
                    (Source::Temporary(number), ".value", &graph.nodes[sink.node(graph)].code)
                }
                Sink::Run(_) => continue,
            };
            let _ = writeln!(text, "    {}{part} = {value};", operands.get(graph, source, true));
        }
        if stage.folds != 0 {
            let elements = self.each(stage.folds, |_, reduction| {
                let at = reduction
                    .reducer
                    .needs_positions()
                    .then(|| operands.get(graph, Source::Position(reduction.node), false));
                format!(
                    "{}::of({}{})",
                    reducer(reduction),
                    reduction.operand,
                    at.map_or(String::new(), |at| format!(", {at}"))
                )
            });
            let _ = writeln!(text, "    return {elements};");
        }
        text
    }

    /// Totals, with a member for each of the reductions.
    fn each(&self, folds: Reductions, mut item: impl FnMut(usize, &Reduction) -> String) -> String {
        let items: Vec<_> =
            members(folds).map(|number| item(number, &self.graph.reductions[number])).collect();
        if items.len() == 1 { items.concat() } else { format!("{{{}}}", items.join(", ")) }
    }

    pub(super) fn has_identity(&self, folds: Reductions) -> bool {
        members(folds).all(|number| self.graph.reductions[number].combine.is_none())
    }

    /// The type of one stage's totals, and the functions on them.
    fn totals(&self, level: usize, folds: Reductions) -> String {
        let (ty, reductions) = (format!("_xp_totals{level}"), &self.graph.reductions);
        let total = |number: usize| reducer(&reductions[number]) + "::Total";
        let mut text = if folds.is_power_of_two() {
            format!("\ntypedef {} {ty};\n", total(folds.ilog2() as usize))
        } else {
            let fields: String = members(folds)
                .map(|number| format!("    {} _{number};\n", total(number)))
                .collect();
            let copies: String =
                members(folds).map(|number| format!(" _{number} = from._{number};")).collect();
            format!(
                "\nstruct {ty} {{\n{fields}    XP_FN void operator=(const {ty}& from) {{{copies} }}\n}};\n"
            )
        };
        if self.has_identity(folds) {
            let identities =
                self.each(folds, |_, reduction| format!("{}::identity()", reducer(reduction)));
            let _ = writeln!(text, "\nXP_FN {ty} _xp_identity{level}() {{ return {identities}; }}");
        }
        let closures =
            members(folds).filter_map(|number| Some(reductions[number].combine.as_ref()?.node));
        let closures = self.slice(closures, &mut Operands::default());
        let combined = self.each(folds, |number, reduction| {
            let combine = reduction.combine.as_ref().map(|Named { name, .. }| name.clone());
            let [a, b] = ["_a", "_b"].map(|totals| member(totals, folds, number));
            format!("{}({a}, {b})", combine.unwrap_or(reducer(reduction) + "::combine"))
        });
        let head =
            format!("XP_FN {ty} _xp_combine{level}(const _xp_given& _given, {ty} _a, {ty} _b)");
        text + &format!("\n{head} {{\n{closures}    return {combined};\n}}\n")
    }

    /// All functions, and the operands of the elements and of the rows.
    pub(super) fn functions(&self) -> (String, [Operands; 2]) {
        let [mut elements, mut rows] = <[Operands; 2]>::default();
        let bodies: Vec<_> =
            self.work.stages.iter().map(|stage| self.stage(stage, &mut elements)).collect();
        let (mut text, mut params) = (String::new(), "const _xp_given& _given".to_owned());
        for (level, (stage, body)) in self.work.stages.iter().zip(bodies).enumerate() {
            let head = format!("_xp_stage{level}({params}{})", elements.declared(self.graph));
            if stage.folds == 0 {
                let _ = write!(text, "\nXP_FN void {head} {{\n{body}}}\n");
            } else {
                text += &self.totals(level, stage.folds);
                let _ = write!(text, "\nXP_FN _xp_totals{level} {head} {{\n{body}}}\n");
                let _ = write!(params, ", const _xp_totals{level}& _totals{level}");
            }
        }
        if !self.work.post.sinks.is_empty() {
            let body = self.stage(&self.work.post, &mut rows);
            let _ = write!(
                text,
                "\nXP_FN void _xp_finish({params}{}) {{\n{body}}}\n",
                rows.declared(self.graph)
            );
        }
        (text, [elements, rows])
    }

    /// See `engine::rows::OPERATION`.
    pub(super) fn along_rows(&self) -> String {
        let (mut text, mut known) = (String::new(), "_xp._given".to_owned());
        let calling = |function: &str, known: &str| {
            format!("[XP_CAPTURE](auto&&... at) XP_INLINE {{ return {function}({known}, at...); }}")
        };
        for (level, Stage { folds, .. }) in self.work.stages.iter().enumerate() {
            let stage = calling(&format!("_xp_stage{level}"), &known);
            if *folds == 0 {
                let _ = writeln!(text, "        each({stage});");
                continue;
            }
            let mut functions = vec![stage, calling(&format!("_xp_combine{level}"), "_xp._given")];
            functions.extend(self.has_identity(*folds).then(|| format!("_xp_identity{level}()")));
            let functions = functions.join(",\n            ");
            let _ = writeln!(
                text,
                "        const auto totals{level} = fold(xp::level<_xp_totals{level}>(\n            {functions}));"
            );
            let _ = write!(known, ", totals{level}");
        }
        if !self.work.post.sinks.is_empty() {
            let _ = writeln!(text, "        once({});", calling("_xp_finish", &known));
        }
        text
    }
}
