//! The lines that the fields of a generated kernel's parameter give rise to.
//!
//! xp's own part of a source comes before the preamble, where the user's macros cannot reach it.
//! Only the body follows, and every name of xp's in it begins with `_xp`.

use std::collections::{BTreeMap, BTreeSet};

use super::body::Body;
use super::fields::{ArrayType, Field, Loop};
use super::loops::Walk;
use super::signature::{Param, Type};
use crate::DType;
use crate::compile::{Context, Exports, SourceText, Unit};

pub(super) struct Parts<'a> {
    body: &'a Body,
    /// The rank of the loop.
    rank: u8,
    headers: BTreeSet<&'static str>,
    placeholders: BTreeMap<char, DType>,
    /// The members of the struct that is the kernel's parameter.
    pub members: Vec<String>,
    /// The declarations that all fragments see.
    pub outer: Vec<String>,
    /// The macros that come before all headers, each with its value.
    pub defines: Vec<String>,
}

/// The members that a schedule walks for one function of the body.
#[derive(Default)]
pub(super) struct Stage {
    pub walked: Vec<String>,
    /// The function's parameters, one for each.
    pub elements: Vec<String>,
    /// The declarations that only this stage's fragment sees.
    pub inner: Vec<String>,
}

/// One member of a [`Stage`].
#[derive(Clone)]
pub(super) struct Walked {
    name: String,
    /// The member's type as the schedule hands it over, and as the fragment sees it.
    types: [String; 2],
}

impl Walked {
    /// Shows a constant element as a copy instead of a reference.
    pub(super) fn copied(mut self) -> Self {
        if self.types[1].starts_with("const ") {
            self.types[1].pop();
        }
        self
    }
}

impl Extend<Walked> for Stage {
    fn extend<I: IntoIterator<Item = Walked>>(&mut self, members: I) {
        for Walked { name, types: [given, seen] } in members {
            self.walked.push(format!("_xp.{name}"));
            self.elements.push(format!("{given} _xp_at_{name}"));
            self.inner.push(format!("{seen} {name} = _xp_at_{name};"));
        }
    }
}

impl<'a> Parts<'a> {
    /// `first` declares the schedule's own member.
    pub(super) fn new(body: &'a Body, rank: u8, first: String) -> Self {
        let headers = body.traits.headers.iter().copied().collect();
        let placeholders = BTreeMap::new();
        let given = body.declarations.as_ref().map(|_| "_xp_given _given;".into());
        let members = given.into_iter().chain([first]).collect();
        Self { body, rank, headers, placeholders, members, outer: Vec::new(), defines: Vec::new() }
    }

    pub(super) fn add(&mut self, field: Field) -> Option<Walked> {
        match field {
            Field::Scalar { param, dtype } => {
                let (name, ty) = (&self.param(param, dtype).name, dtype.cpp());
                self.members.push(format!("{ty} {name};"));
                self.outer.push(format!("const {ty} {name} = _xp.{name};"));
            }
            Field::Walked { param, dtype, walk } => {
                let Param { name, written, ty, .. } = self.param(param, dtype);
                let (ty, is_bool) = match ty {
                    Type::Position => return Some(self.counter(name, "ptrdiff_t", walk)),
                    Type::Declared(ty) => ((&**ty).into(), false),
                    Type::Fixed(_) | Type::Placeholder(_) => (dtype.cpp(), dtype == DType::Bool),
                };
                let ty = format!("{}{ty}", if *written { "" } else { "const " });
                // An unassigned output may have left any byte in a bool; converting normalises it.
                let as_byte = is_bool && !written && walk != Walk::InPlace;
                let stored = if as_byte { "const unsigned char" } else { &ty };
                let types = [format!("{stored}&"), format!("{ty}&")];
                return Some(self.walk(name, stored, walk, types));
            }
            Field::Bundled { param, is_packed, walk } => {
                return Some(self.bundle(param, is_packed, walk));
            }
            Field::Indexed { param, ty: ArrayType { dtype, rank, contiguous, narrow } } => {
                let Param { name, raw, written, .. } = self.param(param, dtype);
                let name = if *raw { name.clone() } else { format!("_raw_{name}") };
                self.headers.insert("xp/carray.cuh");
                self.members.push(format!(
                    "CArray<{}, {rank}, {contiguous}, {narrow}> {name};",
                    dtype.cpp()
                ));
                // A copy would go to local memory if its shape were indexed by a variable.
                let declared = match (written, self.body.traits.asks_types) {
                    (true, _) => "auto",
                    (false, true) => "const auto",
                    (false, false) => "const auto&",
                };
                self.outer.push(format!("{declared} {name} = _xp.{name};"));
            }
            Field::Counter(of, walk) => {
                let (name, ty) = match of {
                    Loop::Elements => ("i", "ptrdiff_t"),
                    Loop::Inputs => ("_J", "IndexT"),
                    Loop::Outputs => ("_i", "ptrdiff_t"),
                };
                return Some(self.counter(name, ty, walk));
            }
            Field::Indexer { of, rank, narrow } => {
                let name = of.indexer();
                self.headers.insert("xp/carray.cuh");
                self.members.push(format!("CIndexer<{rank}, {narrow}> {name};"));
                self.outer.push(format!("auto {name} = _xp.{name};"));
            }
        }
        None
    }

    /// Notes what the parameter's dtype calls for.
    fn param(&mut self, position: u32, dtype: DType) -> &'a Param {
        let param = &self.body.signature.params[position as usize];
        self.headers.extend(dtype.header().filter(|_| self.body.declarations.is_none()));
        if let Type::Placeholder(letter) = param.ty {
            self.placeholders.insert(letter, dtype);
        }
        param
    }

    fn counter(&mut self, name: &str, seen: &str, walk: Walk) -> Walked {
        self.walk(name, "xp::Counter", walk, ["ptrdiff_t", seen].map(Into::into))
    }

    fn bundle(&mut self, position: u32, is_packed: bool, walk: Walk) -> Walked {
        let Param { name, ty, bundle, .. } = &self.body.signature.params[position as usize];
        let length = bundle.expect("it was packed as one");
        let stored = match ty {
            Type::Declared(ty) => format!("xp::Bundle<const {ty}, {length}, {is_packed}>"),
            _ => format!("xp::Bundle<xp::Counter, {length}, false>"),
        };
        let given = format!("const xp::Access<{stored}>::Value&");
        self.headers.insert("xp/walk/bundle.cuh");
        self.walk(name, &stored, walk, [given.clone(), given])
    }

    fn walk(&mut self, name: &str, stored: &str, walk: Walk, types: [String; 2]) -> Walked {
        let walk = match walk {
            Walk::Dense => "dense",
            Walk::Rows => "rows",
            Walk::Counted => "counted",
            Walk::Splat => "splat",
            Walk::Strided => "strided",
            Walk::Staged => "staged",
            Walk::Owned => "owned",
            Walk::InPlace => "in_place",
        };
        self.members.push(format!("xp::Operand<{stored}, xp::{walk}, {}> {name};", self.rank));
        Walked { name: name.into(), types }
    }

    /// The includes, and the struct `_xp_call`.
    pub(super) fn begin(&self, schedule_header: &str) -> SourceText {
        let mut source = SourceText::default();
        self.defines.iter().for_each(|define| source.line(0, format!("#define {define}")));
        if self.body.declarations.is_none() && self.headers.contains("xp/carray.cuh") {
            source.line(0, Unit::mode_line(self.body.guards.is_some()));
            source.line(0, "#define XP_SNIPPET");
        }
        if self.body.declarations.is_some() {
            source.line(0, "#define XP_THREADS_MAY_END");
        } else {
            // A body from Rust has no use for this, and a small one compiles 3% sooner without it.
            source.line(0, "#include <xp/prelude.cuh>");
        }
        for header in [schedule_header].into_iter().chain(self.headers.iter().copied()) {
            source.line(0, format!("#include <{header}>"));
        }
        if let Some(declarations) = &self.body.declarations {
            source.0 += declarations;
            source.resume();
        }
        source.line(0, "\nstruct _xp_call {");
        source.lines(1, &self.members);
        source.line(0, "};");
        source
    }

    /// The placeholders, the options' macros and the preamble.
    pub(super) fn preamble(&self, source: &mut SourceText) {
        for (letter, dtype) in &self.placeholders {
            source.line(0, format!("typedef {} {letter};", dtype.cpp()));
        }
        source.fragment(self.body.context.fragment(Context::OPTIONS), "");
        source.fragment(self.body.context.fragment(Body::PREAMBLE), ";");
    }

    pub(super) fn unit(self, source: SourceText) -> Unit<'a> {
        let bindings: Vec<_> =
            self.placeholders.iter().map(|(letter, dtype)| format!("{letter} = {dtype}")).collect();
        Unit {
            subject: format!("kernel `{}`", self.body.name),
            exports: Exports::Kernel(self.body.symbol()),
            source: source.0,
            context: &self.body.context,
            bindings: bindings.join(", "),
            races: self.body.races,
        }
    }
}

/// The C++ type of a schedule's positions.
pub(super) fn index_type(wide: bool) -> &'static str {
    if wide { "unsigned long long" } else { "unsigned" }
}

/// The line that opens the kernel. `bounds` is empty, or an attribute and a blank.
pub(super) fn kernel_head(body: &Body, bounds: &str) -> String {
    format!("extern \"C\" __global__ void {bounds}{}(XP_BY_VALUE _xp_call _xp) {{", body.symbol())
}
