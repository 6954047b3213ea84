//! The body of one pass, for the engine that suits it. The engine's fragments only call the functions
//! of its stages.

use super::function::Function;
use super::pass::{Stage, Work};
use super::stages::{Source, Writer};
use crate::compile::Context;
use crate::engine::body::{Body, Indexer, Place, Traits};
use crate::engine::loops::Observes;
use crate::engine::map::{self, Map};
use crate::engine::reduce::{self, Reduce, ValueForm};
use crate::engine::rows::{self, Rows};
use crate::engine::signature::Signature;
use crate::{Result, engine};

pub(super) enum Engine {
    Map(engine::Engine<Map>),
    Reduce(engine::Engine<Reduce>),
    Rows(engine::Engine<Rows>),
}

pub(super) struct Kernel {
    pub engine: Engine,
    /// In the order of the engine's signature, each with whether it is written.
    pub sources: Vec<(Source, bool)>,
}

/// The struct of all that is the same for every element. `call::Arguments` packs it.
fn given(function: &Function, arrays: &[bool]) -> String {
    let params = function.graph.params.iter().zip(arrays).filter(|(_, is_array)| !**is_array);
    let params = params.map(|(param, _)| format!("    {} {};\n", param.ty, param.name));
    let counts = function.counted().map(|(id, _)| format!("    usize _count{id};\n"));
    let members: String = params.chain(counts).collect();
    format!(
        "\nstruct alignas({}) _xp_given {{\n    rs::Context _context;\n{members}}};\n",
        function.alignment
    )
}

pub(super) fn kernel(function: &'static Function, work: &Work, arrays: &[bool]) -> Result<Kernel> {
    let (graph, writer) = (&function.graph, Writer { graph: &function.graph, work, arrays });
    let (functions, [elements, rows]) = writer.functions();
    let [inputs, outputs] = [elements.params(graph, ""), rows.params(graph, "_row")];
    let [element_names, row_names] = [&inputs, &outputs]
        .map(|params| params.iter().map(|param| format!(", {}", param.name)).collect::<String>());
    let stage = format!("_xp_stage0(_xp._given{element_names})");
    let body = |input_count, fragments: &[(&str, &str)]| {
        let signature = Signature { params: [&inputs[..], &outputs].concat(), input_count };
        let traits = Traits {
            observes: Observes::Values,
            heavy: function.heavy,
            asks_types: false,
            assumed_ranks: Vec::new(),
            whole: vec![false; signature.params.len()],
            headers: Vec::new(),
            scatters: graph.nodes.iter().any(|node| node.is_affected),
        };
        let declarations =
            [function.program.as_str(), &given(function, arrays), &functions].concat();
        Ok::<_, crate::Error>(Body::of_rust(
            function.name.into(),
            signature,
            Context::of_fragments(fragments, &function.options)?,
            traits,
            declarations,
        ))
    };
    let sources = [elements.0, rows.0].concat();
    let nowhere = Place { counted: false, indexer: Indexer::Unused };
    let engine = match work.stages[..] {
        [Stage { folds: 0, .. }] => Engine::Map(engine::Engine::new(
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
                (reduce::IDENTITY, if writer.has_identity(folds) { "_xp_identity0()" } else { "" }),
                (reduce::MAP, &stage),
                (reduce::REDUCE, combine),
                (reduce::POST, &post),
            ];
            let compound = folds.count_ones() > 1 || function.total_bytes(folds) > 8;
            let forms = [stage.len(), combine.len()].map(|len| ValueForm::Expression(0..len));
            let fold = Reduce { input: nowhere, output: nowhere, compound, forms };
            Engine::Reduce(engine::Engine::new(body(inputs.len(), &fragments)?, fold))
        }
        _ => {
            let body = body(inputs.len(), &[(rows::OPERATION, &writer.along_rows())])?;
            let read = sources
                .iter()
                .map(|(source, written)| !written || matches!(source, Source::Param(_)));
            Engine::Rows(engine::Engine::new(
                body,
                Rows { total_bytes: function.total_bytes(work.folds()), read: read.collect() },
            ))
        }
    };
    Ok(Kernel { engine, sources })
}
