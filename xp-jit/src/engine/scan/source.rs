//! The source of a scan. Its body is the struct that a reduction has.

use super::ScanVariant;
use super::plan::{Schedule, THREADS};
use crate::compile::Unit;
use crate::engine::body::{Body, Place};
use crate::engine::fields::Field;
use crate::engine::parts::{Parts, Stage, index_type};
use crate::engine::reduce::ValueForm;
use crate::engine::reduce::source::{entry, functions};

pub(super) fn unit<'a>(
    body: &'a Body,
    place: Place,
    forms: &[ValueForm; 2],
    variant: &ScanVariant,
) -> Unit<'a> {
    let (schedule, arguments) = match variant.schedule {
        Schedule::Tiles { columns, width, runs } => {
            ("tiles", format!("{columns}, {width}, {runs}, {THREADS}"))
        }
        Schedule::Columns { batch } => ("columns", format!("{batch}, {THREADS}")),
        Schedule::Chunks { columns } => ("chunks", columns.to_string()),
    };
    let ScanVariant { ranks: [across, along], wide, many_rows, .. } = *variant;
    let first =
        format!("xp::Course<{}, {across}, {along}, {many_rows}> _xp_loop;", index_type(wide));
    let mut parts = Parts::new(body, across + along, first);
    let [mut map, mut post] = [Stage::default(), Stage::default()];
    for &field in &variant.fields {
        let walked = parts.add(field);
        if !matches!(field, Field::Walked { param, .. } if param as usize >= body.signature.input_count)
        {
            map.extend(walked.clone());
        }
        post.extend(walked);
    }
    for stage in [&mut map, &mut post] {
        stage.inner.extend(place.indexer.has_coordinates().then(|| "_ind.set(i);".into()));
    }
    parts.members.push("xp::Ledger _xp_ledger;".into());

    let mut source = parts.begin(&format!("xp/scan/{schedule}.cuh"));
    source.line(0, "\ntemplate <class Body> XP_FN void _xp_run(const _xp_call& _xp) {");
    source
        .line(1, format!("xp::{schedule}<{arguments}>(_xp._xp_loop, _xp._xp_ledger, Body{{_xp}},"));
    let [inputs, all] = [&map, &post].map(|stage| stage.walked.join(", "));
    source.line(2, format!("xp::operands({inputs}), xp::operands({all}));"));
    source.line(0, "}\n");
    parts.preamble(&mut source);
    functions(&mut source, body, forms, &parts.outer, [&map, &post]);
    source.line(
        0,
        "static_assert(sizeof(_type_reduce) <= 64, \"a scan's accumulator has at most 64 bytes\");",
    );
    source.line(0, "XP_SHOW_SIZE(_type_reduce)\n");
    entry(&mut source, body, &format!("__launch_bounds__({THREADS}) "));
    parts.unit(source)
}
