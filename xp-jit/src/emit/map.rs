//! The source of an elementwise kernel.
//!
//! xp's own part comes before the preamble, where the user's macros cannot reach it. Only the body
//! follows, and every name of xp's in it begins with `_xp`.

use std::collections::{BTreeMap, BTreeSet};

use super::{Source, header_of};
use crate::DType;
use crate::compile::{Context, Exports, Unit};
use crate::kernel::map::{ArrayType, Body, Field, Indexer, Variant};
use crate::kernel::params::{Param, Type};
use crate::plan::map::{Schedule, Walk};

/// The lines that the fields give rise to, by where they go.
#[derive(Default)]
struct Parts {
    headers: BTreeSet<&'static str>,
    placeholders: BTreeMap<char, DType>,
    /// Of the struct that is the kernel's parameter.
    members: Vec<String>,
    /// The members that the schedule walks.
    walked: Vec<String>,
    /// The body's parameters, one for each of those.
    elements: Vec<String>,
    /// What all fragments see.
    outer: Vec<String>,
    /// What only the operation sees.
    inner: Vec<String>,
}

impl Parts {
    fn add(&mut self, body: &Body, field: Field, rank: u8) {
        match field {
            Field::Scalar { param, dtype } => {
                let (name, ty) = (&self.param(body, param, dtype).name, dtype.cpp());
                self.members.push(format!("{ty} {name};"));
                self.outer.push(format!("const {ty} {name} = _xp.{name};"));
            }
            Field::Walked { param, dtype, walk } => {
                let Param { name, written, .. } = self.param(body, param, dtype);
                let ty = format!("{}{}", if *written { "" } else { "const " }, dtype.cpp());
                // An unassigned output may have left any byte in a bool; converting normalises it.
                let as_byte = dtype == DType::Bool && !written && walk != Walk::InPlace;
                let stored = if as_byte { "const unsigned char" } else { &ty };
                self.walk(name, stored, walk, rank);
                self.elements.push(format!("{stored}& _xp_at_{name}"));
                self.inner.push(format!("{ty}& {name} = _xp_at_{name};"));
            }
            Field::Indexed { param, ty: ArrayType { dtype, rank, contiguous, narrow } } => {
                let Param { name, raw, written, .. } = self.param(body, param, dtype);
                let name = if *raw { name.clone() } else { format!("_raw_{name}") };
                self.headers.insert("xp/carray.cuh");
                self.members.push(format!(
                    "CArray<{}, {rank}, {contiguous}, {narrow}> {name};",
                    dtype.cpp()
                ));
                // A copy would go to local memory if its shape were indexed by a variable.
                let declared = match (written, body.traits.asks_types) {
                    (true, _) => "auto",
                    (false, true) => "const auto",
                    (false, false) => "const auto&",
                };
                self.outer.push(format!("{declared} {name} = _xp.{name};"));
            }
            Field::Counter(walk) => {
                self.walk("i", "xp::Counter", walk, rank);
                self.elements.push("ptrdiff_t _xp_at_i".into());
                self.inner.push("ptrdiff_t i = _xp_at_i;".into());
            }
            Field::Indexer { rank, narrow } => {
                self.headers.insert("xp/carray.cuh");
                self.members.push(format!("CIndexer<{rank}, {narrow}> _ind;"));
                self.outer.push("auto _ind = _xp._ind;".into());
                self.inner.extend(
                    (body.traits.indexer == Indexer::Coordinates).then(|| "_ind.set(i);".into()),
                );
            }
        }
    }

    /// Notes what the parameter's dtype calls for.
    fn param<'a>(&mut self, body: &'a Body, position: u32, dtype: DType) -> &'a Param {
        let param = &body.signature.params[position as usize];
        self.headers.extend(header_of(dtype));
        if let Type::Placeholder(letter) = param.ty {
            self.placeholders.insert(letter, dtype);
        }
        param
    }

    fn walk(&mut self, name: &str, ty: &str, walk: Walk, rank: u8) {
        let walk = match walk {
            Walk::Dense => "dense",
            Walk::Rows => "rows",
            Walk::Splat => "splat",
            Walk::Strided => "strided",
            Walk::Staged => "staged",
            Walk::InPlace => "in_place",
        };
        self.members.push(format!("xp::Operand<{ty}, xp::{walk}, {rank}> {name};"));
        self.walked.push(format!(", _xp.{name}"));
    }
}

pub(crate) fn symbol(body: &Body) -> String {
    format!("xp_{}_kernel", body.name)
}

pub(crate) fn unit<'a>(body: &'a Body, variant: &Variant) -> Unit<'a> {
    let (schedule, arguments, space) = match variant.schedule {
        Schedule::Plain => ("plain", String::new(), "Space"),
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
    let index = if variant.wide { "unsigned long long" } else { "unsigned" };
    let symbol = symbol(body);
    let fragment = |name| body.context.fragment(name);

    let mut parts = Parts::default();
    parts.headers.extend(&body.traits.headers);
    parts.members.push(format!("xp::{space}<{index}, {}> _xp_loop;", variant.rank));
    parts.elements.push("const _xp_call& _xp".into());
    parts.elements.extend(plain.then(|| "bool _xp_has_element".into()));
    variant.fields.iter().for_each(|&field| parts.add(body, field, variant.rank));
    let head = format!("XP_FN void _xp_body({})", parts.elements.join(", "));

    let mut source = Source::default();
    if body.guards.is_some() && parts.headers.contains("xp/carray.cuh") {
        source.line(0, "#define XP_CHECKED");
    }
    source.line(0, format!("#include <xp/map/{schedule}.cuh>"));
    parts.headers.iter().for_each(|header| source.line(0, format!("#include <{header}>")));
    source.line(0, "\nstruct _xp_call {");
    parts.members.iter().for_each(|member| source.line(1, member));
    source.line(0, format!("}};\n{head};\n"));
    source.line(
        0,
        format!("extern \"C\" __global__ void {bounds}{symbol}(XP_BY_VALUE _xp_call _xp) {{"),
    );
    source.line(1, "const auto body = [&](auto&&... at) XP_INLINE { _xp_body(_xp, at...); };");
    source.line(
        1,
        format!("xp::{schedule}{arguments}(_xp._xp_loop, body{});", parts.walked.concat()),
    );
    source.line(0, "}\n");
    for (letter, dtype) in &parts.placeholders {
        source.line(0, format!("typedef {} {letter};", dtype.cpp()));
    }
    source.fragment(fragment(Context::OPTIONS), "");
    source.fragment(fragment(Body::PREAMBLE), ";");

    source.line(0, format!("\n{head} {{"));
    parts.outer.iter().for_each(|line| source.line(1, line));
    source.fragment(fragment(Body::BEFORE), ";");
    // The loop gives `break` and `continue` their meaning.
    source.line(1, if plain { "if (_xp_has_element) do {" } else { "do {" });
    parts.inner.iter().for_each(|line| source.line(2, line));
    source.fragment(fragment(Body::OPERATION), ";");
    source.line(1, "} while (0);");
    source.fragment(fragment(Body::AFTER), ";");
    source.line(0, "}");

    let bindings: Vec<_> =
        parts.placeholders.iter().map(|(letter, dtype)| format!("{letter} = {dtype}")).collect();
    Unit {
        subject: format!("kernel `{}`", body.name),
        exports: Exports::Kernel(symbol),
        source: source.0,
        context: &body.context,
        bindings: bindings.join(", "),
    }
}
