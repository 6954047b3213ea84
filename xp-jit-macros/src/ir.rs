//! A body, with its names resolved and its sugar gone. Every variable has a name of its own.

use crate::holes::Hole;

pub(crate) struct Function {
    /// With their types.
    pub params: Vec<(Hole, Pattern)>,
    pub result: Hole,
    pub body: Expr,
    pub file: String,
    pub line: usize,
    pub never_inline: bool,
}

pub(crate) struct Expr {
    pub kind: Kind,
    pub line: usize,
}

/// The number of a loop or a labelled block.
pub(crate) type Label = usize;

pub(crate) enum Kind {
    // Places.
    Local {
        name: String,
        mutable: bool,
    },
    /// A constant that has an address.
    Stored(Hole),
    /// A value where a place is needed. With its type, it lasts until the function returns.
    Temporary(Box<Expr>, Option<Hole>),
    Field(Box<Expr>, String),
    Index {
        callee: Hole,
        base: Box<Expr>,
        index: Box<Expr>,
    },
    Deref(Box<Expr>),

    // Values.
    Constant(Hole),
    Borrow {
        place: Box<Expr>,
        mutable: bool,
    },
    Apply(Apply),
    /// `holder` declares a variable for the receiver, if it is in a constant or the arguments have effects.
    /// `access` is the mark of what it does to the receiver, in a fused function.
    Method {
        callee: Hole,
        holder: Option<Hole>,
        access: String,
        receiver: Box<Expr>,
        args: Vec<Expr>,
    },
    Struct {
        ty: Hole,
        fields: Vec<(String, Expr)>,
        base: Option<Box<Expr>>,
    },
    /// `&&` or `||`.
    Lazy {
        and: bool,
        left: Box<Expr>,
        right: Box<Expr>,
    },
    /// A call that, in a fused function, is a step of its own where it can be. Its result then has this name.
    Apart(String, Box<Expr>),
    /// That of `reduce::with`. Its parameters and its result have one type.
    Closure {
        ty: Hole,
        params: Vec<Pattern>,
        body: Box<Expr>,
    },
    /// The only way for one of the kinds below to be an operand.
    Typed(Hole, Box<Expr>),

    // Statements, whose value goes wherever that of the whole does.
    /// `operator` is the C++ before the operands of a compound assignment.
    Assign {
        place: Box<Expr>,
        operator: Option<String>,
        value: Box<Expr>,
    },
    Block {
        label: Option<Label>,
        statements: Vec<Statement>,
        tail: Option<Box<Expr>>,
    },
    /// The first arm whose conditions all hold.
    Cases(Vec<Arm>),
    Loop {
        label: Label,
        over: Option<(Pattern, Box<Expr>)>,
        body: Box<Expr>,
    },
    Break(Label, Option<Box<Expr>>),
    Continue(Label),
    Return(Option<Box<Expr>>),
    /// One that gives nothing, or does not come back.
    Report(Apply),
}

/// C++ around a list of operands, which are evaluated in order.
pub(crate) struct Apply {
    pub before: String,
    pub args: Vec<Expr>,
    pub after: &'static str,
    /// Whether it may write or wait, whatever the operands do.
    pub acts: bool,
    pub form: Form,
}

/// What an [`Apply`] is, where a fused function has a step for it.
#[derive(Clone, Copy)]
pub(crate) enum Form {
    Other,
    /// With its type.
    Tuple(Hole),
    /// Of a function in no `impl`; with its place among `Holes::calls`.
    Call(usize),
}

pub(crate) enum Statement {
    Declare(Hole, String),
    /// The value is a place, unless the pattern is a plain name. `otherwise` does not come back.
    Let {
        pattern: Pattern,
        value: Expr,
        otherwise: Option<Expr>,
    },
    /// Gives a place a name.
    Hold(String, Expr),
    Run(Expr),
}

pub(crate) struct Arm {
    pub conditions: Vec<Condition>,
    pub body: Expr,
}

pub(crate) enum Condition {
    Test(Expr),
    /// Of a place.
    Matches(Pattern, Expr),
}

pub(crate) enum Pattern {
    Any,
    /// `mutable` ones take a copy, whatever references have led there.
    Bind {
        name: String,
        mutable: bool,
        and: Option<Box<Pattern>>,
    },
    /// The comparisons that must hold, such as `eq` or `le`, and with what.
    Compare(Vec<(&'static str, Bound)>),
    /// They bind nothing.
    Or(Vec<Pattern>),
    /// Of a tuple or a struct.
    Fields(Vec<(String, Pattern)>),
    /// The first items of an array or a slice; with `more`, it may have others.
    Items {
        items: Vec<Pattern>,
        more: bool,
    },
    Deref(Box<Pattern>),
    Some(Box<Pattern>),
    None,
}

pub(crate) enum Bound {
    /// In two's complement.
    Integer(u64),
    Constant(Hole),
}

impl Expr {
    /// Whether its value is the same whenever it is evaluated.
    pub(crate) fn is_stable(&self) -> bool {
        matches!(
            self.kind,
            Kind::Constant(_) | Kind::Stored(_) | Kind::Local { mutable: false, .. }
        )
    }

    pub(crate) fn is_in_constant(&self) -> bool {
        match &self.kind {
            Kind::Field(base, _) | Kind::Index { base, .. } => base.is_in_constant(),
            kind => matches!(kind, Kind::Stored(_)),
        }
    }

    /// The variable that a place is part of, or is reached through.
    pub(crate) fn root(&self) -> Option<&str> {
        match &self.kind {
            Kind::Local { name, .. } => Some(name),
            Kind::Field(base, _) | Kind::Index { base, .. } | Kind::Deref(base) => base.root(),
            _ => None,
        }
    }

    pub(crate) fn is_statement(&self) -> bool {
        use Kind::*;
        matches!(
            self.kind,
            Assign { .. }
                | Block { .. }
                | Cases(_)
                | Loop { .. }
                | Break(..)
                | Continue(_)
                | Return(_)
                | Report(_)
        )
    }

    /// Whether it may change what other expressions see, or leave. Failed checks do not count.
    pub(crate) fn has_effects(&self) -> bool {
        match &self.kind {
            Kind::Local { .. } | Kind::Stored(_) | Kind::Constant(_) => false,
            Kind::Temporary(inner, _)
            | Kind::Field(inner, _)
            | Kind::Deref(inner)
            | Kind::Borrow { place: inner, .. }
            | Kind::Apart(_, inner)
            | Kind::Typed(_, inner) => inner.has_effects(),
            Kind::Index { base: left, index: right, .. } | Kind::Lazy { left, right, .. } => {
                left.has_effects() || right.has_effects()
            }
            Kind::Apply(Apply { args, acts, .. }) => *acts || args.iter().any(Self::has_effects),
            Kind::Struct { fields, base, .. } => {
                fields.iter().map(|field| &field.1).chain(base.as_deref()).any(Self::has_effects)
            }
            _ => true,
        }
    }
}
