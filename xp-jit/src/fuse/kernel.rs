//! The body of one pass, for the engine that suits it. The engine's fragments only call the functions
//! of its stages.

use xp_ir::Type;

use super::Definition;
use super::pass::{Stage, Work};
use super::stages::{Source, Stages, param_name};
use crate::compile::Context;
use crate::cpp::Program;
use crate::engine::body::{Body, Indexer, Place, Traits};
use crate::engine::loops::Observes;
use crate::engine::map::{self, Map};
use crate::engine::reduce::{self, Reduce, ValueForm};
use crate::engine::rows::{self, Rows};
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

pub(super) enum AnyEngine {
    Map(engine::Engine<Map>),
    Reduce(engine::Engine<Reduce>),
    Rows(engine::Engine<Rows>),
}

pub(super) struct PassKernel {
    pub engine: AnyEngine,
    /// In the order of the engine's signature, each with whether it is written.
    pub sources: Vec<(Source, bool)>,
}

/// The struct of all that is the same for every element. A call packs it in this order.
fn given(program: &mut Program, definition: &Definition, storage: &Storage) -> String {
    let dataflow = &definition.dataflow;
    let uniform = (0..dataflow.params.len()).filter(|&position| storage.params[position].is_none());
    let params = uniform.map(|at| {
        format!("    {} {};\n", program.ty(&dataflow.params[at].ty), param_name(dataflow, at))
    });
    let counts = dataflow.counted().map(|value| format!("    usize _count{};\n", value.number()));
    let members: String = params.chain(counts).collect();
    format!(
        "\nstruct alignas({}) _xp_given {{\n    rs::Context _context;\n{members}}};\n",
        definition.alignment
    )
}

impl PassKernel {
    pub(super) fn new(definition: &Definition, work: &Work, storage: &Storage) -> Result<Self> {
        let (dataflow, mut program) =
            (&definition.dataflow, Program::new(&definition.reports, definition.arithmetic));
        if dataflow.may_recompute() {
            program.include("rust/repeatable");
        }
        let writer = Stages { dataflow, work, storage };
        let (functions, [elements, rows]) = writer.functions(&mut program);
        let [inputs, outputs] = [
            writer.params(&mut program, &elements, ""),
            writer.params(&mut program, &rows, "_row"),
        ];
        let given = given(&mut program, definition, storage);
        let [element_names, row_names] = [&inputs, &outputs].map(|params| {
            params.iter().map(|param| format!(", {}", param.name)).collect::<String>()
        });
        let stage = format!("_xp_stage0(_xp._given{element_names})");
        let body = |input_count, fragments: &[(&str, &str)]| {
            let signature = Signature { params: [&inputs[..], &outputs].concat(), input_count };
            let traits = Traits {
                observes: Observes::Values,
                heavy: definition.heavy,
                asks_types: false,
                assumed_ranks: Vec::new(),
                whole: vec![false; signature.params.len()],
                headers: Vec::new(),
                scatters: dataflow.acts.iter().any(|&act| dataflow.is_affected(act)),
            };
            let declarations = program.preamble() + &given + &functions;
            Ok::<_, crate::Error>(Body::of_rust(
                definition.name().into(),
                signature,
                Context::of_fragments(fragments, &definition.arithmetic.options())?,
                traits,
                declarations,
            ))
        };
        let sources = [elements.0, rows.0].concat();
        let nowhere = Place { counted: false, indexer: Indexer::Unused };
        let engine = match work.stages[..] {
            [Stage { folds: 0, .. }] => AnyEngine::Map(engine::Engine::new(
                body(0, &[(map::OPERATION, &stage)])?,
                Map { place: nowhere },
            )),
            [Stage { folds, .. }] => {
                let combine = "_xp_combine0(_xp._given, a, b)";
                let post = if work.post.sinks.is_empty() {
                    String::new()
                } else {
                    format!("_xp_finish(_xp._given, a{row_names})")
                };
                let fragments = [
                    (reduce::TYPE, "_xp_totals0"),
                    (
                        reduce::IDENTITY,
                        if writer.has_identity(folds) { "_xp_identity0()" } else { "" },
                    ),
                    (reduce::MAP, &stage),
                    (reduce::REDUCE, combine),
                    (reduce::POST, &post),
                ];
                let compound = folds.count_ones() > 1 || definition.total_bytes(folds) > 8;
                let forms = [stage.len(), combine.len()].map(|len| ValueForm::Expression(0..len));
                let fold = Reduce { input: nowhere, output: nowhere, compound, forms };
                AnyEngine::Reduce(engine::Engine::new(body(inputs.len(), &fragments)?, fold))
            }
            _ => {
                let body = body(inputs.len(), &[(rows::OPERATION, &writer.along_rows())])?;
                let read = sources
                    .iter()
                    .map(|(source, written)| !written || matches!(source, Source::Param(_)));
                AnyEngine::Rows(engine::Engine::new(
                    body,
                    Rows {
                        total_bytes: definition.total_bytes(work.folds()),
                        read: read.collect(),
                    },
                ))
            }
        };
        Ok(Self { engine, sources })
    }
}
