//! Statements. A `goto` only ever leaves scopes, so it passes no declaration.

use super::{Sink, Target, Writer};
use crate::ir::{Arm, Condition, Expr, Kind, Label, Pattern, Statement};
use crate::marks;

impl Writer {
    /// A `()` is never delivered: there is nothing in it.
    pub(super) fn deliver(&mut self, expr: &Expr, sink: &Sink) {
        let line = expr.line;
        match &expr.kind {
            Kind::Assign { place, operator, value } => {
                self.assign(place, operator.as_deref(), value, line)
            }
            Kind::Block { label: None, .. } if self.cuts() => self.contents(expr, sink),
            Kind::Block { label, .. } => {
                let target =
                    |label| Target { label, sink: sink.clone(), is_loop: false, jumps: [false; 2] };
                self.targets.extend(label.map(target));
                self.open(line, "");
                self.contents(expr, sink);
                self.close();
                label.inspect(|_| self.end_target());
            }
            Kind::Cases(arms) => self.cases(arms, sink),
            Kind::Loop { label, over, body } => {
                self.repeat(*label, over.as_ref(), body, sink, line)
            }
            Kind::Break(label, value) => {
                if let Some(value) = value {
                    let sink = self.target(*label).sink.clone();
                    self.deliver(value, &sink);
                }
                self.jump(*label, false, line);
            }
            Kind::Continue(label) => self.jump(*label, true, line),
            Kind::Return(value) => {
                value.iter().for_each(|value| self.deliver(value, &Sink::Caller));
                if value.as_ref().is_none_or(|value| value.is_statement()) {
                    self.write(line, "return {};");
                }
            }
            Kind::Report(report) => {
                // A message only reads through references.
                let args: Vec<_> =
                    self.operands(&report.args).into_iter().map(marks::projected).collect();
                let text = format!("{}{}{}", report.before, args.join(", "), report.after);
                self.write(line, format_args!("{text};"));
            }
            _ => {
                let text = self.value(expr);
                match sink {
                    Sink::Nowhere => self.write(line, format_args!("(void){text};")),
                    Sink::Variable(name) => self.set(line, name, &text),
                    Sink::Caller => self.write(line, format_args!("return {text};")),
                }
            }
        }
    }

    /// As `deliver`, where braces are open already.
    pub(super) fn inside(&mut self, expr: &Expr, sink: &Sink) {
        match expr.kind {
            Kind::Block { label: None, .. } => self.contents(expr, sink),
            _ => self.deliver(expr, sink),
        }
    }

    fn contents(&mut self, block: &Expr, sink: &Sink) {
        let Kind::Block { statements, tail, .. } = &block.kind else {
            unreachable!("it is a block")
        };
        for statement in statements {
            self.end_step(false);
            self.statement(statement);
            self.end_step(matches!(statement, Statement::Run(_)));
        }
        tail.iter().for_each(|tail| self.inside(tail, sink));
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Declare(ty, name) => self.declare(*ty, &self.variable(name)),
            Statement::Let {
                pattern: Pattern::Bind { name, and: None, .. },
                value,
                otherwise: None,
            } => {
                // This is a step anyway.
                let text =
                    self.value(if let Kind::Apart(_, call) = &value.kind { call } else { value });
                self.define(value.line, "auto", &self.variable(name), &text);
            }
            Statement::Let { pattern: Pattern::Any, value, .. } if self.cuts() => {
                self.deliver(value, &Sink::Nowhere);
                self.end_step(true);
            }
            Statement::Let { pattern, value, otherwise } => {
                let subject = self.hold(value);
                // What it binds is there only if the test has been passed.
                let joined = self.join(otherwise.is_some());
                if let (Some(otherwise), Some(test)) = (otherwise, pattern.test(&subject)) {
                    self.open(value.line, &format!("if (!({test}))"));
                    self.inside(otherwise, &Sink::Nowhere);
                    self.close();
                }
                self.bind(pattern, &subject, value.line);
                self.join(joined);
            }
            Statement::Hold(name, place) => {
                let (text, name) = (self.value(place), self.variable(name));
                self.write(place.line, format_args!("auto&& {name} = {text};"));
            }
            Statement::Run(expr) => self.deliver(expr, &Sink::Nowhere),
        }
    }

    /// The value is evaluated before the place.
    fn assign(&mut self, place: &Expr, operator: Option<&str>, value: &Expr, line: usize) {
        let value = match place.has_effects() && !value.is_stable() {
            true => self.copy(value),
            false => self.settled(value),
        };
        match (operator, &place.kind) {
            (None, Kind::Local { name, .. }) => self.set(line, &self.variable(name), &value),
            (None, _) => {
                let text = self.value(place);
                let text = self.touch(marks::WRITTEN, place, text);
                self.write(line, format_args!("{text} = {value};"));
            }
            (Some(before), _) => {
                let text = self.hold(place);
                let target = self.touch(marks::WRITTEN, place, text.clone());
                self.write(line, format_args!("{target} = {before}{text}, {value});"));
            }
        }
    }

    fn cases(&mut self, arms: &[Arm], sink: &Sink) {
        let Some((Arm { conditions, body }, others)) = arms.split_first() else { return };
        // Where several things can fail, the arm jumps over the others instead of having an `else`.
        let jumps = conditions.len() > 1 && !others.is_empty();
        let (end, depth) = (jumps.then(|| self.name("_end")), self.depth);
        if jumps {
            self.open(body.line, "");
        }
        let mut always = true;
        for condition in conditions {
            let (test, line, bound) = match condition {
                Condition::Test(test) => (Some(self.value(test)), test.line, None),
                Condition::Matches(pattern, place) => {
                    let subject = self.hold(place);
                    (pattern.test(&subject), place.line, Some((pattern, subject)))
                }
            };
            always &= test.is_none();
            self.open(line, &test.map_or(String::new(), |test| format!("if ({test})")));
            bound.iter().for_each(|(pattern, subject)| self.bind(pattern, subject, line));
        }
        self.inside(body, sink);
        end.iter().for_each(|end| self.mark(format_args!("goto {end};")));
        while self.depth > depth {
            self.close();
        }
        if !others.is_empty() && !always {
            self.mark(if jumps { "{" } else { "else {" });
            self.depth += 1;
            self.cases(others, sink);
            self.close();
        }
        end.iter().for_each(|end| self.mark(format_args!("{end}:;")));
    }

    fn repeat(
        &mut self,
        label: Label,
        over: Option<&(Pattern, Box<Expr>)>,
        body: &Expr,
        sink: &Sink,
        line: usize,
    ) {
        let over = over.map(|(pattern, items)| (pattern, self.value(items), self.name("_items")));
        self.targets.push(Target { label, sink: sink.clone(), is_loop: true, jumps: [false; 2] });
        match over {
            None => self.open(line, "for (;;)"),
            Some((pattern, items, name)) => {
                self.open(
                    line,
                    &format!("for (auto {name} = rs::iterate({items}); {name}.more();)"),
                );
                if let Pattern::Bind { name: item, and: None, .. } = pattern {
                    let item = self.variable(item);
                    self.write(line, format_args!("auto {item} = {name}.next();"));
                } else {
                    let item = self.keep(line, "auto", &format!("{name}.next()"));
                    self.bind(pattern, &item, line);
                }
            }
        }
        let start = self.lines.len();
        self.inside(body, &Sink::Nowhere);
        if self.target(label).jumps[1] {
            let round = self.lines.split_off(start);
            self.mark("{");
            self.lines.extend(round);
            self.mark(format_args!("}} {}:;", self.variable(&format!("_continue{label}"))));
        }
        self.close();
        self.end_target();
    }

    fn target(&mut self, label: Label) -> &mut Target {
        self.targets.iter_mut().find(|target| target.label == label).expect("labels were resolved")
    }

    fn end_target(&mut self) {
        if let Some(Target { label, jumps: [true, _], .. }) = self.targets.pop() {
            self.mark(format_args!("{}:;", self.variable(&format!("_break{label}"))));
        }
    }

    fn jump(&mut self, label: Label, again: bool, line: usize) {
        let word = if again { "continue" } else { "break" };
        if self
            .targets
            .iter()
            .rfind(|target| target.is_loop)
            .is_some_and(|target| target.label == label)
        {
            return self.write(line, format_args!("{word};"));
        }
        self.target(label).jumps[usize::from(again)] = true;
        self.write(line, format_args!("goto {};", self.variable(&format!("_{word}{label}"))));
    }
}
