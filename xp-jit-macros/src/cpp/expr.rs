//! Places and values.

use super::{Sink, Writer};
use crate::ir::{Apply, Expr, Kind};

impl Writer {
    /// The text of a place has no effects.
    pub(super) fn value(&mut self, expr: &Expr) -> String {
        let line = expr.line;
        match &expr.kind {
            Kind::Local { name, .. } => name.clone(),
            Kind::Constant(hole) | Kind::Stored(hole) => hole.to_string(),
            Kind::Temporary(value, None) => self.copy(value),
            Kind::Temporary(value, Some(ty)) => {
                let name = self.name("_t");
                self.lasting.push(format!("{ty} {name};"));
                self.deliver(value, &Sink::Variable(name.clone()));
                name
            }
            Kind::Field(base, name) => format!("rs::own({}).{name}", self.value(base)),
            Kind::Index { callee, base, index } => {
                let base = if index.has_effects() { self.hold(base) } else { self.value(base) };
                format!("{callee}(_xp({line}), rs::own({base}), {})", self.settled(index))
            }
            Kind::Deref(reference) => format!("(*{})", self.settled(reference)),
            Kind::Borrow(place) => format!("rs::ref({})", self.value(place)),
            Kind::Apply(apply) => self.apply(apply),
            Kind::Method { callee, holder, receiver, args } => {
                let mut receiver = format!("rs::own({})", self.value(receiver));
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
            Kind::Typed(ty, inner) if inner.is_statement() => {
                let name = self.name("_t");
                self.mark(format_args!("{ty} {name};"));
                self.deliver(inner, &Sink::Variable(name.clone()));
                name
            }
            Kind::Typed(ty, inner) => format!("{ty}({})", self.value(inner)),
            _ => unreachable!("a statement is an operand only within `Typed`"),
        }
    }

    pub(super) fn apply(&mut self, Apply { before, args, after, .. }: &Apply) -> String {
        format!("{before}{}{after}", self.operands(args).join(", "))
    }

    /// A variable with its value.
    pub(super) fn copy(&mut self, expr: &Expr) -> String {
        let text = self.value(expr);
        let is_own_variable = match &expr.kind {
            Kind::Typed(_, inner) => inner.is_statement(),
            kind => matches!(kind, Kind::Struct { .. }),
        };
        if is_own_variable { text } else { self.keep(expr.line, "auto", &text) }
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
    fn operands<'a>(&mut self, all: impl IntoIterator<Item = &'a Expr>) -> Vec<String> {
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
