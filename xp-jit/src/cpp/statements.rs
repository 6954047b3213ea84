//! The statements of one C++ function. A value gets a variable if the user has named it or it is used more than once.
//! Otherwise its expression is written into the one that uses it, unless a write in between could change it.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;
use std::sync::Arc;

use xp_ir::{Block, Constant, Function, Instruction, Label, Op, Position, Type, Value};

use super::expressions::{Text, selection};
use super::names::quoted;
use super::reports::Site;
use super::{Names, Program};

/// An expression with more characters than this gets a variable, for the reader's sake.
const LONGEST: usize = 80;

struct Line {
    /// How many braces are open around it, within its list of lines.
    depth: usize,
    /// `None` where nothing runs.
    position: Option<Position>,
    text: String,
}

/// An open loop or scope.
struct Target {
    label: Label,
    /// The statement that leaves it from within the innermost loop, if there is one.
    shortcut: Option<&'static str>,
    /// The number of loops around it, counting itself if it is a loop.
    loops: usize,
    /// The C++ label of its end, once a `goto` leads there.
    end: Option<String>,
}

/// Gives the C++ of a value that looks along axes, which the code around the block provides. It is handed the C++ of the
/// operands that a slice leaves to the value's instruction.
type Supply<'s> = &'s mut dyn FnMut(&mut Program, Value, &[String]) -> String;

/// Prints the blocks of one function.
pub(crate) struct Writer<'a, 'p> {
    pub(super) program: &'a mut Program<'p>,
    pub(super) function: &'a Function,
    /// The C++ of the `rs::Context`.
    pub(super) context: &'a str,
    lines: Vec<Line>,
    names: Names,
    temporaries: usize,
    texts: HashMap<Value, Text>,
    /// The constants that have been printed so far, and the results of `mul_add`.
    pub(super) constants: HashMap<Value, Constant>,
    pub(super) fused_sums: HashSet<Value>,
    /// The coordinates that have been printed so far.
    pub(super) coordinates: HashSet<Value>,
    uses: Vec<usize>,
    /// The values that read memory and wait to be written into their one use.
    waiting: Vec<Value>,
    /// The files for which the function has an `rs::Site`.
    files: Vec<Arc<str>>,
    targets: Vec<Target>,
    loops: usize,
}

impl<'a, 'p> Writer<'a, 'p> {
    /// A writer for `block`, which is the body of `function` or a slice of it.
    pub(crate) fn new(
        program: &'a mut Program<'p>,
        function: &'a Function,
        block: &Block,
        context: &'a str,
    ) -> Self {
        Self {
            program,
            function,
            context,
            lines: Vec::new(),
            names: Names::default(),
            temporaries: 0,
            texts: HashMap::new(),
            constants: HashMap::new(),
            fused_sums: HashSet::new(),
            coordinates: HashSet::new(),
            uses: block.use_counts(function.value_count()),
            waiting: Vec::new(),
            files: Vec::new(),
            targets: Vec::new(),
            loops: 0,
        }
    }

    fn temporary(&mut self, prefix: &str) -> String {
        self.temporaries += 1;
        format!("_{prefix}{}", self.temporaries)
    }

    /// Gives a value a variable of its own, and gives the C++ that declares it, without a value or a semicolon.
    pub(super) fn declaration(&mut self, value: Value) -> String {
        let name = match self.function.name_of(value) {
            Some(name) => self.names.fresh(name),
            None => self.temporary("t"),
        };
        self.texts.insert(value, Text::cheap(name.clone()));
        match self.function.type_of(value) {
            Type::Bool => format!("bool {name}"),
            ty => format!("{} {name}", self.program.ty(ty)),
        }
    }

    /// Declares a value that the code around the block provides.
    pub(crate) fn provide(&mut self, value: Value, code: &str) {
        let declaration = self.declaration(value);
        self.write(None, format!("{declaration} = {code};"));
    }

    fn write(&mut self, position: Option<&Position>, text: String) {
        self.lines.push(Line { depth: 0, position: position.cloned(), text });
    }

    /// Adds lines in braces. `head` stands before the first.
    fn write_braced(&mut self, position: Option<&Position>, head: &str, lines: Vec<Line>) {
        self.write(position, format!("{head}{{"));
        self.lines.extend(lines.into_iter().map(|line| Line { depth: line.depth + 1, ..line }));
        self.write(None, "}".into());
    }

    /// The C++ of the `rs::Site` at a position. Without a site of its own it is one of the file's checks.
    pub(super) fn site(&mut self, position: &Position, own: Option<Site>) -> String {
        self.program.include("rust/report");
        let known = self.files.iter().position(|file| *file == position.file);
        self.files.extend(known.is_none().then(|| position.file.clone()));
        let number =
            own.map_or(String::new(), |site| format!("{}, ", self.program.reports.number(&site)));
        format!("_xp{}({number}{})", known.unwrap_or(self.files.len() - 1), position.line)
    }

    fn take(&mut self, value: Value) -> Text {
        self.waiting.retain(|&waiting| waiting != value);
        self.texts[&value].clone()
    }

    fn declare(&mut self, value: Value, text: &Text, position: &Position) {
        let declaration = self.declaration(value);
        self.write(Some(position), format!("{declaration} = {};", text.code));
    }

    /// Evaluates what reads memory, since a write follows.
    fn settle(&mut self, position: &Position) {
        for value in std::mem::take(&mut self.waiting) {
            self.declare(value, &self.texts[&value].clone(), position);
        }
    }

    /// Gives a value its text, or else a variable. `is_used_nearby` says whether its own block uses it.
    fn define(&mut self, value: Value, text: Text, position: &Position, is_used_nearby: bool) {
        let is_named = self.function.name_of(value).is_some();
        if self.function.type_of(value).is_unit() || self.uses[value.number()] == 0 {
            self.texts.insert(value, Text::cheap("rs::Unit{}".into()));
        } else if text.is_cheap && !is_named {
            self.texts.insert(value, text);
        } else if self.uses[value.number()] == 1
            && is_used_nearby
            && !is_named
            && text.code.len() <= LONGEST
        {
            self.waiting.extend(text.reads.then_some(value));
            self.texts.insert(value, text);
        } else {
            self.declare(value, &text, position);
        }
    }

    /// Prints a block, and gives its lines and the texts of what it yields. With `is_last`, the innermost loop's next
    /// round follows the block at once.
    fn block(&mut self, block: &Block, is_last: bool, supply: Supply) -> (Vec<Line>, Vec<Text>) {
        let outer = (std::mem::take(&mut self.lines), std::mem::take(&mut self.waiting));
        let operands = block.instructions.iter().flat_map(|instruction| &instruction.operands);
        let nearby: std::collections::HashSet<_> = operands.chain(&block.yields).collect();
        for (at, instruction) in block.instructions.iter().enumerate() {
            let is_last = is_last && at + 1 == block.instructions.len();
            let is_used_nearby = instruction.results.iter().any(|result| nearby.contains(result));
            self.instruction(instruction, is_last, is_used_nearby, supply);
        }
        let yields = block.yields.iter().map(|&value| self.take(value)).collect();
        self.waiting = outer.1;
        (std::mem::replace(&mut self.lines, outer.0), yields)
    }

    fn instruction(
        &mut self,
        instruction: &Instruction,
        is_last: bool,
        is_used_nearby: bool,
        supply: Supply,
    ) {
        let Instruction { op, operands, results, position, .. } = instruction;
        let mut texts: Vec<_> = operands.iter().map(|&operand| self.take(operand)).collect();
        let may_fail =
            operands.first().is_some_and(|&first| op.may_fail(self.function.type_of(first)));
        if !(op.is_computed() || op.looks_along_axes() || matches!(op, Op::Load | Op::Variable(_)))
        {
            self.settle(position);
        }
        match op {
            Op::If => self.branch(instruction, &texts[0], [is_last, is_used_nearby], supply),
            Op::Loop(label) => self.repeat(instruction, *label, &texts, supply),
            Op::Scope(label) => self.scope(instruction, *label, is_last, supply),
            Op::Exit(label) => {
                let jump = self.jump(*label);
                self.write(Some(position), jump);
            }
            Op::Return => self.leave(operands[0], &texts[0], Some(position)),
            Op::Variable(ty) => {
                let name = self.function.name_of(results[0]);
                let name = if let Some(name) = name {
                    self.names.fresh(name)
                } else {
                    self.temporary("t")
                };
                let (ty, start) =
                    (self.program.ty(ty), texts.pop().map(|start| format!(" = {}", start.code)));
                self.write(
                    start.as_ref().and(Some(position)),
                    format!("{ty} {name}{};", start.unwrap_or_default()),
                );
                self.texts.insert(results[0], Text::address(name));
            }
            _ if op.looks_along_axes() => {
                let operands: Vec<_> = texts.into_iter().map(|text| text.code).collect();
                let code = supply(self.program, results[0], &operands);
                self.provide(results[0], &code);
                self.coordinates.extend((*op == Op::Coordinate).then_some(results[0]));
            }
            Op::Check(_) => {
                if let Some(detail) = texts.get_mut(1).filter(|detail| !detail.is_cheap) {
                    self.declare(operands[1], detail, position);
                    *detail = self.take(operands[1]);
                }
                let check = self.expression(instruction, &texts);
                self.write(Some(position), format!("{};", check.code));
                self.define(
                    results[0],
                    texts.get(1).cloned().unwrap_or_default(),
                    position,
                    is_used_nearby,
                );
            }
            _ => {
                if let Op::Constant(constant) = op {
                    self.constants.insert(results[0], constant.clone());
                } else if *op == Op::Math(xp_ir::Math::MulAdd) {
                    self.fused_sums.insert(results[0]);
                }
                let mut text = self.expression(instruction, &texts);
                if let Some((_, function)) =
                    self.program.passed_through.filter(|(value, _)| *value == results[0])
                {
                    text.code = format!("{function}({})", text.code);
                    return self.declare(results[0], &text, position);
                }
                text.reads |= texts.iter().any(|operand| operand.reads);
                let (result, is_pure) =
                    (results[0], (op.is_computed() || *op == Op::Load) && !may_fail);
                let is_unused =
                    self.function.type_of(result).is_unit() || self.uses[result.number()] == 0;
                if !is_pure && is_unused {
                    self.write(Some(position), format!("{};", text.code));
                }
                match op {
                    // A constant keeps its text whatever the user calls it, unless it is long.
                    Op::Constant(_)
                        if text.code.len() <= LONGEST || self.uses[result.number()] <= 1 =>
                    {
                        self.texts.insert(result, text);
                    }
                    Op::Constant(_) => self.declare(result, &text, position),
                    _ => self.define(result, text, position, is_used_nearby && is_pure),
                }
            }
        }
    }

    /// A `return` of the value.
    fn leave(&mut self, value: Value, text: &Text, position: Option<&Position>) {
        let is_unit = self.function.type_of(value).is_unit();
        self.write(
            position,
            if is_unit { "return;".into() } else { format!("return {};", text.code) },
        );
    }

    /// Lines that give the variables of `values` new contents.
    fn assignments(&self, values: &[Value], texts: &[Text], position: &Position) -> Vec<Line> {
        let pairs = values.iter().map(|value| &self.texts[value].code).zip(texts);
        let changes = pairs.filter(|(name, text)| **name != text.code);
        let line = |(name, text): (_, &Text)| format!("{name} = {};", text.code);
        changes
            .map(|change| Line { depth: 0, position: Some(position.clone()), text: line(change) })
            .collect()
    }

    fn declare_results(&mut self, results: &[Value]) {
        for &result in results {
            let declaration = self.declaration(result);
            self.write(None, format!("{declaration};"));
        }
    }

    fn branch(
        &mut self,
        instruction: &Instruction,
        condition: &Text,
        [is_last, is_used_nearby]: [bool; 2],
        supply: Supply,
    ) {
        let Instruction { blocks, results, position, .. } = instruction;
        let is_last = is_last && results.is_empty();
        let [(mut first, then), (mut second, otherwise)] =
            [0, 1].map(|side| self.block(&blocks[side], is_last, supply));
        if let ([result], true) = (&results[..], first.is_empty() && second.is_empty()) {
            let texts = [condition, &then[0], &otherwise[0]];
            let text = Text {
                reads: texts.iter().any(|text| text.reads),
                ..selection(self.function.type_of(*result), texts)
            };
            return self.define(*result, text, position, is_used_nearby);
        }
        self.declare_results(results);
        first.extend(self.assignments(results, &then, position));
        second.extend(self.assignments(results, &otherwise, position));
        let only_exits =
            matches!(&blocks[1].instructions[..], [Instruction { op: Op::Exit(_), .. }]);
        if first.is_empty() || (is_last && only_exits) {
            self.write_braced(Some(position), &format!("if (!{}) ", condition.operand()), second);
            return self.lines.append(&mut first);
        }
        self.write_braced(Some(position), &format!("if ({}) ", condition.code), first);
        if !second.is_empty() {
            self.lines.pop();
            self.write_braced(None, "} else ", second);
        }
    }

    fn repeat(&mut self, instruction: &Instruction, label: Label, starts: &[Text], supply: Supply) {
        let (Instruction { results, position, .. }, round) = (instruction, &instruction.blocks[0]);
        round
            .params
            .iter()
            .zip(starts)
            .for_each(|(&param, start)| self.declare(param, start, position));
        self.declare_results(results);
        self.loops += 1;
        self.targets.push(Target { label, shortcut: Some("break;"), loops: self.loops, end: None });
        let is_endless = round.params.is_empty()
            && self.texts.get(&round.yields[0]).is_some_and(|again| again.code == "true");
        let (lines, mut yields) = self.block(round, is_endless, supply);
        self.loops -= 1;

        let outer = std::mem::replace(&mut self.lines, lines);
        let (last, mut next) = (yields.split_off(1 + round.params.len()), yields.split_off(1));
        if !is_endless {
            let mut leaving = self.assignments(results, &last, position);
            leaving.push(Line { depth: 0, position: None, text: "break;".into() });
            self.write_braced(Some(position), &format!("if (!{}) ", yields[0].operand()), leaving);
        }
        // Each parameter's next value is computed from the old ones, so any that could see a new one is copied first.
        let names: Vec<_> =
            round.params.iter().map(|param| self.texts[param].code.clone()).collect();
        for (at, text) in next.iter_mut().enumerate().skip(1) {
            let is_name = text.code.chars().all(|letter| letter == '_' || letter.is_alphanumeric());
            if !is_name || names[..at].contains(&text.code) {
                let copy = self.temporary("t");
                self.write(Some(position), format!("auto {copy} = {};", text.code));
                *text = Text::cheap(copy);
            }
        }
        self.lines.extend(self.assignments(&round.params, &next, position));
        let lines = std::mem::replace(&mut self.lines, outer);
        let is_unrolled = self.program.unrolls && self.function.is_short(label);
        self.write_braced(
            Some(position),
            if is_unrolled { "XP_UNROLL_ON_GPU for (;;) " } else { "for (;;) " },
            lines,
        );
        self.end_target();
    }

    fn scope(&mut self, instruction: &Instruction, label: Label, is_last: bool, supply: Supply) {
        self.targets.push(Target {
            label,
            shortcut: is_last.then_some("continue;"),
            loops: self.loops,
            end: None,
        });
        let (mut lines, _) = self.block(&instruction.blocks[0], is_last, supply);
        // A `goto` may not pass a declaration, unless it leaves that declaration's braces.
        match self.targets.last().is_some_and(|target| target.end.is_some()) {
            true => self.write_braced(None, "", lines),
            false => self.lines.append(&mut lines),
        }
        self.end_target();
    }

    fn end_target(&mut self) {
        if let Some(Target { end: Some(end), .. }) = self.targets.pop() {
            self.write(None, format!("{end}:;"));
        }
    }

    fn jump(&mut self, label: Label) -> String {
        let at = self
            .targets
            .iter()
            .rposition(|target| target.label == label)
            .expect("the function has been verified");
        if let Some(shortcut) =
            self.targets[at].shortcut.filter(|_| self.targets[at].loops == self.loops)
        {
            return shortcut.into();
        }
        let end = self.targets[at].end.take().unwrap_or_else(|| self.temporary("end"));
        format!("goto {};", self.targets[at].end.insert(end))
    }

    /// Prints a slice of a flat function. Gives its statements, and the C++ of each value that it yields.
    pub(crate) fn slice(mut self, block: &Block, supply: Supply) -> (String, Vec<String>) {
        let (mut lines, mut yields) = self.block(block, false, supply);
        self.lines.append(&mut lines);
        for (&value, text) in
            block.yields.iter().zip(&mut yields).filter(|(_, text)| !text.is_cheap)
        {
            self.declare(value, text, self.function.position());
            *text = self.take(value);
        }
        (self.text(None), yields.into_iter().map(|text| text.code).collect())
    }

    /// Prints the function's body, which follows a line that has the function's position.
    pub(super) fn body(mut self) -> String {
        let body = self.function.body();
        let (mut lines, yields) =
            self.block(body, false, &mut |_, _, _| unreachable!("a kernel looks along no axes"));
        self.lines.append(&mut lines);
        let returns = body.instructions.last().is_some_and(|last| last.op == Op::Return);
        if !returns && !self.function.type_of(body.yields[0]).is_unit() {
            let position = body.instructions.last().map(|last| &last.position);
            self.leave(body.yields[0], &yields[0], position);
        }
        self.text(Some(self.function.position()))
    }

    /// All lines, with a `#line` wherever the compiler would count wrongly. `before` is the position of the line above.
    fn text(&self, before: Option<&Position>) -> String {
        let mut text = String::new();
        for (number, file) in self.files.iter().enumerate() {
            let site = self.program.reports.number(&Site::Checks(file.clone()));
            let _ = writeln!(
                text,
                "    const rs::Site _xp{number}{{{}, {}, {site}}};",
                self.context,
                quoted(file)
            );
        }
        let mut next = before.map(|at| (&at.file, at.line as usize + 1 + self.files.len()));
        for Line { depth, position, text: line } in &self.lines {
            if let Some(Position { file, line }) = position {
                let _ = match next.replace((file, *line as usize)) {
                    Some(counted) if counted == (file, *line as usize) => Ok(()),
                    Some((same, _)) if same == file => writeln!(text, "#line {line}"),
                    _ => writeln!(text, "#line {line} {}", quoted(file)),
                };
            }
            let _ = writeln!(text, "{}{line}", "    ".repeat(depth + 1));
            next = next.map(|(file, line)| (file, line + 1));
        }
        text
    }
}
