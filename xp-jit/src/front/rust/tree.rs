//! A function's body as a macro writes it down: with its names resolved and its macros expanded, but without types. It
//! is constant data, which costs rustc far less than code that builds the IR would.

pub use xp_ir::{Binary, Unary};

/// The position of something that only rustc or the host knows, among the function's [`Holes`](super::Holes).
pub type Hole = usize;
/// A position among [`Tree::variables`].
pub type Variable = usize;
/// The number of a loop or a labelled block.
pub type Label = usize;
/// An expression within another.
pub type Inner = &'static Expr;

/// One function.
pub struct Tree {
    /// The function's name.
    pub name: &'static str,
    /// The file, from its crate's folder on.
    pub file: &'static str,
    /// The line on which the body begins.
    pub line: u32,
    /// Whether it has `#[inline(never)]`.
    pub never_inline: bool,
    /// Whether it has `#[track_caller]`.
    pub tracks_caller: bool,
    /// The name of each variable, and whether it is mutable. A name that the user did not write is empty.
    pub variables: &'static [(&'static str, bool)],
    /// For each parameter: its name in messages, its type, and its pattern.
    pub params: &'static [(&'static str, Hole, Pattern)],
    /// The type of the result.
    pub result: Hole,
    /// A block.
    pub body: Expr,
}

/// An expression and its line.
pub struct Expr(pub u32, pub Kind);

/// The kinds of expressions. The first five are places, and those from `Assign` on are statements.
///
/// A statement, such as an `if` or a block, gives no value itself: it sends that to the `lower::flow::Sink` of the code
/// around it. To use it as an operand, the macro wraps it in `Typed`, which makes a variable for the value.
pub enum Kind {
    /// A variable.
    Local(Variable),
    /// A constant where a place is needed.
    Stored(Hole),
    /// A field, by its name or its number.
    Field(Inner, &'static str),
    /// `base[index]`, with the method that does it; and in a method's receiver, with the one for a change.
    Index(Hole, Option<Hole>, Inner, Inner),
    /// `*reference`
    Deref(Inner),

    /// A value that the host has computed, or a function that is named without being called.
    Constant(Hole),
    /// A method that is named without being called, and the type of its result if it needs to be told that.
    Named(Hole, Option<Hole>),
    /// `&place` or `&mut place`
    Borrow(Inner),
    /// `-` or `!`, with its implementation.
    Prefix(Unary, Hole, Inner),
    /// An operator other than `&&` and `||`, with its implementation.
    Infix(Binary, Hole, Inner, Inner),
    /// `&&`
    And(Inner, Inner),
    /// `||`
    Or(Inner, Inner),
    /// `as` with this type.
    Cast(Hole, Inner),
    /// A call by a path: the callee, the result's type if the callee needs to be told it, and the arguments.
    Call(Hole, Option<Hole>, &'static [Expr]),
    /// As `Call`, with the receiver before the arguments.
    Method(Hole, Option<Hole>, Inner, &'static [Expr]),
    /// A call of a closure, or of a function that a variable holds.
    Invoke(Inner, &'static [Expr]),
    /// `value?`
    Try(Inner),
    /// `value.expect(..)`, with its message.
    Expect(Hole, Inner),
    /// A tuple or an array of this type.
    List(Hole, &'static [Expr]),
    /// `Some(value)` of this type.
    Wrap(Hole, Inner),
    /// `[item; N]` of this type.
    Repeat(Hole, Inner),
    /// A struct or a variant of this type: its name, its fields as they are written, and the struct after `..`.
    Struct(Hole, &'static str, &'static [(&'static str, Expr)], Option<Inner>),
    /// The start and the end of a range, and whether the end is included.
    Range(Option<Inner>, Option<Inner>, bool),
    /// The closure of `reduce::with`.
    Combiner(&'static [Pattern], Inner),
    /// Any other closure.
    Lambda(&'static Closure),
    /// An expression whose value is coerced to this type.
    Typed(Hole, Inner),

    /// `place = value`, or with an operator before the `=` and its implementation.
    Assign(Inner, Option<(Binary, Hole)>, Inner),
    /// A block, with its label, its statements and its last expression.
    Block(Option<Label>, &'static [Statement], Option<Inner>),
    /// The first arm whose conditions all hold.
    Cases(&'static [(&'static [Condition], Expr)]),
    /// A loop and its body. A `for` loop has a pattern, and what it runs over.
    Loop(Label, Option<(&'static Pattern, Inner)>, Inner),
    /// `break`, with its value.
    Break(Label, Option<Inner>),
    /// `continue`
    Continue(Label),
    /// `return`, with its value.
    Return(Option<Inner>),
    /// A panic, with its message and the values for it.
    Fail(Hole, &'static [Expr]),
    /// `print!`, likewise.
    Print(Hole, &'static [Expr]),
}

/// A closure. It shares its variables' numbers and its holes with the function around it.
pub struct Closure {
    /// The type and the pattern of each parameter.
    pub params: &'static [(Hole, Pattern)],
    /// The type of the result, unless the body ends in an operand and never returns early.
    pub result: Option<Hole>,
    /// The variables from outside that it uses, and whether it takes copies of them.
    pub captured: &'static [Variable],
    /// See `captured`.
    pub moves: bool,
    /// What it does.
    pub body: Expr,
}

/// A step of a block.
pub enum Statement {
    /// A variable of this type, which has no value yet.
    Declare(Hole, Variable),
    /// `let`, and its `else`, which does not come back.
    Let(Pattern, Expr, Option<Expr>),
    /// Has a variable stand for a place, such as the subject of a `match`.
    Hold(Variable, Expr),
    /// An expression whose value is dropped.
    Run(Expr),
}

/// What an arm needs in order to be taken.
pub enum Condition {
    /// A `bool`.
    Test(Expr),
    /// That a place matches a pattern, whose variables are then bound.
    Matches(Pattern, Expr),
    /// The same where it cannot fail, as in the last arm of a `match`.
    Binds(Pattern, Expr),
}

/// The kinds of patterns.
pub enum Pattern {
    /// `_`
    Any,
    /// A variable, and the pattern after its `@`.
    Bind(Variable, Option<&'static Pattern>),
    /// The comparisons that must hold, and with what.
    Compare(&'static [(Binary, Bound)]),
    /// Alternatives, which bind nothing.
    Either(&'static [Pattern]),
    /// The name of a struct or a variant, which is empty for a tuple, and its fields.
    Fields(&'static str, &'static [(&'static str, Pattern)]),
    /// The first items of an array or a slice, and whether it may have more.
    Items(&'static [Pattern], bool),
    /// `&pattern`
    Behind(&'static Pattern),
    /// `Some(pattern)`
    Present(&'static Pattern),
    /// `None`
    Absent,
}

/// What a pattern compares with.
pub enum Bound {
    /// A literal, in two's complement.
    Integer(u64),
    /// A constant.
    Known(Hole),
}

impl Expr {
    pub(super) fn is_statement(&self) -> bool {
        use Kind::*;
        matches!(self.1, Assign(..) | Block(..) | Cases(_) | Loop(..) | Break(..) | Continue(_))
            || matches!(self.1, Return(_) | Fail(..) | Print(..))
    }

    /// Whether it is a place within a constant.
    pub(super) fn is_in_constant(&self) -> bool {
        match self.1 {
            Kind::Field(base, _) | Kind::Index(_, _, base, _) => base.is_in_constant(),
            _ => matches!(self.1, Kind::Stored(_)),
        }
    }
}

/// Every name that a macro writes a tree with, for one import that no name of the user's can get in the way of.
pub mod all {
    pub use Option::{None, Some};

    pub use super::{
        Binary, Bound::*, Closure, Condition::*, Expr, Kind::*, Pattern::*, Statement::*, Tree,
        Unary,
    };
}
