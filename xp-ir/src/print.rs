//! The text of types, constants and functions, for messages and for people who read the IR.

use std::collections::{HashMap, HashSet};
use std::fmt::{self, Display, Formatter};

use crate::{Block, Constant, Data, Function, Instruction, Op, Type, Value};

pub(crate) fn listed(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tuple(parts) => write!(f, "({})", listed(parts.iter())),
            Self::Struct(definition) => f.write_str(&definition.name),
            Self::Array(item, len) => write!(f, "[{item}; {len}]"),
            Self::Option(item) => write!(f, "Option<{item}>"),
            Self::Ref(item) => write!(f, "&{item}"),
            Self::Slice(item) => write!(f, "&[{item}]"),
            Self::View { item, rank, mutable: false } => write!(f, "View<{item}, {rank}>"),
            Self::View { item, rank, mutable: true } => write!(f, "ViewMut<{item}, {rank}>"),
            Self::Atomic(item) => write!(f, "Atomic<{item}>"),
            plain => f.write_str(&format!("{plain:?}").to_lowercase()),
        }
    }
}

impl Display for Constant {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match (self.data(), self.ty()) {
            (Data::Bits(bits), Type::Bool) => write!(f, "{}", *bits != 0),
            (Data::Bits(bits), Type::F32) => write!(f, "{:?}", f32::from_bits(*bits as u32)),
            (Data::Bits(bits), Type::F64) => write!(f, "{:?}", f64::from_bits(*bits)),
            (Data::Bits(bits), _) => match self.integer() {
                Some(integer) => write!(f, "{integer}"),
                None => write!(f, "{bits:#x}"),
            },
            (Data::Parts(parts), _) => write!(f, "{{{}}}", listed(parts.iter())),
            (Data::Stored(items), _) => write!(f, "&[{}]", listed(items.iter())),
            (Data::Axes(Some(numbers)), _) => write!(f, "axes({})", listed(numbers.iter())),
            (Data::Axes(None), _) => f.write_str("axes(..)"),
            (Data::Undefined, _) => f.write_str("undefined"),
        }
    }
}

/// An operation without its operands.
pub(crate) fn op_name(op: &Op) -> String {
    let lower = |name: &dyn fmt::Debug| format!("{name:?}").to_lowercase();
    let keeping = |keep: &bool| if *keep { " keeping" } else { "" };
    match op {
        Op::Constant(constant) => constant.to_string(),
        Op::Unary(operator) => lower(operator),
        Op::Binary(operator) => lower(operator),
        Op::Math(function) => function.name().into(),
        Op::Cast(_) => "cast".into(),
        Op::FromBits(_) => "from_bits".into(),
        Op::Aggregate(_) => "aggregate".into(),
        Op::Variable(_) => "variable".into(),
        Op::PartOf(position) => format!("part_of({position})"),
        Op::Fail(message) => format!("fail {message:?}"),
        Op::Print(message) => format!("print {message:?}"),
        Op::Thread(crate::Thread::Shared(_) | crate::Thread::DynamicShared(_)) => "shared".into(),
        Op::Call(callee) => format!("call {}", callee.name),
        Op::Cpp(cpp) => format!("cpp {}", cpp.name),
        Op::Reduce { reducer, keep } => format!("reduce::{}{}", lower(reducer), keeping(keep)),
        Op::Running { reducer, backward } => {
            format!("running::{}{}", lower(reducer), if *backward { " backward" } else { "" })
        }
        Op::StopGradient => "stop_gradient".into(),
        Op::RuledCall(rule) => format!("ruled_call {}", rule.owner),
        Op::RuledResult(position) => format!("ruled_result({position})"),
        Op::Count { keep } => format!("count{}", keeping(keep)),
        Op::Loop(label) => format!("loop '{}", label.0),
        Op::Scope(label) => format!("scope '{}", label.0),
        Op::Exit(label) => format!("exit '{}", label.0),
        other => lower(other),
    }
}

/// The functions that it calls come first, each once. Constants are shown where they are used.
impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_with_callees(f, self, &mut HashSet::new())
    }
}

fn write_with_callees(
    f: &mut Formatter<'_>,
    function: &Function,
    written: &mut HashSet<*const Function>,
) -> fmt::Result {
    let mut callees = Vec::new();
    function.body.walk(&mut |instruction| {
        if let Op::Call(callee) = &instruction.op {
            callees.push(&**callee);
        }
    });
    for callee in callees {
        if written.insert(callee) {
            write_with_callees(f, callee, written)?;
        }
    }
    let mut printer = Printer { function, texts: HashMap::new(), counts: HashMap::new() };
    write!(f, "fn {}", function.name)?;
    printer.block(f, &function.body, 0)?;
    writeln!(f)
}

struct Printer<'a> {
    function: &'a Function,
    texts: HashMap<Value, String>,
    /// How many values so far have each name, or have none.
    counts: HashMap<Option<&'a str>, usize>,
}

impl Printer<'_> {
    /// Gives each value a text of its own, and lists them with their types.
    fn define(&mut self, values: &[Value]) -> String {
        listed(values.iter().map(|&value| {
            let name = self.function.name_of(value);
            let count = self.counts.entry(name).and_modify(|count| *count += 1).or_insert(1);
            let text = match (name, *count) {
                (None, count) => format!("%{count}"),
                (Some(name), 1) => name.into(),
                (Some(name), count) => format!("{name}.{count}"),
            };
            self.texts.insert(value, text.clone());
            format!("{text}: {}", self.function.type_of(value))
        }))
    }

    /// The values, behind a space if there are any.
    fn used(&self, values: &[Value]) -> String {
        let texts = values.iter().map(|value| self.texts.get(value).map_or("?", String::as_str));
        format!("{}{}", if values.is_empty() { "" } else { " " }, listed(texts))
    }

    fn block(&mut self, f: &mut Formatter<'_>, block: &Block, depth: usize) -> fmt::Result {
        if depth == 0 || !block.params.is_empty() {
            write!(
                f,
                "{}({})",
                if depth == 0 { "" } else { " with " },
                self.define(&block.params)
            )?;
        }
        let margin = "    ".repeat(depth);
        writeln!(f, " {{")?;
        for Instruction { op, operands, blocks, results, .. } in &block.instructions {
            if let Op::Constant(constant) = op {
                self.texts.insert(results[0], constant.to_string());
                continue;
            }
            write!(f, "{margin}    ")?;
            if results.iter().all(|&result| self.function.type_of(result).is_unit()) {
                self.texts.extend(results.iter().map(|&result| (result, "{}".into())));
            } else {
                write!(f, "{} = ", self.define(results))?;
            }
            write!(f, "{}{}", op_name(op), self.used(operands))?;
            for (position, inner) in blocks.iter().enumerate() {
                if position == 0 || *inner != Block::default() {
                    f.write_str(if position == 0 { "" } else { " else" })?;
                    self.block(f, inner, depth + 1)?;
                }
            }
            writeln!(f)?;
        }
        if !block.yields.is_empty() {
            writeln!(f, "{margin}    yield{}", self.used(&block.yields))?;
        }
        write!(f, "{margin}}}")
    }
}
