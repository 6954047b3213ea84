//! A function's tree to C++ over include/xp/rust/.
//!
//! C++ has no blocks that give values, and leaves the order of operands open. So an expression
//! becomes statements, which are written out, and then the text of an expression that is left to
//! evaluate. An operand goes into a variable first wherever its order could show.

mod expr;
mod flow;
mod pattern;
mod steps;

use std::fmt::Display;

pub(crate) use steps::{Step, Steps, steps};

use crate::holes::Hole;
use crate::ir::{Function, Label, Pattern};
use crate::marks;

/// Where the value of a statement goes.
#[derive(Clone)]
enum Sink {
    Nowhere,
    Variable(String),
    Caller,
}

/// An open loop or labelled block.
struct Target {
    label: Label,
    sink: Sink,
    is_loop: bool,
    /// Whether a `goto` leads to its end, and to its next round.
    jumps: [bool; 2],
}

struct Line {
    depth: usize,
    /// In the Rust source; `None` where nothing runs.
    number: Option<usize>,
    text: String,
}

#[derive(Default)]
struct Writer {
    lines: Vec<Line>,
    depth: usize,
    names: usize,
    targets: Vec<Target>,
    /// The declarations of the temporaries that last until the function returns.
    lasting: Vec<String>,
    /// In a fused function. Then variables are written as marks.
    cutter: Option<steps::Cutter>,
}

pub(crate) fn template(function: &Function) -> String {
    let mut writer = Writer { depth: 1, ..Writer::default() };
    let mut params = vec!["rs::Site _caller".to_owned()];
    for (ty, pattern) in &function.params {
        params.push(format!("{ty} {}", writer.param(pattern, function.line)));
    }
    writer.inside(&function.body, &Sink::Caller);
    if !writer.lines.last().is_some_and(|last| last.depth == 1 && last.text.starts_with("return "))
    {
        writer.mark("return {};");
    }

    let file = format!("{:?}", function.file);
    let how = if function.never_inline { "static __device__ __noinline__" } else { "XP_FN" };
    let mut text = format!("#line {} {file}\n", function.line);
    text += &format!("{how} {} {}({}) {{\n", function.result, Hole::NAME, params.join(", "));
    text += &format!("    const rs::Site _xp{{_caller.context, {file}, {}}};\n", Hole::SITE);
    writer.lasting.iter().for_each(|declaration| text += &format!("    {declaration}\n"));
    text + &numbered(writer.lines, 0) + "}\n"
}

/// With a `#line` wherever one is needed. The compiler takes the first for line `next`.
fn numbered(lines: Vec<Line>, mut next: usize) -> String {
    let mut text = String::new();
    for Line { depth, number, text: line } in lines {
        if let Some(number) = number.filter(|&number| number != next) {
            text += &format!("#line {number}\n");
            next = number;
        }
        text += &format!("{}{line}\n", "    ".repeat(depth));
        next += 1;
    }
    text
}

impl Writer {
    /// The text of a variable or a label.
    fn variable(&self, name: &str) -> String {
        if self.cutter.is_some() { marks::mark(marks::WHOLE, name) } else { name.into() }
    }

    /// That of a new one.
    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        self.variable(&format!("{prefix}{}", self.names))
    }

    /// That of a parameter, which is then taken apart.
    fn param(&mut self, pattern: &Pattern, line: usize) -> String {
        if let Pattern::Bind { name, and: None, .. } = pattern {
            return self.variable(name);
        }
        let name = self.name("_t");
        self.bind(pattern, &name, line);
        name
    }

    fn write(&mut self, line: usize, text: impl Display) {
        self.lines.push(Line { depth: self.depth, number: Some(line), text: text.to_string() });
    }

    fn mark(&mut self, text: impl Display) {
        self.lines.push(Line { depth: self.depth, number: None, text: text.to_string() });
    }

    /// `head` is a statement's beginning, or nothing.
    fn open(&mut self, line: usize, head: &str) {
        if head.is_empty() {
            self.mark("{")
        } else {
            self.write(line, format_args!("{head} {{"))
        }
        self.depth += 1;
    }

    fn close(&mut self) {
        self.depth -= 1;
        self.mark("}");
    }

    /// Declares a variable, and returns its name.
    fn keep(&mut self, line: usize, ty: impl Display, value: &str) -> String {
        let name = self.name("_t");
        self.write(line, format_args!("{ty} {name} = {value};"));
        name
    }
}
