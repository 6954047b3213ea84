//! The body of one pass, for the engine that suits it. The engine's fragments only call the functions
//! of its stages.

use xp_ir::{Reducer, Type};

use super::Definition;
use super::bins::Binned;
use super::dataflow::{Dataflow, members};
use super::pass::{Kind, Stage, Work};
use super::repeats;
use super::stages::{Access, Functions, Source, Stages, param_name};
use crate::cpp::Program;
use crate::engine::body::{Body, Indexer, Place, Traits};
use crate::engine::loops::Observes;
use crate::engine::map::{self, Map};
use crate::engine::reduce::{self, Reduce, ValueForm};
use crate::engine::rows::{self, Rows};
use crate::engine::scan::Scan;
use crate::engine::signature::Signature;
use crate::{DType, Result, StructType, engine};

/// The dtypes of a call's arrays.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Storage {
    /// One for each parameter, which is `None` if the argument is the same for every element.
    pub params: Vec<Option<DType>>,
    pub results: Vec<DType>,
}

/// The dtype of an array that hands values of this type to a later kernel. The engines load an element of up to 16 bytes
/// as they do a number.
pub(super) fn temporary_dtype(ty: &Type) -> DType {
    let numbers = [DType::U8, DType::U16, DType::U32, DType::U64, DType::C128];
    let number = numbers.into_iter().find(|dtype| dtype.size() >= ty.size());
    number.unwrap_or_else(|| DType::Struct(StructType::of_bytes(ty.size().next_multiple_of(16))))
}

/// The dtype of the partial sums of a reduction along columns, which has the size of its `Total` in C++.
pub(super) fn partial_dtype(dataflow: &Dataflow, number: usize) -> DType {
    let ty = dataflow.function.type_of(dataflow.reductions[number]);
    let sum = if ty.is_float() && ty.size() < 4 { Type::F32 } else { ty.clone() };
    // A mean has a second, scaled sum.
    let count = if dataflow.reducer(number) == Reducer::Mean { 2 } else { 1 };
    temporary_dtype(&Type::Array(sum.into(), count))
}

pub(super) enum AnyEngine {
    Map(engine::Engine<Map>),
    Reduce(engine::Engine<Reduce>),
    Rows(engine::Engine<Rows>),
    Scan(engine::Engine<Scan>),
}

pub(super) struct PassKernel {
    pub engine: AnyEngine,
    /// In the order of the engine's signature.
    pub sources: Vec<(Source, Access)>,
}

/// The struct of all that is the same for every element. A call packs it in this order.
fn given(program: &mut Program, definition: &Definition, writer: Stages) -> String {
    let Stages { dataflow, storage, .. } = writer;
    let uniform = (0..dataflow.params.len()).filter(|&position| storage.params[position].is_none());
    let params = uniform.map(|at| {
        format!("    {} {};\n", program.ty(&dataflow.params[at].ty), param_name(dataflow, at))
    });
    let counts = dataflow.counted().map(|value| format!("    usize _count{};\n", value.number()));
    let mut members: String = params.chain(counts).collect();
    // A pass appends these to what the call has packed, which is padded.
    for (at, member) in writer.window_members(program).iter().enumerate() {
        let aligned =
            if at == 0 { format!("alignas({}) ", definition.alignment) } else { String::new() };
        members += &format!("    {aligned}{member};\n");
    }
    format!(
        "\nstruct alignas({}) _xp_given {{\n    rs::Context _context;\n{members}}};\n",
        definition.alignment
    )
}

/// Whether a value of this type holds something that code can index.
fn has_array(ty: &Type) -> bool {
    matches!(ty, Type::Array(..) | Type::View { .. }) || ty.parts().any(|part| has_array(&part))
}

/// The functions that give each array's bins, and those that open and close them all.
fn bins(program: &mut Program, dataflow: &Dataflow) -> String {
    let (mut text, mut uses) = (String::new(), Vec::new());
    for Binned { param, item, kind, updates, bytes } in &dataflow.binned {
        program.include("rust/bins");
        let ty =
            format!("rs::bins::Bins<{}, rs::bins::{kind}, {param}, {bytes}>", program.ty(item));
        let (name, array) = (format!("_xp_bins{param}"), param_name(dataflow, *param));
        text += &format!(
            "\nXP_FN {ty} {name}(const _xp_given& _given) {{ return {{_given._context, _given.{array}}}; }}\n"
        );
        uses.push(format!("{name}(_given)"));
        updates.iter().for_each(|&update| program.send_to_bins(update, format!("{name}(_given)")));
    }
    text += "\n#ifdef XP_BIN_THREADS\n";
    for step in ["open", "close"] {
        let calls: String = uses.iter().map(|bins| format!(" {bins}.{step}();")).collect();
        text += &format!("XP_FN void _xp_{step}_bins(const _xp_given& _given) {{{calls} }}\n");
    }
    text + "#endif\n"
}

impl PassKernel {
    pub(super) fn new(definition: &Definition, work: &Work, storage: &Storage) -> Result<Self> {
        let (dataflow, mut program) =
            (&definition.dataflow, Program::new(&definition.reports, definition.arithmetic));
        if dataflow.may_recompute() {
            program.include("rust/repeatable");
        }
        let has_bins = work.stages[0].sinks.iter().any(|sink| sink.is_binned(dataflow));
        let bins = if has_bins { bins(&mut program, dataflow) } else { String::new() };
        let carried = repeats::carried(dataflow, work);
        let writer =
            Stages { dataflow, work, storage, is_in_loop: false, is_shifted: false, carried };
        let Functions { text: functions, elements, rows, has_quick_form } =
            writer.functions(&mut program);
        let [inputs, outputs] = [
            writer.params(&mut program, &elements, ""),
            writer.params(&mut program, &rows, "_row"),
        ];
        let given = given(&mut program, definition, writer);
        let [element_names, row_names] = [&inputs, &outputs].map(|params| {
            params.iter().map(|param| format!(", {}", param.name)).collect::<String>()
        });
        let stage = format!("_xp_stage0(_xp._given{element_names})");
        let body = |input_count, fragments: &[(&str, &str)]| {
            let signature = Signature { params: [&inputs[..], &outputs].concat(), input_count };
            let traits = Traits {
                observes: Observes::Values,
                heavy: definition.heavy || work.short.length > 4,
                asks_types: false,
                assumed_ranks: Vec::new(),
                whole: vec![false; signature.params.len()],
                headers: Vec::new(),
                may_repeat: work
                    .all()
                    .flat_map(|stage| &stage.sinks)
                    .all(|sink| !dataflow.acts.contains(&sink.value(dataflow))),
                scatters: dataflow.acts.iter().any(|&act| dataflow.is_affected(act)),
            };
            let mut declarations = program.preamble() + &given + &bins + &functions;
            let context =
                program.context(&mut declarations, fragments, &definition.arithmetic.options())?;
            Ok::<_, crate::Error>(Body::of_rust(
                definition.name().into(),
                signature,
                context,
                traits,
                declarations,
                definition.is_racy,
            ))
        };
        let sources = [elements.0, rows.0].concat();
        let nowhere = Place { counted: false, indexer: Indexer::Unused };
        let kind = Kind::of(dataflow, work.folds());
        let engine = match work.stages[..] {
            _ if matches!(kind, Kind::Map | Kind::Store) => {
                let margin = |(at, (source, _)): (usize, &(Source, Access))| match *source {
                    Source::Stepped(slot) => Some((at, work.neighbours.margins[slot])),
                    _ => None,
                };
                let margins: Vec<_> = sources.iter().enumerate().filter_map(margin).collect();
                let is_inside = if margins.is_empty() { "" } else { ", _xp_is_inside" };
                let stage = format!("_xp_stage0(_xp._given{element_names}{is_inside})");
                let copies_given = !dataflow.params.iter().any(|param| has_array(&param.ty));
                let map = Map { place: nowhere, has_bins, margins, copies_given };
                AnyEngine::Map(engine::Engine::new(body(0, &[(map::OPERATION, &stage)])?, map))
            }
            [Stage { folds, .. }] => {
                let combine = "_xp_combine0(_xp._given, a, b)";
                let post = if work.post.sinks.is_empty() {
                    String::new()
                } else {
                    format!("_xp_finish(_xp._given, a{row_names})")
                };
                // With an identity, a scan would be exclusive.
                let has_identity = kind == Kind::Fold && writer.has_identity(folds);
                let fragments = [
                    (reduce::TYPE, "_xp_totals0"),
                    (reduce::IDENTITY, if has_identity { "_xp_identity0()" } else { "" }),
                    (reduce::MAP, &stage),
                    (reduce::REDUCE, combine),
                    (reduce::POST, &post),
                ];
                let compound = folds.count_ones() > 1 || definition.total_bytes(folds) > 8;
                let forms = [stage.len(), combine.len()].map(|len| ValueForm::Expression(0..len));
                let body = body(inputs.len(), &fragments)?;
                if kind == Kind::Scan {
                    let backward = dataflow.runs_backward(folds.trailing_zeros() as usize);
                    let scan = Scan { place: nowhere, compound, forms, backward };
                    AnyEngine::Scan(engine::Engine::new(body, scan))
                } else {
                    let fold = Reduce { input: nowhere, output: nowhere, compound, forms };
                    AnyEngine::Reduce(engine::Engine::new(body, fold))
                }
            }
            _ => {
                let body =
                    body(inputs.len(), &[(rows::OPERATION, &writer.along_rows(has_quick_form))])?;
                let read = sources.iter().map(|(source, access)| {
                    *access != Access::Write || matches!(source, Source::Param(_))
                });
                // Several totals may have padding between them.
                let stage_bytes = |Stage { folds, .. }: &Stage| {
                    definition.total_bytes(*folds) * if folds.is_power_of_two() { 1 } else { 2 }
                };
                let closures = members(work.folds())
                    .flat_map(|number| &dataflow.along(dataflow.reductions[number]).closure);
                let short = members(work.short.reductions).map(|number| dataflow.operand(number));
                let computed = work
                    .wanted(dataflow)
                    .chain(short)
                    .chain(closures.flat_map(|closure| closure.wanted.clone()));
                let rows = Rows {
                    total_bytes: definition.total_bytes(work.folds()),
                    stage_bytes: work
                        .stages
                        .iter()
                        .map(stage_bytes)
                        .max()
                        .unwrap_or(0)
                        .next_multiple_of(4),
                    carried: carried.map(|value| {
                        if *dataflow.function.type_of(value) == Type::F32 {
                            DType::F32
                        } else {
                            DType::F64
                        }
                    }),
                    may_fail: dataflow.may_fail(computed),
                    partials: sources
                        .iter()
                        .filter(|(source, _)| matches!(source, Source::Partial(_)))
                        .count(),
                    read: read.collect(),
                };
                AnyEngine::Rows(engine::Engine::new(body, rows))
            }
        };
        Ok(Self { engine, sources })
    }
}
