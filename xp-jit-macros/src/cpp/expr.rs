//! Places and values.

use super::{Sink, Writer};
use crate::holes::Hole;
use crate::ir::{Apply, Expr, Form, Kind, Pattern};
use crate::marks;

impl Writer {
    /// The text of a place has no effects.
    pub(super) fn value(&mut self, expr: &Expr) -> String {
        let line = expr.line;
        match &expr.kind {
            Kind::Local { name, .. } => self.variable(name),
            Kind::Constant(hole) | Kind::Stored(hole) => hole.to_string(),
            Kind::Temporary(value, None) => self.copy(value),
            Kind::Temporary(value, Some(ty)) => {
                let name = self.name("_t");
                self.lasting.push(format!("{ty} {name};"));
                self.note_type(&name, *ty);
                self.deliver(value, &Sink::Variable(name.clone()));
                name
            }
            Kind::Field(base, name) => marks::field(&self.base(base), name),
            Kind::Index { callee, base, index } => {
                let base = if index.has_effects() {
                    marks::projected(self.hold(base))
                } else {
                    self.base(base)
                };
                format!("{callee}(_xp({line}), rs::own({base}), {})", self.settled(index))
            }
            Kind::Deref(reference) => format!("(*{})", marks::projected(self.settled(reference))),
            Kind::Borrow { place, mutable } => {
                let text = self.value(place);
                format!(
                    "rs::ref({})",
                    if *mutable { self.touch(marks::LENT, place, text) } else { text }
                )
            }
            Kind::Apply(Apply { form: form @ (Form::Tuple(_) | Form::Call(_)), args, .. })
                if self.cuts() =>
            {
                self.gather(*form, args, line)
            }
            Kind::Apply(apply) => self.apply(apply),
            Kind::Method { callee, holder, access, receiver, args } => {
                let text = self.base(receiver);
                let mut receiver = format!("rs::own({})", self.touch(access, receiver, text));
                if let Some(holder) = holder {
                    receiver = self.keep(line, holder, &receiver);
                }
                let args: String =
                    self.operands(args).iter().map(|arg| format!(", {arg}")).collect();
                format!("{callee}(_xp({line}), {receiver}{args})")
            }
            Kind::Struct { ty, fields, base } => {
                let mut values =
                    self.operands(fields.iter().map(|field| &field.1).chain(base.as_deref()));
                let start = base.as_ref().and_then(|_| values.pop()).unwrap_or("{}".into());
                let name = self.keep(line, ty, &start);
                for ((field, _), value) in fields.iter().zip(values) {
                    self.write(line, format_args!("{name}.{field} = {value};"));
                }
                name
            }
            Kind::Lazy { and, left, right } => self.lazy(*and, left, right),
            Kind::Apart(name, call) if self.cuts() => {
                let (text, name) = (self.value(call), self.variable(name));
                self.define(line, "auto", &name, &text);
                name
            }
            Kind::Apart(_, call) => self.value(call),
            Kind::Closure { ty, params, body } => self.closure(*ty, params, body, line),
            Kind::Typed(ty, inner) if inner.is_statement() => {
                let name = self.name("_t");
                self.declare(*ty, &name);
                self.deliver(inner, &Sink::Variable(name.clone()));
                name
            }
            Kind::Typed(ty, inner) if self.cuts() => {
                let (text, name) = (self.value(inner), self.name("_t"));
                self.define(line, ty, &name, &text);
                name
            }
            Kind::Typed(ty, inner) => format!("{ty}({})", self.value(inner)),
            _ => unreachable!("a statement is an operand only within `Typed`"),
        }
    }

    /// A place of which only a part is wanted.
    fn base(&mut self, place: &Expr) -> String {
        marks::projected(self.value(place))
    }

    fn apply(&mut self, Apply { before, args, after, .. }: &Apply) -> String {
        format!("{before}{}{after}", self.operands(args).join(", "))
    }

    /// A variable with its value.
    pub(super) fn copy(&mut self, expr: &Expr) -> String {
        let text = self.value(expr);
        let is_own_variable = match &expr.kind {
            Kind::Typed(_, inner) => inner.is_statement() || self.cuts(),
            Kind::Apart(..) | Kind::Apply(Apply { form: Form::Tuple(_) | Form::Call(_), .. }) => {
                self.cuts()
            }
            kind => matches!(kind, Kind::Struct { .. } | Kind::Closure { .. }),
        };
        if is_own_variable {
            return text;
        }
        let name = self.name("_t");
        self.define(expr.line, "auto", &name, &text);
        name
    }

    /// A name for a place, which is found now.
    pub(super) fn hold(&mut self, place: &Expr) -> String {
        let text = self.value(place);
        match place.kind {
            Kind::Local { .. } | Kind::Stored(_) | Kind::Temporary(..) => text,
            _ => self.keep(place.line, "auto&&", &text),
        }
    }

    /// Text without effects.
    pub(super) fn settled(&mut self, expr: &Expr) -> String {
        if expr.has_effects() { self.copy(expr) } else { self.value(expr) }
    }

    /// Texts that can be evaluated in any order.
    pub(super) fn operands<'a>(&mut self, all: impl IntoIterator<Item = &'a Expr>) -> Vec<String> {
        let all: Vec<_> = all.into_iter().collect();
        let operand = |(at, expr): (usize, &&Expr)| {
            let mut later = all[at + 1..].iter();
            let order_shows = match expr.has_effects() {
                true => later.any(|other| !other.is_stable()),
                false => !expr.is_stable() && later.any(|other| other.has_effects()),
            };
            if order_shows { self.copy(expr) } else { self.value(expr) }
        };
        all.iter().enumerate().map(operand).collect()
    }

    fn closure(&mut self, ty: Hole, params: &[Pattern], body: &Expr, line: usize) -> String {
        self.end_step(false);
        let (name, start) = (self.name("_t"), self.lines.len());
        self.depth += 1;
        let params: Vec<_> =
            params.iter().map(|pattern| format!("{ty} {}", self.param(pattern, line))).collect();
        self.inside(body, &Sink::Caller);
        self.mark("return {};");
        self.depth -= 1;
        let contents = self.lines.split_off(start);
        self.write(
            line,
            format_args!("auto {name} = [&]({}) XP_INLINE -> {ty} {{", params.join(", ")),
        );
        self.lines.extend(contents);
        self.mark("};");
        name
    }

    fn lazy(&mut self, and: bool, left: &Expr, right: &Expr) -> String {
        let (first, start) = (self.value(left), self.lines.len());
        self.depth += 1;
        let second = self.value(right);
        self.depth -= 1;
        if self.lines.len() == start {
            return format!("rs::Bool({first} {} {second})", if and { "&&" } else { "||" });
        }
        // The right side's statements run only if it is needed.
        let needed = self.lines.split_off(start);
        let name = self.keep(left.line, "rs::Bool", &first);
        self.open(left.line, &format!("if ({}{name})", if and { "" } else { "!" }));
        self.lines.extend(needed);
        self.write(right.line, format_args!("{name} = {second};"));
        self.close();
        name
    }
}
