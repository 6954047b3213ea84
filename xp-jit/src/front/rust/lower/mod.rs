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
//! | `numbers`, `sequences`, `iterators` | operators and the built-in methods |

mod calls;
mod flow;
mod iterators;
mod numbers;
mod patterns;
mod places;
mod sequences;
mod values;

pub(super) use calls::{Builtin, OfOption, keeping};
use flow::{Enclosing, Sink};
pub(super) use iterators::{OfIterator, range_full};
pub(super) use numbers::OfNumber;
use places::Place;
pub(super) use sequences::OfSequence;
use xp_ir::{Binary, Block, Builder, Constant, Data, Function, Op, Position, Type, Value};

use super::program::Filling;
use super::tree::{Expr, Hole, Kind, Tree};
use crate::fuse::ill_formed;
use crate::{Result, error};

pub(super) fn lower(tree: &'static Tree, fillings: &[Filling]) -> Result<Function> {
    let builder =
        Builder::starting_at(tree.name, Position { file: tree.file.into(), line: tree.line });
    let variables = vec![None; tree.variables.len()];
    let mut lowering = Lowering {
        builder,
        tree,
        fillings,
        variables,
        enclosing: Vec::new(),
        returns: None,
        outermost: 0,
        line: tree.line,
    };
    match lowering.function() {
        Ok(result) => lowering.builder.finish(&[result]).map_err(ill_formed),
        Err(why) => Err(error!(Definition, "{why}, at {}:{}", tree.file, lowering.line)),
    }
}

struct Lowering<'a> {
    builder: Builder,
    tree: &'static Tree,
    fillings: &'a [Filling],
    /// Where each variable lies, once it has been bound.
    variables: Vec<Option<Place>>,
    /// The open loops and labelled blocks.
    enclosing: Vec<Enclosing>,
    /// In a closure: where a `return` goes.
    returns: Option<Enclosing>,
    /// The depth of the body of the function or the closure, which has the temporaries that are borrowed.
    outermost: usize,
    line: u32,
}

impl Lowering<'_> {
    /// Gives the value that the body yields.
    fn function(&mut self) -> Result<Value> {
        if self.tree.never_inline {
            self.builder.never_inline();
        }
        for (name, hole, pattern) in self.tree.params {
            let param = match &self.fillings[*hole] {
                Filling::WritableSlice(ty) => self.builder.writable_param(name, ty.clone()),
                _ => self.builder.param(name, self.hole_type(*hole)),
            };
            self.bind(pattern, Place::Value(param))?;
        }
        let result = self.hole_type(self.tree.result);
        match &self.tree.body {
            Expr(_, Kind::Block(None, statements, Some(tail))) if !tail.is_statement() => {
                statements.iter().try_for_each(|statement| self.statement(statement))?;
                self.value_as(tail, &result)
            }
            body => {
                self.deliver(body, if result.is_unit() { Sink::Nowhere } else { Sink::Caller })?;
                Ok(self.undefined(result))
            }
        }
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
        Ok(self.push(op, operands, Vec::new())?[0])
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
