//! The C++ of one pass: a function for each stage, with the slice of the fused function that the stage needs.

use std::fmt::Write;

use xp_ir::dependence::Origin;
use xp_ir::{Op, Reducer, Type, Value};

use super::dataflow::{Dataflow, Reductions, members};
use super::kernel::{Storage, temporary_dtype};
use super::pass::{Sink, Stage, Work};
use crate::DType;
use crate::cpp::{Program, Writer, identifier};
use crate::engine::signature::{self, Param};

/// Something that an engine walks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    Param(usize),
    Result(usize),
    /// The array of a reduction's results, by the number of the reduction.
    Temporary(usize),
    /// The position along the axes of this coordinate or reduction.
    Position(Value),
}

/// What the stages over elements are handed, or the stage over rows. Each source comes with whether it is written.
#[derive(Default)]
pub(super) struct Operands(pub Vec<(Source, bool)>);

#[derive(Clone, Copy)]
pub(super) struct Stages<'a> {
    pub dataflow: &'a Dataflow,
    pub work: &'a Work,
    pub storage: &'a Storage,
}

/// The member of `_xp_given` for a parameter that is no array.
pub(super) fn param_name(dataflow: &Dataflow, position: usize) -> String {
    format!("{}_{position}", identifier(&dataflow.params[position].name))
}

/// A single total stands alone, since g++ does not vectorise copies of a struct.
fn member(totals: &str, folds: Reductions, number: usize) -> String {
    if folds.is_power_of_two() { totals.into() } else { format!("{totals}._{number}") }
}

impl Stages<'_> {
    fn name(self, source: Source) -> String {
        match source {
            Source::Param(position) => format!("_in_{}", param_name(self.dataflow, position)),
            Source::Result(position) => format!("_out{position}"),
            Source::Temporary(number) => format!("_kept{number}"),
            Source::Position(value) => format!("_at{}", value.number()),
        }
    }

    /// Notes that a source is used, and gives its C++ name.
    fn operand(self, operands: &mut Operands, source: Source, written: bool) -> String {
        match operands.0.iter_mut().find(|(known, _)| *known == source) {
            Some((_, before)) => *before |= written,
            None => operands.0.push((source, written)),
        }
        self.name(source)
    }

    /// For an array of 16-bit floats that stands for one of `f32`, the type of its elements.
    fn narrow_type(self, source: Source) -> Option<Type> {
        let (ty, dtype) = match source {
            Source::Param(position) => {
                (&self.dataflow.params[position].ty, self.storage.params[position]?)
            }
            Source::Result(at) => (
                self.dataflow.function.type_of(self.dataflow.results[at]),
                self.storage.results[at],
            ),
            _ => return None,
        };
        (*ty == Type::F32 && dtype != DType::F32).then(|| dtype.ir_type()).flatten()
    }

    /// The operands as parameters of an engine, in whose signature no two may have one name.
    pub(super) fn params(
        self,
        program: &mut Program,
        operands: &Operands,
        prefix: &str,
    ) -> Vec<Param> {
        let Dataflow { function, params, results, reductions, .. } = self.dataflow;
        let param = |&(source, written): &(Source, bool)| {
            let declared = match (source, self.narrow_type(source)) {
                (_, Some(narrow)) => Some(program.ty(&narrow)),
                (Source::Param(position), _) => Some(program.ty(&params[position].ty)),
                (Source::Result(position), _) => {
                    Some(program.ty(function.type_of(results[position])))
                }
                (Source::Temporary(number), _) => {
                    program.include("rust/reducers");
                    let ty = function.type_of(reductions[number]);
                    Some(format!(
                        "rs::reduce::Slot<{}, {}>",
                        program.ty(ty),
                        temporary_dtype(ty).size()
                    ))
                }
                (Source::Position(_), _) => None,
            };
            let ty = declared
                .map_or(signature::Type::Position, |ty| signature::Type::Declared(ty.into()));
            Param { name: prefix.to_owned() + &self.name(source), ty, raw: false, written }
        };
        operands.0.iter().map(param).collect()
    }

    /// The operands as parameters of a function, each after a comma.
    fn declared(self, program: &mut Program, operands: &Operands) -> String {
        let declare = |Param { name, ty, written, .. }: Param| match ty {
            signature::Type::Declared(ty) => {
                format!(", {}{ty}& {name}", if written { "" } else { "const " })
            }
            _ => format!(", usize {name}"),
        };
        self.params(program, operands, "").into_iter().map(declare).collect()
    }

    /// A reduction's struct in include/xp/rust/reducers.cuh.
    fn reducer(self, program: &mut Program, number: usize) -> String {
        program.include("rust/reducers");
        let ty = program.ty(self.dataflow.function.type_of(self.dataflow.operand(number)));
        format!("rs::reduce::{:?}<{ty}>", self.dataflow.reducer(number))
    }

    /// The C++ of a parameter, a reduction, a count or a coordinate.
    fn supplied(self, program: &mut Program, operands: &mut Operands, value: Value) -> String {
        let count = format!("_given._count{}", value.number());
        let number = match &self.dataflow.dependence[value].origin {
            &Origin::Param(position) if self.storage.params[position].is_some() => {
                let widening = self.narrow_type(Source::Param(position)).map_or("", |_| ".wide()");
                return self.operand(operands, Source::Param(position), false) + widening;
            }
            &Origin::Param(position) => {
                return format!("_given.{}", param_name(self.dataflow, position));
            }
            Origin::Along(along) if along.op == Op::Coordinate => {
                return self.operand(operands, Source::Position(value), false);
            }
            _ => self.dataflow.reductions.binary_search(&value),
        };
        let Ok(number) = number else { return count };
        let Some(level) = self.work.stages.iter().position(|stage| stage.folds >> number & 1 == 1)
        else {
            return self.operand(operands, Source::Temporary(number), false) + ".value";
        };
        let total = member(&format!("_totals{level}"), self.work.stages[level].folds, number);
        let count = if self.dataflow.reducer(number) == Reducer::Mean {
            format!(", {count}")
        } else {
            String::new()
        };
        format!("{}::finish({total}{count})", self.reducer(program, number))
    }

    /// The statements that compute the wanted values, and the C++ of each of those values. `provided` has the C++ of
    /// the parameters of closures.
    fn slice(
        self,
        program: &mut Program,
        operands: &mut Operands,
        wanted: &[Value],
        mut provided: Vec<(Value, String)>,
    ) -> (String, Vec<String>) {
        let block = self.dataflow.dependence.slice(&self.dataflow.function, wanted);
        provided.extend(
            block.params.iter().map(|&param| (param, self.supplied(program, operands, param))),
        );
        let mut writer = Writer::new(program, &self.dataflow.function, &block, "_given._context");
        provided.iter().for_each(|(value, code)| writer.provide(*value, code));
        writer.slice(&block, &mut |program, value| self.supplied(program, operands, value))
    }

    fn stage(self, program: &mut Program, stage: &Stage, operands: &mut Operands) -> String {
        let wanted: Vec<_> = stage.wanted(self.dataflow).collect();
        let (mut text, mut values) = self.slice(program, operands, &wanted, Vec::new());
        for (&sink, value) in
            stage.sinks.iter().zip(values.split_off(stage.folds.count_ones() as usize))
        {
            let (source, part) = match sink {
                Sink::Result(at) => (Source::Result(at), ""),
                Sink::Update(at) => (Source::Param(self.dataflow.updates[at].0), ""),
                Sink::Temporary(number) => (Source::Temporary(number), ".value"),
                Sink::Run(_) => continue,
            };
            let rounded = self
                .narrow_type(source)
                .map(|narrow| format!("{}::of({value})", program.ty(&narrow)));
            let _ = writeln!(
                text,
                "    {}{part} = {};",
                self.operand(operands, source, true),
                rounded.unwrap_or(value)
            );
        }
        if stage.folds != 0 {
            let elements = members(stage.folds).zip(values).map(|(number, value)| {
                let at = self.dataflow.reducer(number).gives_position().then(|| {
                    format!(
                        ", {}",
                        self.operand(
                            operands,
                            Source::Position(self.dataflow.reductions[number]),
                            false
                        )
                    )
                });
                format!("{}::of({value}{})", self.reducer(program, number), at.unwrap_or_default())
            });
            let _ = writeln!(text, "    return {};", totals_of(elements));
        }
        text
    }

    pub(super) fn has_identity(self, folds: Reductions) -> bool {
        members(folds).all(|number| self.dataflow.reducer(number) != Reducer::With)
    }

    /// The type of one stage's totals, and the functions on them.
    fn totals(self, program: &mut Program, level: usize, folds: Reductions) -> String {
        let ty = format!("_xp_totals{level}");
        let reducers: Vec<_> =
            members(folds).map(|number| (number, self.reducer(program, number))).collect();
        let mut text = if let [(_, only)] = &reducers[..] {
            format!("\ntypedef {only}::Total {ty};\n")
        } else {
            let fields: String = reducers
                .iter()
                .map(|(number, name)| format!("    {name}::Total _{number};\n"))
                .collect();
            let copies: String =
                members(folds).map(|number| format!(" _{number} = from._{number};")).collect();
            format!(
                "\nstruct {ty} {{\n{fields}    XP_FN void operator=(const {ty}& from) {{{copies} }}\n}};\n"
            )
        };
        if self.has_identity(folds) {
            let identities =
                totals_of(reducers.iter().map(|(_, name)| format!("{name}::identity()")));
            let _ = writeln!(text, "\nXP_FN {ty} _xp_identity{level}() {{ return {identities}; }}");
        }

        let closure =
            |number: usize| self.dataflow.along(self.dataflow.reductions[number]).closure.as_ref();
        let pair = |number| ["_a", "_b"].map(|totals| member(totals, folds, number));
        let (mut wanted, mut provided) = (Vec::new(), Vec::new());
        for (number, closure) in
            members(folds).filter_map(|number| Some((number, closure(number)?)))
        {
            wanted.extend(&closure.wanted);
            provided.extend(closure.params.into_iter().zip(pair(number)));
        }
        let (statements, values) = self.slice(program, &mut Operands::default(), &wanted, provided);
        let combined = totals_of(reducers.iter().map(|(number, name)| {
            match closure(*number) {
                Some(closure) => values[wanted
                    .iter()
                    .position(|one| *one == closure.wanted[0])
                    .expect("it was added")]
                .clone(),
                None => format!("{name}::combine({})", pair(*number).join(", ")),
            }
        }));
        let head =
            format!("XP_FN {ty} _xp_combine{level}(const _xp_given& _given, {ty} _a, {ty} _b)");
        text + &format!("\n{head} {{\n{statements}    return {combined};\n}}\n")
    }

    /// All functions, and the operands of the elements and of the rows.
    pub(super) fn functions(self, program: &mut Program) -> (String, [Operands; 2]) {
        let [mut elements, mut rows] = <[Operands; 2]>::default();
        let bodies: Vec<_> = self
            .work
            .stages
            .iter()
            .map(|stage| self.stage(program, stage, &mut elements))
            .collect();
        let (mut text, mut params) = (String::new(), "const _xp_given& _given".to_owned());
        for (level, (stage, body)) in self.work.stages.iter().zip(bodies).enumerate() {
            let head = format!("_xp_stage{level}({params}{})", self.declared(program, &elements));
            if stage.folds == 0 {
                let _ = write!(text, "\nXP_FN void {head} {{\n{body}}}\n");
            } else {
                text += &self.totals(program, level, stage.folds);
                let _ = write!(text, "\nXP_FN _xp_totals{level} {head} {{\n{body}}}\n");
                let _ = write!(params, ", const _xp_totals{level}& _totals{level}");
            }
        }
        if !self.work.post.sinks.is_empty() {
            let body = self.stage(program, &self.work.post, &mut rows);
            let _ = write!(
                text,
                "\nXP_FN void _xp_finish({params}{}) {{\n{body}}}\n",
                self.declared(program, &rows)
            );
        }
        (text, [elements, rows])
    }

    /// The fragment that `engine::rows::OPERATION` describes.
    pub(super) fn along_rows(self) -> String {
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

/// A stage's totals, given the C++ of each.
fn totals_of(items: impl Iterator<Item = String>) -> String {
    let items: Vec<_> = items.collect();
    if items.len() == 1 { items.concat() } else { format!("{{{}}}", items.join(", ")) }
}
