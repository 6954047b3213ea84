//! Cuts a fused function's C++ into steps, of which a kernel may run any that it needs.
//!
//! Outside branches and loops each statement is a step, and so is each call, tuple and new value of a
//! variable. Blocks there are dissolved, which is harmless since no two variables share a name.

use std::collections::HashMap;
use std::fmt::Display;

use super::{Sink, Writer, numbered};
use crate::holes::Hole;
use crate::ir::{Expr, Form, Function, Kind};
use crate::marks;

/// As `fuse::Step` in xp-jit, where the fields are described.
pub(crate) struct Step {
    pub kind: &'static str,
    pub line: usize,
    pub name: String,
    pub ty: String,
    pub code: String,
}

pub(crate) struct Steps {
    /// The names of the parameters.
    pub params: Vec<String>,
    pub steps: Vec<Step>,
    /// The calls that are steps, in order, by their places among `Holes::calls`.
    pub calls: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Cutter {
    steps: Vec<Step>,
    calls: Vec<usize>,
    /// Of the variables that were declared without a value.
    types: HashMap<String, Hole>,
    /// Whether lines stay in one step even so.
    joined: bool,
}

/// The result is left in the variable `_result`.
pub(crate) fn steps(function: &Function, has_result: bool) -> Steps {
    let mut writer = Writer { depth: 1, cutter: Some(Cutter::default()), ..Writer::default() };
    let params = function.params.iter().map(|(_, pattern)| writer.param(pattern, function.line));
    let params = params.map(|text| name_in(&text)).collect();
    let result = writer.variable("_result");
    writer.declare(function.result, &result);
    writer.end_step(false);
    writer.inside(&function.body, &if has_result { Sink::Variable(result) } else { Sink::Nowhere });
    writer.end_step(!has_result);
    let Cutter { steps, calls, .. } = writer.cutter.expect("it was put there");
    let lasting =
        writer.lasting.iter().map(|text| lines("Lines", function.line, format!("    {text}\n")));
    Steps { params, steps: lasting.chain(steps).collect(), calls }
}

fn name_in(mark: &str) -> String {
    marks::alone(mark).expect("it is a variable").into()
}

fn lines(kind: &'static str, line: usize, code: String) -> Step {
    Step { kind, line, name: String::new(), ty: String::new(), code }
}

impl Writer {
    /// Whether a step can end here.
    pub(super) fn cuts(&self) -> bool {
        self.depth == 1 && self.cutter.as_ref().is_some_and(|cutter| !cutter.joined)
    }

    /// Returns what it was before.
    pub(super) fn join(&mut self, joined: bool) -> bool {
        self.cutter.as_mut().is_some_and(|cutter| std::mem::replace(&mut cutter.joined, joined))
    }

    /// Makes a step of the lines so far, if one can end here. A statement is run for its own sake.
    pub(super) fn end_step(&mut self, is_statement: bool) {
        if self.cuts() && !self.lines.is_empty() {
            let line = self.lines.iter().find_map(|line| line.number).unwrap_or(1);
            let code = numbered(std::mem::take(&mut self.lines), line);
            self.push(lines(if is_statement { "Statement" } else { "Lines" }, line, code));
        }
    }

    fn push(&mut self, step: Step) {
        self.cutter.as_mut().expect("steps are being cut").steps.push(step);
    }

    fn give(&mut self, kind: &'static str, line: usize, ty: String, name: &str, code: String) {
        self.end_step(false);
        self.push(Step { kind, line, name: name_in(name), ty, code });
    }

    /// Declares a variable that has no value yet.
    pub(super) fn declare(&mut self, ty: Hole, name: &str) {
        self.end_step(false);
        self.note_type(name, ty);
        self.mark(format_args!("{ty} {name};"));
        self.end_step(false);
    }

    pub(super) fn note_type(&mut self, name: &str, ty: Hole) {
        self.cutter.iter_mut().for_each(|cutter| _ = cutter.types.insert(name.into(), ty));
    }

    /// Declares a variable with its value.
    pub(super) fn define(&mut self, line: usize, ty: impl Display, name: &str, value: &str) {
        match self.cuts() {
            true => self.give("Value", line, ty.to_string(), name, value.into()),
            false => self.write(line, format_args!("{ty} {name} = {value};")),
        }
    }

    /// Assigns all of a variable.
    pub(super) fn set(&mut self, line: usize, name: &str, value: &str) {
        let Some(cutter) = &self.cutter else {
            return self.write(line, format_args!("{name} = {value};"));
        };
        if self.cuts() {
            let ty = cutter.types.get(name).map_or("auto".into(), ToString::to_string);
            return self.define(line, ty, name, value);
        }
        let written = marks::mark(marks::WRITTEN, &name_in(name));
        self.write(line, format_args!("{written}{name} = {value};"));
    }

    /// The text of a place, behind a mark of this kind for its variable.
    pub(super) fn touch(&self, kind: &str, place: &Expr, text: String) -> String {
        match self.cutter.as_ref().and(place.root().or(marks::first(&text))) {
            Some(root) => marks::mark(kind, root) + &text,
            None => text,
        }
    }

    /// Makes a step of a tuple or a call, whose operands are then variables that do not change.
    pub(super) fn gather(&mut self, form: Form, args: &[Expr], line: usize) -> String {
        let operand = |arg: &Expr| match arg.kind {
            Kind::Local { mutable: false, .. } => self.value(arg),
            _ => self.copy(arg),
        };
        let operands = args.iter().map(operand).collect::<Vec<_>>().join(", ");
        let name = self.name("_t");
        match form {
            Form::Tuple(ty) => self.give("Tuple", line, ty.to_string(), &name, operands),
            Form::Call(call) => {
                self.cutter.iter_mut().for_each(|cutter| cutter.calls.push(call));
                self.give("Call", line, "auto".into(), &name, operands);
            }
            Form::Other => unreachable!("it needs no step"),
        }
        name
    }
}
