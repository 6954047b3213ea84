//! Makes IR of a function's tree and the fillings of its holes.
//!
//! Expressions are lowered in the order in which Rust evaluates them. An immutable variable is a plain value, and any other
//! is a variable of the IR, with loads and stores. The methods of slices, options and iterators are written out, so that a
//! pass can see through them.
//!
//! | module | lowers |
//! |---|---|
//! | `values`, `places` | expressions, and where their values lie |
//! | `flow`, `patterns` | statements, branches and loops |
//! | `calls` | calls, and what looks along axes |
//! | `closures`, `enums` | closures and functions as values; variants, and `?` |
//! | `operators` | operators, built in or the user's |
//! | `numbers`, `sequences`, `views`, `options`, `standard` | the built-in methods, and the functions of `core` |
//! | `iterators`, `adaptors`, `consumers` | ranges and slices as iterators, what is put around those, and what runs them |
//! | `lengths` | nothing, but it tells which loops are short |

mod adaptors;
mod calls;
mod captures;
mod closures;
mod consumers;
mod enums;
mod flow;
mod iterators;
mod lengths;
mod numbers;
mod operators;
mod options;
mod patterns;
mod places;
mod sequences;
mod standard;
mod values;
mod views;

pub(super) use calls::{Builtin, keeping};
pub(super) use closures::{Callables, Template};
pub(super) use consumers::{Consumer, Ranking};
pub(super) use enums::{enum_type, ordering_type, result_type};
use flow::{Enclosing, Sink};
pub(super) use iterators::{OfIterator, Sort, range_full};
pub(super) use numbers::OfNumber;
pub(super) use options::OfOption;
use places::Place;
pub(super) use sequences::OfSequence;
pub use standard::Standard;
pub(super) use views::OfView;
use xp_ir::{
    Binary, Block, Builder, Constant, Data, Function, Message, Op, Position, Type, Unary, Value,
};

use super::program::Filling;
use super::tree::{Expr, Hole, Kind, Tree};
use crate::fuse::ill_formed;
use crate::{Result, error};

/// `given` has the type of each argument, if some parameters take closures.
pub(super) fn lower(
    tree: &'static Tree,
    fillings: &[Filling],
    given: &[Type],
    callables: &mut Callables,
) -> Result<Function> {
    Lowering::new(tree, fillings, callables, (tree.name, tree.line))
        .finish(|this| this.function(given))
}

struct Lowering<'a> {
    builder: Builder,
    tree: &'static Tree,
    fillings: &'a [Filling],
    callables: &'a mut Callables,
    /// The type of the result. A closure that never returns early may have none.
    result: Option<Type>,
    /// Where each variable lies, once it has been bound.
    variables: Vec<Option<Place>>,
    /// The open loops and labelled blocks.
    enclosing: Vec<Enclosing>,
    /// In the closure of a reduction: where a `return` goes.
    returns: Option<Enclosing>,
    /// The depth of the body of the function or the closure, which has the temporaries that are borrowed.
    outermost: usize,
    /// Whether the receiver that is being lowered is that of a method which may change it.
    is_changing: bool,
    lengths: lengths::Lengths,
    line: u32,
}

impl<'a> Lowering<'a> {
    fn new(
        tree: &'static Tree,
        fillings: &'a [Filling],
        callables: &'a mut Callables,
        (name, line): (&str, u32),
    ) -> Self {
        Self {
            builder: Builder::starting_at(name, Position { file: tree.file.into(), line }),
            tree,
            fillings,
            callables,
            result: None,
            variables: vec![None; tree.variables.len()],
            enclosing: Vec::new(),
            returns: None,
            outermost: 0,
            is_changing: false,
            lengths: lengths::Lengths::default(),
            line,
        }
    }

    /// The function whose result `fill` gives. An error gets the line on which it arose, unless it has one.
    fn finish(mut self, fill: impl FnOnce(&mut Self) -> Result<Value>) -> Result<Function> {
        match fill(&mut self) {
            Ok(result) => self.builder.finish(&[result]).map_err(ill_formed),
            Err(why) if std::mem::replace(&mut self.callables.has_failed, true) => Err(why),
            Err(why) => Err(error!(Definition, "{why}, at {}:{}", self.tree.file, self.line)),
        }
    }

    /// Gives the value that the body yields.
    fn function(&mut self, given: &[Type]) -> Result<Value> {
        if self.tree.never_inline {
            self.builder.never_inline();
        }
        if self.tree.tracks_caller {
            self.builder.track_caller();
        }
        for (position, (name, hole, pattern)) in self.tree.params.iter().enumerate() {
            let param = match &self.fillings[*hole] {
                Filling::WritableSlice(ty) => self.builder.writable_param(name, ty.clone()),
                Filling::Opaque => self.builder.param(name, given[position].clone()),
                _ => self.builder.param(name, self.hole_type(*hole)),
            };
            self.bind(pattern, Place::Value(param))?;
        }
        self.result = Some(self.hole_type(self.tree.result));
        self.body(&self.tree.body)
    }

    fn body(&mut self, body: &Expr) -> Result<Value> {
        match (body, self.result.clone()) {
            (Expr(_, Kind::Block(None, statements, Some(tail))), result)
                if result.is_none() || !tail.is_statement() =>
            {
                statements.iter().try_for_each(|statement| self.statement(statement))?;
                self.body(tail)
            }
            (_, None) => self.value(body),
            (_, Some(result)) if !body.is_statement() => self.value_as(body, &result),
            (_, Some(result)) => {
                self.deliver(body, if result.is_unit() { Sink::Nowhere } else { Sink::Caller })?;
                Ok(self.undefined(result))
            }
        }
    }

    fn result_type(&self) -> Type {
        self.result.clone().expect("a body that returns has the type of its result")
    }

    fn at(&mut self, line: u32) {
        self.line = line;
        self.builder.at(line);
    }

    fn hole_type(&self, hole: Hole) -> Type {
        let (Filling::Type(ty) | Filling::WritableSlice(ty)) = &self.fillings[hole] else {
            unreachable!("it is for a type")
        };
        ty.clone()
    }

    fn hole_constant(&self, hole: Hole) -> Constant {
        let Filling::Constant(constant) = &self.fillings[hole] else {
            unreachable!("it is for a constant")
        };
        constant.clone()
    }

    fn ty(&self, value: Value) -> Type {
        self.builder.type_of(value).clone()
    }

    fn push(&mut self, op: Op, operands: &[Value], blocks: Vec<Block>) -> Result<Vec<Value>> {
        // SAFETY: the IR does what the Rust function does, which rustc has checked or the user has vouched for in
        // `unsafe`. Each index that Rust checks is checked here too.
        unsafe { self.builder.push(op, operands, blocks) }.map_err(ill_formed)
    }

    /// An instruction with one result and no blocks.
    fn op(&mut self, op: Op, operands: &[Value]) -> Result<Value> {
        let result = self.push(op.clone(), operands, Vec::new())?[0];
        self.note_length(&op, operands, result);
        Ok(result)
    }

    fn binary(&mut self, operator: Binary, left: Value, right: Value) -> Result<Value> {
        self.op(Op::Binary(operator), &[left, right])
    }

    fn constant(&mut self, constant: impl Into<Constant>) -> Value {
        self.builder.constant(constant)
    }

    /// The integer or the `bool` of the type `ty` that has the low bits of `bits`.
    fn number(&mut self, ty: Type, bits: u64) -> Result<Value> {
        let constant = Constant::from_bits(ty.clone(), bits);
        Ok(self.constant(
            constant.ok_or_else(|| error!(Definition, "device code cannot count with {ty}"))?,
        ))
    }

    fn undefined(&mut self, ty: Type) -> Value {
        // SAFETY: it stands where Rust has no value: in a `None`, or after code that does not come back.
        self.constant(unsafe { Constant::new(ty, Data::Undefined) })
    }

    fn unit(&mut self) -> Value {
        self.undefined(Type::unit())
    }

    fn tuple(&mut self, parts: &[Value]) -> Result<Value> {
        self.op(
            Op::Aggregate(Type::Tuple(parts.iter().map(|&part| self.ty(part)).collect())),
            parts,
        )
    }

    /// A block that `fill` fills, and which yields what that gives.
    fn block(&mut self, fill: impl FnOnce(&mut Self) -> Result<Vec<Value>>) -> Result<Block> {
        let line = self.line;
        self.builder.open(&[]).map_err(ill_formed)?;
        let yields = fill(self)?;
        self.at(line);
        Ok(self.builder.close(&yields))
    }

    /// A branch without results.
    fn branch(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Result<()>,
        otherwise: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let then = self.block(|this| then(this).map(|()| Vec::new()))?;
        let otherwise = self.block(|this| otherwise(this).map(|()| Vec::new()))?;
        self.push(Op::If, &[condition], vec![then, otherwise]).map(drop)
    }

    /// A branch with one result.
    fn choose(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Result<Value>,
        otherwise: impl FnOnce(&mut Self) -> Result<Value>,
    ) -> Result<Value> {
        let then = self.block(|this| Ok(vec![then(this)?]))?;
        let otherwise = self.block(|this| Ok(vec![otherwise(this)?]))?;
        Ok(self.push(Op::If, &[condition], vec![then, otherwise])?[0])
    }

    /// Runs what `then` adds if the condition holds.
    fn when(&mut self, condition: Value, then: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.branch(condition, then, |_| Ok(()))
    }

    fn not(&mut self, value: Value) -> Result<Value> {
        self.op(Op::Unary(Unary::Not), &[value])
    }

    fn load(&mut self, reference: Value) -> Result<Value> {
        self.op(Op::Load, &[reference])
    }

    /// Fails with the message unless the condition holds.
    fn require(&mut self, holds: Value, message: Message) -> Result<()> {
        self.branch(holds, |_| Ok(()), |this| this.op(Op::Fail(message), &[]).map(drop))
    }

    /// `first && second`
    fn and(
        &mut self,
        first: Value,
        second: impl FnOnce(&mut Self) -> Result<Value>,
    ) -> Result<Value> {
        self.choose(first, second, |this| Ok(this.constant(false)))
    }

    /// `first || second`
    fn or(
        &mut self,
        first: Value,
        second: impl FnOnce(&mut Self) -> Result<Value>,
    ) -> Result<Value> {
        self.choose(first, |this| Ok(this.constant(true)), second)
    }
}
