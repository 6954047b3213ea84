//! Functions, and the blocks and instructions that they are made of.

use std::fmt;
use std::sync::Arc;

use crate::error::bail;
use crate::{Op, Result, Rule, Type};

/// A value of one function: a parameter of a block, or a result of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(pub(crate) usize);

impl Value {
    /// The number of the value, which is below [`Function::value_count`].
    pub fn number(self) -> usize {
        self.0
    }
}

/// The name of a loop or a scope, by which an [`Op::Exit`] leaves it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(pub(crate) usize);

/// A place in the user's source. It displays as `file:line`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Position {
    /// The name of the file, as messages show it.
    pub file: Arc<str>,
    /// The line, counted from 1.
    pub line: u32,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// One step of a block.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Instruction {
    /// What the step does.
    pub op: Op,
    /// The values that it takes.
    pub operands: Vec<Value>,
    /// The blocks of a branch, a loop, a scope, or a reduction with a closure.
    pub blocks: Vec<Block>,
    /// The values that it defines.
    pub results: Vec<Value>,
    /// Where it comes from.
    pub position: Position,
}

/// Instructions that run in order. They can use the values that enclosing blocks have defined before them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Block {
    /// The values that the block is entered with.
    pub params: Vec<Value>,
    /// The steps of the block.
    pub instructions: Vec<Instruction>,
    /// The values that the block hands on if it runs to its end.
    pub yields: Vec<Value>,
}

impl Block {
    /// Calls `visit` for each instruction, and right after it for those in its blocks.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Instruction)) {
        for instruction in &self.instructions {
            visit(instruction);
            instruction.blocks.iter().for_each(|block| block.walk(visit));
        }
    }

    /// How often each of a function's `value_count` values is an operand or is yielded, here or in a block within.
    pub fn use_counts(&self, value_count: usize) -> Vec<usize> {
        let mut counts = vec![0; value_count];
        let mut add = |values: &[Value]| values.iter().for_each(|value| counts[value.0] += 1);
        add(&self.yields);
        self.walk(&mut |instruction| {
            add(&instruction.operands);
            instruction.blocks.iter().for_each(|block| add(&block.yields));
        });
        counts
    }
}

/// What a function knows about each of its values.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Facts {
    pub ty: Type,
    /// The user's name for the value. Several values may have one name.
    pub name: Option<Arc<str>>,
    /// Whether the value is a parameter, and is or has a slice whose items may be written.
    pub writable: bool,
}

/// How large a block would be with all its calls inlined. Calls can double that at each level, so it is kept with each
/// function, and known before anything follows them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Extent {
    pub operations: usize,
    /// Of the operations, its own and those of the callees that track their caller.
    tracked: usize,
    /// The most blocks and calls that lie within each other.
    pub depth: usize,
}

impl Extent {
    /// The most operations that are inlined.
    pub const OPERATIONS: usize = 1 << 20;
    /// The most operations of a function that tracks its caller.
    const TRACKED: usize = 1 << 12;
    /// How deeply blocks and calls may nest, since every pass and every compiler follows them by recursion.
    const DEPTH: usize = 1024;

    pub fn of(block: &Block) -> Self {
        let own = block.instructions.len();
        let mut all = Self { operations: own, tracked: own, depth: 0 };
        for Instruction { op, blocks, .. } in &block.instructions {
            let callee = match op {
                Op::Call(callee) if callee.tracks_caller => Some(callee.extent),
                Op::Call(callee) => Some(Self { tracked: 0, ..callee.extent }),
                _ => None,
            };
            for inner in blocks.iter().map(Self::of).chain(callee) {
                all.operations = all.operations.saturating_add(inner.operations);
                all.tracked = all.tracked.saturating_add(inner.tracked);
                all.depth = all.depth.max(inner.depth + 1);
            }
        }
        all
    }

    pub fn expect_depth(name: &str, depth: usize) -> Result<()> {
        if depth > Self::DEPTH {
            bail!("`{name}` nests more than {} branches, loops and calls; split it", Self::DEPTH);
        }
        Ok(())
    }

    pub fn expect_room_for(operations: usize) -> Result<()> {
        if operations > Self::OPERATIONS {
            bail!(
                "it has more than {} operations once its calls are inlined; split it, or write a `#[kernel]`",
                Self::OPERATIONS
            );
        }
        Ok(())
    }
}

/// A function whose types and scopes have been [verified](crate::verify). It displays in a form for people to read.
///
/// Two functions are equal if they have the same structure, names and positions.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Function {
    pub(crate) name: String,
    pub(crate) position: Position,
    pub(crate) never_inline: bool,
    /// Whether its failures are reported at the place of its call, as with Rust's `#[track_caller]`.
    pub(crate) tracks_caller: bool,
    pub(crate) short_loops: Vec<Label>,
    pub(crate) rule: Option<Rule>,
    pub(crate) body: Block,
    pub(crate) values: Vec<Facts>,
    pub(crate) extent: Extent,
}

impl Function {
    /// A function with this one's name and position, and other code.
    pub(crate) fn rewritten(&self, body: Block, values: Vec<Facts>) -> Self {
        let (name, position, extent) =
            (self.name.clone(), self.position.clone(), Extent::of(&body));
        let Self { never_inline, tracks_caller, .. } = *self;
        let short_loops = self.short_loops.clone();
        Self {
            name,
            position,
            never_inline,
            tracks_caller,
            short_loops,
            rule: None,
            body,
            values,
            extent,
        }
    }

    /// The function for a call at this position. If it tracks its caller, that is a copy with all its code at the position.
    #[doc(hidden)]
    pub fn called_at(self: &Arc<Self>, position: &Position) -> Arc<Self> {
        fn relocate(block: &mut Block, to: &Position) {
            for Instruction { op, blocks, position, .. } in &mut block.instructions {
                *position = to.clone();
                blocks.iter_mut().for_each(|inner| relocate(inner, to));
                if let Op::Call(callee) = op {
                    *callee = callee.called_at(to);
                }
            }
        }
        // Each call gets a copy, so past this size the copies could grow without bound.
        if !self.tracks_caller || self.extent.tracked > Extent::TRACKED {
            return self.clone();
        }
        let mut copy = Self { position: position.clone(), ..Self::clone(self) };
        relocate(&mut copy.body, position);
        copy.into()
    }

    /// The name that sources and messages show.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Where the function begins.
    pub fn position(&self) -> &Position {
        &self.position
    }

    /// Whether a kernel should call the function, and not take in its code.
    pub fn is_never_inlined(&self) -> bool {
        self.never_inline
    }

    /// Whether a loop has only a few rounds, whose number is a constant. That is only a hint, and means nothing in a flat function.
    #[doc(hidden)]
    pub fn is_short(&self, label: Label) -> bool {
        self.short_loops.contains(&label)
    }

    /// The block whose parameters are the function's, and which yields its results.
    pub fn body(&self) -> &Block {
        &self.body
    }

    /// How many values the function has.
    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    /// The type of one of this function's values.
    pub fn type_of(&self, value: Value) -> &Type {
        &self.values[value.0].ty
    }

    /// The user's name for one of this function's values, if it has a name.
    pub fn name_of(&self, value: Value) -> Option<&str> {
        self.values[value.0].name.as_deref()
    }

    /// Whether a parameter is a whole array that the function may write, or has one among its parts.
    pub fn is_writable(&self, value: Value) -> bool {
        let is_atomic = |item: &Type| matches!(item, Type::Atomic(_));
        self.values[value.0].writable
            || self.type_of(value).contains(&|ty| match ty {
                Type::View { item, mutable, .. } => *mutable || is_atomic(item),
                Type::Slice(item) => is_atomic(item),
                _ => false,
            })
    }

    /// The types of these values.
    pub(crate) fn types_of(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&value| self.type_of(value).clone()).collect()
    }
}
