//! The source of a kernel whose rows stay on chip.

use super::plan::{CACHED_BYTES, MOST_THREADS, Schedule, THREADS};
use super::{OPERATION, Rows, RowsVariant};
use crate::compile::Unit;
use crate::engine::body::Body;
use crate::engine::parts::{Parts, Stage, index_type, kernel_head};

pub(super) fn unit<'a>(body: &'a Body, rows: &Rows, variant: &RowsVariant) -> Unit<'a> {
    let (schedule, arguments, bounds) = match variant.schedule {
        Schedule::Held { width, runs, full, lanes, columns, threads } => {
            let arguments = format!("{width}, {runs}, {full}, {lanes}, {columns}, {threads}");
            ("held", arguments, format!("__launch_bounds__({threads}) "))
        }
        Schedule::Staged { width, ragged } => {
            let arguments = format!("{width}, {ragged}, {}", rows.stage_bytes);
            ("staged", arguments, format!("__launch_bounds__({MOST_THREADS}) "))
        }
        Schedule::Sheets => {
            ("sheets", THREADS.to_string(), format!("__launch_bounds__({THREADS}) "))
        }
        Schedule::Cached { independent, .. } => ("cached", independent.to_string(), String::new()),
    };
    let RowsVariant { ranks: [kept, reduced], wide, .. } = *variant;
    let first = format!("xp::Folding<{}, {kept}, {reduced}, false> _xp_loop;", index_type(wide));
    let (mut parts, mut all) = (Parts::new(body, kept + reduced, first), Stage::default());
    all.extend(variant.fields.iter().filter_map(|&field| parts.add(field)));
    // `xp::staged` is a walk.
    let (function, division) = match variant.schedule {
        Schedule::Staged { .. } => ("staged_rows", "xp::Teaming"),
        Schedule::Sheets => (schedule, "xp::Sheeting"),
        _ => (schedule, "unsigned long long"),
    };
    parts.members.push(format!("{division} _xp_division;"));
    let (inputs, outputs) = all.walked.split_at(body.signature.input_count);
    let (inputs, partials) = inputs.split_at(inputs.len() - rows.partials);
    let input = |(name, &held): (&String, _)| {
        if held { format!(", xp::hold({name})") } else { format!(", {name}") }
    };
    let partials = partials.iter().map(|name| format!(", xp::summed({name})"));
    let mut inputs: String = inputs.iter().zip(&variant.held).map(input).chain(partials).collect();
    if rows.may_fail && matches!(variant.schedule, Schedule::Staged { .. }) {
        parts.defines.push("XP_MAY_FAIL".into());
    }

    let mut source = parts.begin(&format!("xp/rows/{schedule}.cuh"));
    source.line(0, format!("\n{}", kernel_head(body, &bounds)));
    source.line(1, "const auto body = [&](auto fold, auto each, auto once) XP_INLINE {");
    source.fragment(body.context.fragment(OPERATION), "");
    source.line(1, "};");
    if let (Schedule::Cached { carries: true, .. }, Some(dtype)) = (variant.schedule, rows.carried)
    {
        source.line(
            1,
            format!("alignas(64) {} slots[{}];", dtype.cpp(), CACHED_BYTES / dtype.size()),
        );
        inputs += &format!(", xp::slots<{}>(slots)", kept + reduced);
    }
    source.line(1, format!("xp::{function}<{arguments}>("));
    source.line(
        2,
        format!(
            "_xp._xp_loop, _xp._xp_division, body, xp::operands({}){inputs});",
            outputs.join(", ")
        ),
    );
    source.line(0, "}");
    parts.unit(source)
}
