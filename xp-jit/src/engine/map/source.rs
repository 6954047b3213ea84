//! The source of an elementwise kernel.

use super::plan::Schedule;
use super::{AFTER, BEFORE, MapVariant, OPERATION};
use crate::compile::Unit;
use crate::engine::body::{Body, Place};
use crate::engine::parts::{Parts, Stage, index_type, kernel_head};

pub(super) fn unit<'a>(body: &'a Body, place: Place, variant: &MapVariant) -> Unit<'a> {
    let (schedule, arguments, space) = match variant.schedule {
        Schedule::Plain => ("plain", String::new(), "Space"),
        Schedule::Lanes { width: 1, runs: 1, threads } => {
            ("single", format!("<{threads}>"), "Space")
        }
        Schedule::Lanes { width, runs, threads } => {
            ("lanes", format!("<{width}, {runs}, {threads}>"), "Space")
        }
        Schedule::Tiles { height, width, threads } => {
            ("tiles", format!("<{height}, {width}, {threads}>"), "Tiling")
        }
        Schedule::Loops { independent } => ("loops", format!("<{independent}>"), "Tiling"),
    };
    // Without a bound, a long body may take more registers than a block of that size can have.
    let bounds = match variant.schedule {
        Schedule::Lanes { threads, .. } | Schedule::Tiles { threads, .. } => {
            format!("__launch_bounds__({threads}) ")
        }
        Schedule::Plain | Schedule::Loops { .. } => String::new(),
    };
    let plain = variant.schedule == Schedule::Plain;
    let rank = variant.rank;
    let fragment = |name| body.context.fragment(name);

    let first = format!("xp::{space}<{}, {rank}> _xp_loop;", index_type(variant.wide));
    let (mut parts, mut stage) = (Parts::new(body, rank, first), Stage::default());
    stage.walked.extend(["_xp._xp_loop".into(), "body".into()]);
    stage.elements.push("const _xp_call& _xp".into());
    stage.elements.extend(plain.then(|| "bool _xp_has_element".into()));
    stage.extend(variant.fields.iter().filter_map(|&field| parts.add(field)));
    stage.inner.extend(place.indexer.has_coordinates().then(|| "_ind.set(i);".into()));
    let head = format!("XP_FN void _xp_body({})", stage.elements.join(", "));

    let mut source = parts.begin(&format!("xp/map/{schedule}.cuh"));
    source.line(0, format!("{head};\n"));
    source.line(0, kernel_head(body, &bounds));
    source.line(1, "const auto body = [&](auto&&... at) XP_INLINE { _xp_body(_xp, at...); };");
    source.line(1, format!("xp::{schedule}{arguments}({});", stage.walked.join(", ")));
    source.line(0, "}\n");
    parts.preamble(&mut source);

    source.line(0, format!("\n{head} {{"));
    source.lines(1, &parts.outer);
    source.fragment(fragment(BEFORE), ";");
    // The loop gives `break` and `continue` their meaning.
    source.line(1, if plain { "if (_xp_has_element) do {" } else { "do {" });
    source.lines(2, &stage.inner);
    source.fragment(fragment(OPERATION), ";");
    source.line(1, "} while (0);");
    source.fragment(fragment(AFTER), ";");
    source.line(0, "}");
    parts.unit(source)
}
