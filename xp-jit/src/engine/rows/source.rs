//! The source of a kernel whose rows stay on chip.

use super::plan::Schedule;
use super::{OPERATION, RowsVariant};
use crate::compile::Unit;
use crate::engine::body::Body;
use crate::engine::parts::{Parts, Stage, index_type, kernel_head};

pub(super) fn unit<'a>(body: &'a Body, variant: &RowsVariant) -> Unit<'a> {
    let (schedule, arguments, bounds) = match variant.schedule {
        Schedule::Held { width, runs, full, lanes, columns, threads } => {
            let arguments = format!("{width}, {runs}, {full}, {lanes}, {columns}, {threads}");
            ("held", arguments, format!("__launch_bounds__({threads}) "))
        }
        Schedule::Cached { independent } => ("cached", independent.to_string(), String::new()),
    };
    let RowsVariant { ranks: [kept, reduced], wide, .. } = *variant;
    let first = format!("xp::Folding<{}, {kept}, {reduced}, false> _xp_loop;", index_type(wide));
    let (mut parts, mut all) = (Parts::new(body, kept + reduced, first), Stage::default());
    parts.members.push("unsigned long long _xp_tile;".into());
    all.extend(variant.fields.iter().filter_map(|&field| parts.add(field)));
    let (inputs, outputs) = all.walked.split_at(body.signature.input_count);
    let input = |(name, &held): (&String, _)| match variant.schedule {
        Schedule::Held { .. } if held => format!(", xp::hold({name})"),
        _ => format!(", {name}"),
    };
    let inputs: String = inputs.iter().zip(&variant.held).map(input).collect();

    let mut source = parts.begin(&format!("xp/rows/{schedule}.cuh"));
    source.line(0, format!("\n{}", kernel_head(body, &bounds)));
    source.line(1, "const auto body = [&](auto fold, auto each, auto once) XP_INLINE {");
    source.fragment(body.context.fragment(OPERATION), "");
    source.line(1, "};");
    source.line(1, format!("xp::{schedule}<{arguments}>("));
    source.line(
        2,
        format!("_xp._xp_loop, _xp._xp_tile, body, xp::operands({}){inputs});", outputs.join(", ")),
    );
    source.line(0, "}");
    parts.unit(source)
}
