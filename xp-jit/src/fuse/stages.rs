//! The C++ of one pass: a function for each stage, with the slice of the fused function that the stage needs.

use std::fmt::Write;

use xp_ir::dependence::Origin;
use xp_ir::{Op, Reducer, Type, Value};

use super::dataflow::{Dataflow, Reductions, members};
use super::kernel::{Storage, temporary_dtype};
use super::pass::{Kind, Sink, Stage, Work};
use super::short::Shortened;
use crate::DType;
use crate::cpp::{Program, Writer, identifier};
use crate::engine::signature::{self, Param};

/// Something that an engine walks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Source {
    Param(usize),
    Result(usize),
    /// The array of a reduction's results, by the number of the reduction.
    Temporary(usize),
    /// The position along the axes of this coordinate or reduction.
    Position(Value),
    /// The partial sums of a reduction along columns, by the number of the reduction.
    Partial(usize),
    /// The coordinate along one of the axes on which the kernel takes neighbours, by its position among those.
    Stepped(usize),
    /// The offset that the other axes give in a window, by the window's position.
    Offset(usize),
}

impl Source {
    /// Where a kernel gets a parameter that is an array, a coordinate, or the result of an earlier pass.
    pub(super) fn of(dataflow: &Dataflow, value: Value) -> Self {
        match (&dataflow.dependence[value].origin, dataflow.reductions.binary_search(&value)) {
            (&Origin::Param(position), _) => Self::Param(position),
            (_, Ok(number)) => Self::Temporary(number),
            _ => Self::Position(value),
        }
    }
}

/// How a kernel uses a source.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Access {
    Read,
    Write,
    /// It reads all the items along the axis of the short reductions.
    Bundle,
}

/// What the stages over elements are handed, or the stage over rows. A source can be there twice, once as a bundle.
#[derive(Default)]
pub(super) struct Operands(pub Vec<(Source, Access)>);

/// The C++ of all of a pass's stages.
pub(super) struct Functions {
    pub text: String,
    pub elements: Operands,
    pub rows: Operands,
    /// Whether the last stage over elements is there as `_xp_quick` too.
    pub has_quick_form: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Stages<'a> {
    pub dataflow: &'a Dataflow,
    pub work: &'a Work,
    pub storage: &'a Storage,
    /// Whether the code stands in the loop of a short reduction.
    pub is_in_loop: bool,
    /// Whether the code computes a value at the place of a neighbour.
    pub is_shifted: bool,
    /// The value that one stage hands on to the last, if the schedule has room for it.
    pub carried: Option<Value>,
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
    fn name(self, source: Source, access: Access) -> String {
        let all = if access == Access::Bundle { "_all" } else { "" };
        match source {
            Source::Param(position) => format!("{all}_in_{}", param_name(self.dataflow, position)),
            Source::Result(position) => format!("_out{position}"),
            Source::Temporary(number) => format!("{all}_kept{number}"),
            Source::Position(value) => format!("{all}_at{}", value.number()),
            Source::Partial(number) => format!("_partial{number}"),
            Source::Stepped(slot) => format!("_along{slot}"),
            Source::Offset(window) => format!("_offset{window}"),
        }
    }

    /// Notes that a source is used, and gives its C++ name.
    pub(super) fn operand(self, operands: &mut Operands, source: Source, access: Access) -> String {
        let is_same = |(known, its): &&mut (Source, Access)| {
            *known == source && (*its == Access::Bundle) == (access == Access::Bundle)
        };
        match operands.0.iter_mut().find(is_same) {
            Some((_, before)) => *before = access.max(*before),
            None => operands.0.push((source, access)),
        }
        self.name(source, access)
    }

    /// The C++ of the element of an array or of a count that holds `value`.
    fn read(self, operands: &mut Operands, value: Value) -> String {
        let source = Source::of(self.dataflow, value);
        if let Some(shifted) = self.through_window(operands, source) {
            shifted
        } else if self.is_in_loop && self.work.short.bundled.contains(&value) {
            self.operand(operands, source, Access::Bundle) + ".items[_item]"
        } else {
            self.operand(operands, source, Access::Read)
        }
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

    /// The C++ type of a source's elements, unless it is a count.
    pub(super) fn element_type(self, program: &mut Program, source: Source) -> Option<String> {
        let Dataflow { function, params, results, reductions, .. } = self.dataflow;
        Some(match (source, self.narrow_type(source)) {
            (_, Some(narrow)) => program.ty(&narrow),
            (Source::Param(position), _) => program.ty(&params[position].ty),
            (Source::Result(position), _) => program.ty(function.type_of(results[position])),
            (Source::Temporary(number), _) => {
                program.include("rust/reducers");
                let ty = function.type_of(reductions[number]);
                format!("rs::reduce::Slot<{}, {}>", program.ty(ty), temporary_dtype(ty).size())
            }
            (Source::Partial(number), _) => self.reducer(program, number) + "::Total",
            (Source::Position(_) | Source::Stepped(_) | Source::Offset(_), _) => return None,
        })
    }

    /// The operands as parameters of an engine, in whose signature no two may have one name.
    pub(super) fn params(
        self,
        program: &mut Program,
        operands: &Operands,
        prefix: &str,
    ) -> Vec<Param> {
        let param = |&(source, access): &(Source, Access)| {
            let declared = self.element_type(program, source);
            let ty = declared
                .map_or(signature::Type::Position, |ty| signature::Type::Declared(ty.into()));
            let bundle = (access == Access::Bundle).then_some(self.work.short.length as u8);
            let name = prefix.to_owned() + &self.name(source, access);
            Param { name, ty, raw: false, written: access == Access::Write, bundle }
        };
        operands.0.iter().map(param).collect()
    }

    /// The operands as parameters of a function, each after a comma.
    fn declared(self, program: &mut Program, operands: &Operands) -> String {
        let declare = |Param { name, ty, written, bundle, .. }: Param| match (ty, bundle) {
            (signature::Type::Declared(ty), Some(length)) => {
                format!(", const xp::Items<{ty}, {length}>& {name}")
            }
            (_, Some(length)) => format!(", const xp::Items<ptrdiff_t, {length}>& {name}"),
            (signature::Type::Declared(ty), None) => {
                format!(", {}{ty}& {name}", if written { "" } else { "const " })
            }
            _ => format!(", usize {name}"),
        };
        let carry = self.carried_type(program).map(|ty| format!(", xp::Carry<{ty}> _carry = {{}}"));
        let is_inside =
            if self.work.neighbours.steps.is_empty() { "" } else { ", bool _is_inside = false" };
        self.params(program, operands, "").into_iter().map(declare).collect::<String>()
            + &carry.unwrap_or_default()
            + is_inside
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
                return self.read(operands, value) + widening;
            }
            &Origin::Param(position) => {
                return format!("_given.{}", param_name(self.dataflow, position));
            }
            Origin::Along(_) if self.is_in_loop && self.work.short.counters.contains(&value) => {
                return "_item".into();
            }
            Origin::Along(along) if along.op == Op::Coordinate => {
                return self.read(operands, value);
            }
            _ => self.dataflow.reductions.binary_search(&value),
        };
        let Ok(number) = number else { return count };
        let total = match self.work.stages.iter().position(|stage| stage.folds >> number & 1 == 1) {
            Some(level) => {
                member(&format!("_totals{level}"), self.work.stages[level].folds, number)
            }
            None if self.work.short.reductions >> number & 1 == 1 => format!("_short{number}"),
            None => return self.read(operands, value) + ".value",
        };
        let count = if self.dataflow.reducer(number) == Reducer::Mean {
            format!(", {count}")
        } else {
            String::new()
        };
        format!("{}::finish({total}{count})", self.reducer(program, number))
    }

    /// The statements that compute the wanted values, and the C++ of each of those values. `provided` has the C++ of
    /// the parameters of closures.
    pub(super) fn slice(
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
        writer.slice(&block, &mut |program, value, boundary| match boundary {
            [] => self.supplied(program, operands, value),
            _ => self.neighbour(value, boundary),
        })
    }

    fn short_loop(self, round: &str) -> String {
        let (length, lines) = (self.work.short.length, indented(round));
        format!(
            "    XP_UNROLL\n    for (int _item = 0; _item < {length}; ++_item) {{\n{lines}    }}\n"
        )
    }

    /// The loops of the short reductions that the wanted values take, each of which leaves a total.
    fn short_loops(
        self,
        program: &mut Program,
        operands: &mut Operands,
        wanted: &[Value],
    ) -> String {
        let (dataflow, short, shifted) = (self.dataflow, &self.work.short, 0);
        let takes = wanted.iter().fold(0, |all, &value| all | dataflow.takes(value));
        let mut text = String::new();
        for number in members(Shortened { dataflow, short, shifted }.reach(takes)[0]) {
            let reducer = self.reducer(program, number);
            let within = Self { is_in_loop: true, ..self };
            let (statements, values) =
                within.slice(program, operands, &[dataflow.operand(number)], Vec::new());
            let at = if dataflow.reducer(number).gives_position() { ", _item" } else { "" };
            let (total, element) =
                (format!("_short{number}"), format!("{reducer}::of({}{at})", values[0]));
            let mut combined = format!("{reducer}::combine({total}, {element})");
            // Adding a square to zero changes nothing, but the compiler has to allow for a negative zero.
            if dataflow.reducer(number) == Reducer::Sum
                && dataflow.is_square(dataflow.operand(number))
            {
                combined = format!("_item == 0 ? {element} : {combined}");
            }
            let round = format!("{statements}    {total} = {combined};\n");
            let _ = write!(
                text,
                "    auto {total} = {reducer}::identity();\n{}",
                self.short_loop(&round)
            );
        }
        text
    }

    pub(super) fn stage(
        mut self,
        program: &mut Program,
        stage: &Stage,
        operands: &mut Operands,
    ) -> String {
        if stage.takes_partials {
            let partials = members(stage.folds).map(Source::Partial);
            let partials = partials.map(|source| self.operand(operands, source, Access::Read));
            return format!("    return {};\n", totals_of(partials));
        }
        self.is_in_loop = self.work.short.is_folded && stage.folds != 0;
        let wanted: Vec<_> = stage.wanted(self.dataflow).collect();
        let mut text = self.short_loops(program, operands, &wanted);
        text += &self.shifted_functions(program, operands, &wanted);
        let method = if stage.folds == 0 { "_carry.recall" } else { "_carry.keep" };
        program.pass_through(self.carried.map(|value| (value, method)));
        let (statements, mut values) = self.slice(program, operands, &wanted, Vec::new());
        program.pass_through(None);
        text += &statements;
        let is_store = Kind::of(self.dataflow, stage.folds) == Kind::Store;
        let folds = if is_store { 0 } else { stage.folds };
        let stored = members(stage.folds ^ folds).map(Sink::Temporary);
        let sinks = stored.chain(stage.sinks.iter().copied());
        for (sink, mut value) in sinks.zip(values.split_off(folds.count_ones() as usize)) {
            let (source, part) = match sink {
                Sink::Result(at) => (Source::Result(at), ""),
                Sink::Update(at) => (Source::Param(self.dataflow.updates[at].0), ""),
                Sink::Temporary(number) => (Source::Temporary(number), ".value"),
                Sink::Partial(number) => {
                    let (source, reducer) =
                        (Source::Partial(number), self.reducer(program, number));
                    let sum = self.name(source, Access::Write);
                    value = format!("{reducer}::combine({sum}, {reducer}::of({value}))");
                    (source, "")
                }
                Sink::Run(_) => continue,
            };
            let rounded = self
                .narrow_type(source)
                .map(|narrow| format!("{}::of({value})", program.ty(&narrow)));
            let _ = writeln!(
                text,
                "    {}{part} = {};",
                self.operand(operands, source, Access::Write),
                rounded.unwrap_or(value)
            );
        }
        if folds != 0 {
            let elements = members(stage.folds).zip(values).map(|(number, value)| {
                let at = self.dataflow.reducer(number).gives_position().then(|| {
                    format!(
                        ", {}",
                        self.operand(
                            operands,
                            Source::Position(self.dataflow.reductions[number]),
                            Access::Read
                        )
                    )
                });
                format!("{}::of({value}{})", self.reducer(program, number), at.unwrap_or_default())
            });
            let totals = totals_of(elements);
            if self.is_in_loop {
                let round = format!("{text}    _all = _xp_combine0(_given, _all, {totals});\n");
                return format!(
                    "    auto _all = _xp_identity0();\n{}    return _all;\n",
                    self.short_loop(&round)
                );
            }
            let _ = writeln!(text, "    return {totals};");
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

    pub(super) fn functions(self, program: &mut Program) -> Functions {
        let [mut elements, mut rows] = <[Operands; 2]>::default();
        let bodies: Vec<_> = self
            .work
            .stages
            .iter()
            .map(|stage| self.stage(program, stage, &mut elements))
            .collect();
        let quick = self.quick_form(program, &mut elements);
        // The engine for rows takes the partial sums last.
        elements.0.sort_by_key(|(source, _)| matches!(source, Source::Partial(_)));
        let is_store = Kind::of(self.dataflow, self.work.folds()) == Kind::Store;
        let (mut text, mut params) = (String::new(), "const _xp_given& _given".to_owned());
        for (level, (stage, body)) in self.work.stages.iter().zip(bodies).enumerate() {
            let head = format!("_xp_stage{level}({params}{})", self.declared(program, &elements));
            if stage.folds == 0 || is_store {
                let _ = write!(text, "\nXP_FN void {head} {{\n{body}}}\n");
            } else {
                text += &self.totals(program, level, stage.folds);
                let _ = write!(text, "\nXP_FN _xp_totals{level} {head} {{\n{body}}}\n");
                let _ = write!(params, ", const _xp_totals{level}& _totals{level}");
            }
        }
        if let Some(body) = &quick {
            let _ = write!(
                text,
                "\nXP_FN bool _xp_quick({params}{}) {{\n{body}}}\n",
                self.declared(program, &elements)
            );
        }
        if !self.work.post.sinks.is_empty() && !is_store {
            let once = Self { carried: None, ..self };
            let body = once.stage(program, &self.work.post, &mut rows);
            let _ = write!(
                text,
                "\nXP_FN void _xp_finish({params}{}) {{\n{body}}}\n",
                once.declared(program, &rows)
            );
        }
        Functions { text, elements, rows, has_quick_form: quick.is_some() }
    }

    /// The fragment that `engine::rows::OPERATION` describes.
    pub(super) fn along_rows(self, has_quick_form: bool) -> String {
        let (mut text, mut known) = (String::new(), "_xp._given".to_owned());
        let calling = |function: &str, known: &str| {
            format!("[XP_CAPTURE](auto&&... at) XP_INLINE {{ return {function}({known}, at...); }}")
        };
        for (level, Stage { folds, .. }) in self.work.stages.iter().enumerate() {
            let stage = calling(&format!("_xp_stage{level}"), &known);
            if *folds == 0 {
                let quick = has_quick_form
                    .then(|| format!(",\n            {}", calling("_xp_quick", &known)));
                let _ = writeln!(text, "        each({stage}{});", quick.unwrap_or_default());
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

/// Statements, moved into a block.
pub(super) fn indented(statements: &str) -> String {
    let line = |line: &str| format!("{}{line}\n", if line.starts_with('#') { "" } else { "    " });
    statements.lines().map(line).collect()
}
