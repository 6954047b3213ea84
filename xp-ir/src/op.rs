//! The operations. Unless its description says otherwise, an operation has one result, which is the empty tuple if
//! the operation only acts. Numbers behave as in a release build of Rust.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::{Constant, Cpp, Function, Label, Math, Rule, Type};

/// What an [`Instruction`](crate::Instruction) does. The operands follow each name in parentheses.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Op {
    /// `()`: a constant.
    Constant(Constant),
    /// `(number)`: an operator.
    Unary(Unary),
    /// `(left, right)`: an operator.
    Binary(Binary),
    /// `(a, b, c)`: `a * b + c` of `f32` or `f64`, rounded once if the device can do that quickly.
    Contracted,
    /// `(number, others..)`: a function of numbers.
    Math(Math),
    /// `(number)`: a conversion, as `as` does it.
    Cast(Type),
    /// `(integer)`: the float that has the integer's bits.
    FromBits(Type),

    /// `(parts..)`: an aggregate of this type.
    Aggregate(Type),
    /// `(item)`: an array of so many copies.
    Repeat(usize),
    /// `(aggregate)`: the part at this position.
    Part(usize),
    /// `(array, index)`: an item of an array. The index is not checked.
    Item,
    /// `(is_hit, new, old)`: what an item holds after a store at a varying index. It is `new` if the store hit it.
    Overwrite,
    /// `(value, other)`: the value, broadcast to the shape of the other value too.
    Spread,
    /// `(value, other)`: the value, broadcast to exactly the shape of the other value. A call in which it does not fit
    /// that shape is refused.
    Fit,

    /// `(value)`: the value, as a constant for gradients.
    StopGradient,
    /// `(arguments..)`: stands for one call of a function that has this rule for its gradient. Only a function that has
    /// been flattened for a gradient has such marks. No two calls are merged, since a rule need not be linear.
    RuledCall(Rule),
    /// `(value, call)`: the value, which is the float at this position among the results of a
    /// [`RuledCall`](Self::RuledCall).
    RuledResult(usize),

    /// `(value)` or `()`: a reference to a new variable of this type, which lasts until its block ends.
    Variable(Type),
    /// `(reference)`: the value that the reference points to.
    Load,
    /// `(reference, value)`: writes the value.
    Store,
    /// `(reference)`: a reference to the part at this position.
    PartOf(usize),
    /// `(reference, count)`: a reference to the item that lies so many items further on. It is not checked.
    Offset,
    /// `(reference, values..)`: an operation on a [`Type::Atomic`].
    Atomic(Atomic),

    /// `(holds, details..)`: fails unless the `Bool` holds. The result is the first detail, if there is one, so that
    /// whatever uses a checked index depends on its check.
    Check(Reason),
    /// `(index, length)`: the index, which is in range only because of earlier checks or branches.
    Assume,
    /// `(values..)`: fails with a message.
    Fail(Message),
    /// `(values..)`: prints a message.
    Print(Message),
    /// Asks about the thread, or works with the other threads of its block or its warp.
    Thread(Thread),
    /// `(arguments..)`: a call. It has the function's results.
    Call(Arc<Function>),
    /// `(arguments..)`: a call of a function in C++.
    Cpp(Arc<Cpp>),

    /// `(integers..)`: the axes that have these numbers.
    Axes,
    /// `(value, axes)`: a reduction. [`Reducer::With`] has a block, which combines its two parameters.
    Reduce {
        /// How the elements are put together.
        reducer: Reducer,
        /// Whether a result of the function still has the axes, with the extent 1.
        keep: bool,
    },
    /// `(value, axes)`: the number of the value's elements along the axes.
    Count {
        /// Whether a result of the function still has the axes, with the extent 1.
        keep: bool,
    },
    /// `(value, axes)`: where the value's element lies along the axes.
    Coordinate,
    /// `(value, axes)`: the total of each element and of those before it along the axes. [`Reducer::With`] has a block, as
    /// in a reduction.
    Running {
        /// How the elements are put together.
        reducer: Reducer,
        /// Whether the elements are gone through from the last to the first.
        backward: bool,
    },
    /// `(value, axes, offsets, kind, fill)`: the value's element that lies so much further along the axes. The offsets are a
    /// list of integers, for which the type of axes serves. The last two operands are the parts of a
    /// [`Boundary`](crate::Boundary), with the constant in the type of the value.
    Neighbour,
    /// `(value)`: the value, as a kernel has left it in memory for later ones.
    Stored,

    /// `(condition)`: runs the first of two blocks if the condition holds, or else the second. The results are what
    /// that block yields.
    If,
    /// `(starts..)`: runs a block, which has a parameter for each start. The block yields whether to run it again,
    /// then the next value of each parameter, and then the results. A loop that an [`Exit`](Self::Exit) leaves has no
    /// results.
    Loop(Label),
    /// `()`: runs a block that an [`Exit`](Self::Exit) can leave. It has no results.
    Scope(Label),
    /// `()`: leaves the enclosing loop or scope that has the label. It has no results.
    Exit(Label),
    /// `(results..)`: leaves the function. It has no results.
    Return,
}

impl Op {
    /// The size of the largest running total, in bytes.
    pub const RUNNING_BYTES: usize = 64;

    /// Whether nothing after this operation in its block is run.
    pub fn diverges(&self) -> bool {
        matches!(self, Self::Fail(_) | Self::Exit(_) | Self::Return)
    }

    /// Whether the operation can fail by itself, given the type of its first operand.
    pub fn may_fail(&self, first: &Type) -> bool {
        match self {
            Self::Binary(Binary::Div | Binary::Rem) => first.is_integer(),
            Self::Math(function) => function.may_fail(first),
            _ => matches!(self, Self::Check(_) | Self::Fail(_)),
        }
    }

    /// Whether the result follows from the operands alone. Such an operation [may still fail](Self::may_fail).
    pub fn is_computed(&self) -> bool {
        use Op::*;
        matches!(
            self,
            Constant(_) | Unary(_) | Binary(_) | Contracted | Math(_) | Cast(_) | FromBits(_)
        ) || matches!(self, Aggregate(_) | Repeat(_) | Part(_) | Item | Overwrite | Spread)
            || matches!(self, PartOf(_) | Offset | Check(_) | Assume | Axes)
            || matches!(self, Fit | StopGradient | RuledResult(_))
            || matches!(self, Cpp(cpp) if cpp.is_pure)
    }

    /// Whether the operation looks at other elements than the current one.
    pub fn looks_along_axes(&self) -> bool {
        matches!(self, Self::Reduce { .. } | Self::Count { .. } | Self::Coordinate)
            || matches!(self, Self::Running { .. } | Self::Neighbour | Self::Stored)
    }

    /// How a reduction or a running total puts elements together.
    pub fn reducer(&self) -> Option<Reducer> {
        match *self {
            Self::Reduce { reducer, .. } | Self::Running { reducer, .. } => Some(reducer),
            _ => None,
        }
    }

    /// Whether the operation goes through all elements of its operand, and its results can be handed to later kernels.
    pub fn needs_a_pass(&self) -> bool {
        self.reducer().is_some() || *self == Self::Stored
    }
}

/// An operator with one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    /// `-`
    Neg,
    /// `!`
    Not,
}

/// An operator with two operands. They have one type, but a shift takes any two integers, and arithmetic takes a
/// complex number and a real one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "they have the names of Rust's traits and methods")]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    BitAnd,
    BitOr,
    BitXor,
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

impl Binary {
    /// Whether the result is a `Bool` that compares the operands.
    pub fn compares(self) -> bool {
        matches!(self, Self::Eq | Self::Ne | Self::Lt | Self::Le | Self::Gt | Self::Ge)
    }
}

/// How a reduction puts elements together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "they are described with the functions of `xp::reduce`")]
#[non_exhaustive]
pub enum Reducer {
    Sum,
    Prod,
    Mean,
    Min,
    Max,
    ArgMin,
    ArgMax,
    Any,
    All,
    With,
}

impl Reducer {
    /// Whether the result is a coordinate.
    pub fn gives_position(self) -> bool {
        matches!(self, Self::ArgMin | Self::ArgMax)
    }
}

/// An operation on an atomic number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "they are described with the methods of `xp::Atomic`")]
#[non_exhaustive]
pub enum Atomic {
    Load,
    Store,
    Swap,
    CompareAndSwap,
    FetchAdd,
    FetchSub,
    FetchMin,
    FetchMax,
    FetchAnd,
    FetchOr,
    FetchXor,
}

/// The threads that work together in a [`Thread`] operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Across {
    /// The lanes of the thread's warp.
    Warp,
    /// The threads of its block.
    Block,
}

/// An operation that needs a kernel's threads.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "they are described with the functions of `xp::gpu`")]
#[non_exhaustive]
pub enum Thread {
    Index,
    ThreadIndex,
    BlockIndex,
    BlockSize,
    GridSize,
    Lane,
    Fence,
    Ballot,
    Count,
    Shuffle,
    Shared(Type),
    DynamicShared(Type),
    Barrier(Across),
    Sum(Across),
    Min(Across),
    Max(Across),
    ExclusiveSum(Across),
}

/// Why a [`Op::Check`] fails, with the details that it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reason {
    /// An index, and the length.
    Index,
    /// An index, the length, and the axis.
    AxisIndex,
    /// The start and the end of a range, and the length.
    Range,
    /// `unwrap` was called on `None`.
    NoValue,
    /// The step of an iterator, which is zero.
    ZeroStep,
    /// The length of a slice, and that of the slice which it is copied into.
    OtherLength,
}

/// The text of a failure or of a printed line. A kernel sends only the values, and the host makes the text.
#[derive(Clone)]
pub struct Message {
    text: Arc<str>,
    format: Option<Arc<Format>>,
}

type Format = dyn Fn(&[u8]) -> String + Send + Sync;

impl Message {
    /// A message that shows no values.
    pub fn plain(text: &str) -> Self {
        Self { text: text.into(), format: None }
    }

    /// A message that `format` makes from the bytes of the values, each of which begins at a multiple of 8.
    /// `text` stands for the message where a function is printed.
    pub fn formatted(text: &str, format: impl Fn(&[u8]) -> String + Send + Sync + 'static) -> Self {
        Self { text: text.into(), format: Some(Arc::new(format)) }
    }

    /// The text for these bytes of the values.
    pub fn format(&self, values: &[u8]) -> String {
        self.format.as_ref().map_or_else(|| self.text.to_string(), |format| format(values))
    }

    fn identity(&self) -> (&str, Option<*const ()>) {
        (&self.text, self.format.as_ref().map(|format| Arc::as_ptr(format).cast()))
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}

impl PartialEq for Message {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Message {}

impl Hash for Message {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}
