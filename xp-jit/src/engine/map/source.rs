//! The source of an elementwise kernel.

use super::plan::Schedule;
use super::plan::shifts::Shift;
use super::{AFTER, BEFORE, Map, MapVariant, OPERATION};
use crate::compile::Unit;
use crate::engine::body::Body;
use crate::engine::parts::{Parts, Stage, index_type, kernel_head};

pub(super) fn unit<'a>(body: &'a Body, map: &Map, variant: &MapVariant) -> Unit<'a> {
    let (schedule, arguments, space) = match variant.schedule {
        Schedule::Plain => ("plain", String::new(), "Space"),
        Schedule::Lanes { width: 1, runs: 1, threads } => {
            ("single", format!("<{threads}>"), "Space")
        }
        Schedule::Lanes { width, runs, threads } => {
            ("lanes", format!("<{width}, {runs}, {threads}>"), "Space")
        }
        Schedule::Sweeps { width, runs, threads } => {
            ("sweeps", format!("<{width}, {runs}, {threads}>"), "Space")
        }
        Schedule::Tiles { height, width, threads } => {
            ("tiles", format!("<{height}, {width}, {threads}>"), "Tiling")
        }
        Schedule::Shifts { depth, height, width, threads } => {
            ("shifts", format!("<{depth}, {height}, {width}, {threads}>"), "Patching")
        }
        Schedule::Pairs { runs, height, threads } => {
            ("pairs", format!("<{runs}, {height}, {threads}>"), "Tiling")
        }
        Schedule::Loops { independent, .. } => ("loops", format!("<{independent}>"), "Tiling"),
    };
    // Without a bound, a long body may take more registers than a block of that size can have.
    let bounds = match variant.schedule {
        Schedule::Lanes { threads, .. }
        | Schedule::Sweeps { threads, .. }
        | Schedule::Tiles { threads, .. }
        | Schedule::Shifts { threads, .. }
        | Schedule::Pairs { threads, .. } => {
            format!("__launch_bounds__({threads}) ")
        }
        Schedule::Plain | Schedule::Loops { .. } => String::new(),
    };
    let plain = variant.schedule == Schedule::Plain;
    let rank = variant.rank;
    let fragment = |name| body.context.fragment(name);

    let first = format!("xp::{space}<{}, {rank}> _xp_loop;", index_type(variant.wide));
    let (mut parts, mut stage) = (Parts::new(body, rank, first), Stage::default());
    stage.elements.push("const _xp_call& _xp".into());
    stage.elements.extend((!map.margins.is_empty()).then(|| "bool _xp_is_inside".into()));
    stage.elements.extend(plain.then(|| "bool _xp_has_element".into()));
    stage.extend(variant.fields.iter().filter_map(|&field| parts.add(field)));
    let shifted = |(shift, own): (&Shift, &String)| {
        let ([planes, rows, columns], base) = (shift.steps, &stage.walked[usize::from(shift.base)]);
        let known = shift.strides.map(|stride| stride.unwrap_or(-1).to_string()).join(", ");
        format!("xp::shifted<{planes}, {rows}, {columns}, {known}>({base}, {own})")
    };
    if !variant.shifts.is_empty() {
        stage.walked = variant.shifts.iter().zip(&stage.walked).map(shifted).collect();
    }
    stage.walked.splice(..0, ["_xp._xp_loop".into(), "body".into()]);
    stage.inner.extend(map.place.indexer.has_coordinates().then(|| "_ind.set(i);".into()));
    let head = format!("XP_FN void _xp_body({})", stage.elements.join(", "));

    let bin_threads = match variant.schedule {
        Schedule::Sweeps { threads, .. } => Some(threads),
        Schedule::Loops { has_bins: true, .. } => Some(1),
        _ => None,
    };
    parts.defines.extend(bin_threads.map(|threads| format!("XP_BIN_THREADS {threads}")));
    let call = format!("xp::{schedule}{arguments}({});", stage.walked.join(", "));
    let calls = match bin_threads {
        Some(_) => {
            vec!["_xp_open_bins(_xp._given);".into(), call, "_xp_close_bins(_xp._given);".into()]
        }
        None => vec![call],
    };

    let mut source = parts.begin(&format!("xp/map/{schedule}.cuh"));
    source.line(0, format!("{head};\n"));
    source.line(0, kernel_head(body, &bounds));
    // The compiler reads the kernel's parameter again after each branch, and then does not see what a thread's elements
    // have in common. It does in a copy.
    let is_copied =
        map.copies_given && matches!(variant.schedule, Schedule::Lanes { width: 2.., .. });
    let given = if is_copied { "_xp_copy" } else { "_xp" };
    source.lines(1, &Vec::from_iter(is_copied.then(|| "const _xp_call _xp_copy = _xp;".into())));
    let calling =
        |first: &str| format!("[&](auto&&... at) XP_INLINE {{ _xp_body({given}, {first}at...); }}");
    let form = match variant.margins.iter().map(usize::to_string).collect::<Vec<_>>().join(", ") {
        _ if map.margins.is_empty() => calling(""),
        margins if margins.is_empty() => calling("false, "),
        margins => format!(
            "xp::with_margins<{margins}>({},\n        {})",
            calling("false, "),
            calling("true, ")
        ),
    };
    source.line(1, format!("const auto body = {form};"));
    source.lines(1, &calls);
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
