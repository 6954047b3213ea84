//! The source of a reduction. Its body is a struct, since the accumulator's type is known only after
//! the preamble.

use super::plan::{Schedule, THREADS, Team};
use super::{IDENTITY, MAP, POST, REDUCE, Reduce, ReduceVariant, TYPE, ValueForm};
use crate::compile::{SourceText, Text, Unit};
use crate::engine::body::Body;
use crate::engine::fields::{Field, Loop};
use crate::engine::loops::sides;
use crate::engine::parts::{Parts, Stage, Walked, index_type, kernel_head};
use crate::engine::signature::Type;

pub(super) fn unit<'a>(body: &'a Body, fold: &Reduce, variant: &ReduceVariant) -> Unit<'a> {
    let (schedule, arguments, division, bounds) = match variant.schedule {
        Schedule::Teams { width, runs, depth, ragged, team } => {
            let team = match team {
                Team::Thread => "a_thread",
                Team::Block => "in_a_block",
                Team::Blocks => "across_blocks",
            };
            let arguments = format!("{width}, {runs}, {depth}, {ragged}, xp::{team}, {THREADS}");
            ("teams", arguments, "xp::Seating", format!("__launch_bounds__({THREADS}) "))
        }
        Schedule::Pixels { channels, width } => {
            let arguments = format!("{channels}, {width}, {THREADS}");
            ("pixels", arguments, "xp::Seating", format!("__launch_bounds__({THREADS}) "))
        }
        Schedule::Strips { independent } => {
            ("strips", independent.to_string(), "unsigned long long", String::new())
        }
        Schedule::Pairs { runs, components, tile, unroll, .. } => {
            let arguments = format!("{runs}, {components}, {tile}, {unroll}");
            ("pairs", arguments, "xp::Pairing", format!("__launch_bounds__({}) ", sides::THREADS))
        }
    };
    let ReduceVariant { ranks: [outer, inner], across, wide, .. } = *variant;
    let first = format!("xp::Folding<{}, {outer}, {inner}, {across}> _xp_loop;", index_type(wide));
    let mut parts = Parts::new(body, outer + inner, first);
    parts.members.push(format!("{division} _xp_division;"));
    let [mut map, post] = stages(body, fold, variant, &mut parts);
    if let Schedule::Pairs { varying, .. } = variant.schedule {
        let inputs = map.walked.iter_mut().enumerate().filter(|(at, _)| varying >> at & 1 == 1);
        inputs.for_each(|(_, input)| *input = format!("xp::varying({input})"));
    }
    parts.members.push("xp::Scratch _xp_scratch;".into());

    let mut source = parts.begin(&format!("xp/reduce/{schedule}.cuh"));
    source.line(0, "\ntemplate <class Body> XP_FN void _xp_run(const _xp_call& _xp) {");
    source.line(1, format!("xp::{schedule}<{arguments}>("));
    source.line(2, "_xp._xp_loop, _xp._xp_division, _xp._xp_scratch, Body{_xp},");
    let [inputs, outputs] = [&map, &post].map(|stage| stage.walked.join(", "));
    source.line(2, format!("xp::operands({inputs}), xp::operands({outputs}));"));
    source.line(0, "}\n");
    source.line(
        0,
        format!("typedef {} IndexT;", if variant.long_rows { "long long" } else { "int" }),
    );
    parts.preamble(&mut source);
    functions(&mut source, body, &fold.forms, &parts.outer, [&map, &post]);
    entry(&mut source, body, &bounds);
    parts.unit(source)
}

/// The kernel, which hands `_xp_body` to `_xp_run`.
pub(in crate::engine) fn entry(source: &mut SourceText, body: &Body, bounds: &str) {
    source.line(0, kernel_head(body, bounds));
    source.line(1, "_xp_run<_xp_body>(_xp);");
    source.line(0, "}");
}

/// What the map and the post fragment see.
fn stages(body: &Body, fold: &Reduce, variant: &ReduceVariant, parts: &mut Parts) -> [Stage; 2] {
    let [mut map, mut post] = [Stage::default(), Stage::default()];
    for &field in &variant.fields {
        let walked = parts.add(field);
        match field {
            Field::Walked { param, .. } | Field::Bundled { param, .. }
                if param as usize >= body.signature.input_count =>
            {
                post.extend(walked);
            }
            Field::Counter(Loop::Outputs, _) => {
                map.extend(walked.clone());
                post.extend(walked);
            }
            _ if body.traits.asks_types => map.extend(walked.map(Walked::copied)),
            _ => map.extend(walked),
        }
    }
    if fold.input.counted && fold.output.counted {
        map.inner.push("ptrdiff_t _j = _J * (ptrdiff_t)_xp._xp_loop.outputs() + _i;".into());
    }
    if fold.input.indexer.has_coordinates() {
        map.inner.push("_in_ind.set(_j);".into());
    }
    if fold.output.indexer.has_coordinates() {
        post.inner.push("_out_ind.set(_i);".into());
    }
    [map, post]
}

/// The struct `_xp_body`, which scans have too.
pub(in crate::engine) fn functions(
    source: &mut SourceText,
    body: &Body,
    forms: &[ValueForm; 2],
    outer: &[String],
    stages: [&Stage; 2],
) {
    let ([map, post], fragment) = (stages, |name| body.context.fragment(name));
    match fragment(TYPE) {
        None => {
            let ty = match body.signature.outputs()[0].ty {
                Type::Fixed(dtype) => dtype.cpp(),
                Type::Placeholder(letter) => letter.to_string().into(),
                Type::Declared(_) | Type::Position => unreachable!("a body in Rust names its type"),
            };
            source.line(0, format!("\ntypedef {ty} _type_reduce;"));
        }
        ty => {
            source.line(0, "\ntypedef");
            source.fragment(ty, "_type_reduce;");
        }
    }
    let identity = fragment(IDENTITY);
    source.line(0, "\nstruct _xp_body {");
    source.line(1, "typedef _type_reduce _xp_type;");
    source.line(1, format!("static constexpr bool _xp_has_identity = {};", identity.is_some()));
    source.line(1, "const _xp_call& _xp;");
    // The inner block lets `a` and `b` hide parameters of those names.
    let mut function = |head: String, inner: &[String], write: &dyn Fn(&mut SourceText)| {
        source.line(0, "");
        source.line(1, format!("XP_FN {head} const {{"));
        source.lines(2, outer);
        source.line(2, "{");
        source.lines(3, inner);
        write(source);
        source.line(2, "}");
        source.line(1, "}");
    };
    if identity.is_some() {
        function("_xp_type _xp_identity()".into(), &[], &|source| {
            source.line(3, "return _xp_type(");
            source.fragment(identity, ");");
        });
    }
    function(format!("_xp_type _xp_map({})", map.elements.join(", ")), &map.inner, &|source| {
        value(source, fragment(MAP), &forms[0], ["return static_cast<_xp_type>(", ");"]);
    });
    let pair = ["_xp_type &a = _xp_a, &b = _xp_b;".into()];
    function("_xp_type _xp_reduce(_xp_type _xp_a, _xp_type _xp_b)".into(), &pair, &|source| {
        value(source, fragment(REDUCE), &forms[1], ["_xp_a = (", "); return _xp_a;"]);
    });
    let params: String = post.elements.iter().map(|element| format!(", {element}")).collect();
    let inner = [&post.inner[..], &["_xp_type& a = _xp_a;".into()]].concat();
    function(format!("void _xp_post(_xp_type _xp_a{params})"), &inner, &|source| {
        source.fragment(fragment(POST), ";");
    });
    source.line(0, "};\n");
}

/// A fragment that gives a value, with `around` around its expression.
fn value(source: &mut SourceText, text: Option<&Text>, form: &ValueForm, around: [&str; 2]) {
    let Some(text) = text else { return };
    match form {
        ValueForm::Returns => source.fragment(Some(text), "; __trap();"),
        ValueForm::Expression(range) => {
            if range.start > 0 {
                source.excerpt(text, 0..range.start, "");
            }
            source.line(3, around[0]);
            source.excerpt(text, range.clone(), around[1]);
        }
    }
}
