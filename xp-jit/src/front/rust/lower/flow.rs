//! Statements, branches and loops. Their values go to a sink, since each arm and each `break` may give one.

use xp_ir::{Block, Label, Op, Type, Value};

use super::Lowering;
use super::places::Place;
use crate::Result;
use crate::front::rust::program::Filling;
use crate::front::rust::tree::{
    self, Binary, Condition, Expr, Hole, Inner, Kind, Pattern, Statement,
};
use crate::fuse::ill_formed;

/// Where the value of a statement goes.
#[derive(Clone, Copy)]
pub(super) enum Sink {
    Nowhere,
    /// To what this reference points to.
    Variable(Value),
    Caller,
}

/// An open loop or labelled block.
#[derive(Clone, Copy)]
pub(super) struct Enclosing {
    name: tree::Label,
    sink: Sink,
    /// What `break` leaves, and what `continue` leaves.
    exits: [Label; 2],
}

type Arm = (&'static [Condition], Expr);

impl Lowering<'_> {
    pub(super) fn deliver(&mut self, expr: &Expr, sink: Sink) -> Result<()> {
        let line = expr.0;
        self.at(line);
        match expr.1 {
            Kind::Assign(place, operator, value) => self.assign(line, place, operator, value),
            Kind::Block(None, statements, tail) => self.contents(statements, tail, sink),
            Kind::Block(Some(name), statements, tail) => self.scope(|this, label| {
                this.enclosing.push(Enclosing { name, sink, exits: [label; 2] });
                this.contents(statements, tail, sink).map(|()| _ = this.enclosing.pop())
            }),
            Kind::Cases(arms) => self.cases(arms, sink),
            Kind::Loop(name, over, body) => self.repeat(name, over, body, sink),
            Kind::Break(name, value) => {
                let Enclosing { sink, exits, .. } = self.target(name);
                value.map_or(Ok(()), |value| self.deliver(value, sink))?;
                self.exit(exits[0])
            }
            Kind::Continue(name) => self.exit(self.target(name).exits[1]),
            Kind::Return(value) => {
                value.map_or(Ok(()), |value| {
                    self.deliver(value, self.returns.map_or(Sink::Caller, |to| to.sink))
                })?;
                match self.returns {
                    Some(closure) => self.exit(closure.exits[0]),
                    None if value.is_some_and(|value| !value.is_statement()) => Ok(()),
                    None => {
                        let nothing = self.undefined(self.result_type());
                        self.push(Op::Return, &[nothing], Vec::new()).map(drop)
                    }
                }
            }
            Kind::Fail(hole, values) | Kind::Print(hole, values) => {
                let Filling::Message(message) = &self.fillings[hole] else {
                    unreachable!("it is for a message")
                };
                let op =
                    if let Kind::Fail(..) = expr.1 { Op::Fail } else { Op::Print }(message.clone());
                let values = self.owned_values(values)?;
                self.at(line);
                self.op(op, &values).map(drop)
            }
            _ => match sink {
                Sink::Nowhere => self.place(expr).map(drop),
                Sink::Variable(variable) => {
                    self.value(expr).and_then(|value| self.write(&Place::Memory(variable), value))
                }
                Sink::Caller => {
                    let result = self.value_as(expr, &self.result_type())?;
                    self.push(Op::Return, &[result], Vec::new()).map(drop)
                }
            },
        }
    }

    fn contents(
        &mut self,
        statements: &[Statement],
        tail: Option<Inner>,
        sink: Sink,
    ) -> Result<()> {
        statements.iter().try_for_each(|statement| self.statement(statement))?;
        tail.map_or(Ok(()), |tail| self.deliver(tail, sink))
    }

    pub(super) fn statement(&mut self, statement: &Statement) -> Result<()> {
        match statement {
            Statement::Declare(hole, variable) => {
                let reference = self.op(Op::Variable(self.hole_type(*hole)), &[])?;
                self.builder.name(reference, self.tree.variables[*variable].0);
                self.variables[*variable] = Some(Place::Memory(reference));
            }
            Statement::Let(pattern, value, otherwise) => {
                let place = self.place(value)?;
                if let Some(otherwise) = otherwise
                    && let Some(matches) = self.test(pattern, place.clone())?
                {
                    self.branch(
                        matches,
                        |_| Ok(()),
                        |this| this.deliver(otherwise, Sink::Nowhere),
                    )?;
                }
                self.bind(pattern, place)?;
            }
            Statement::Hold(variable, place) => {
                self.variables[*variable] = Some(self.place(place)?)
            }
            Statement::Run(expr) => self.deliver(expr, Sink::Nowhere)?,
        }
        Ok(())
    }

    /// The value is evaluated before the place.
    fn assign(
        &mut self,
        line: u32,
        place: &Expr,
        operator: Option<(Binary, Hole)>,
        value: &Expr,
    ) -> Result<()> {
        let (value, place) = (self.value(value)?, self.place(place)?);
        self.at(line);
        match operator {
            Some(operator) => self.update(operator, &place, value),
            None => self.write(&place, value),
        }
    }

    /// The type of what a `return` gives here.
    pub(super) fn returned_type(&self) -> Type {
        match self.returns {
            Some(Enclosing { sink: Sink::Variable(variable), .. }) => {
                self.type_at(&Place::Memory(variable))
            }
            _ => self.result_type(),
        }
    }

    /// `return value`
    pub(super) fn leave(&mut self, value: Value) -> Result<()> {
        match self.returns {
            Some(Enclosing { sink: Sink::Variable(variable), exits, .. }) => {
                self.write(&Place::Memory(variable), value).and_then(|()| self.exit(exits[0]))
            }
            _ => self.push(Op::Return, &[value], Vec::new()).map(drop),
        }
    }

    fn target(&self, name: tree::Label) -> Enclosing {
        *self
            .enclosing
            .iter()
            .rfind(|one| one.name == name)
            .expect("the macro has resolved the labels")
    }

    pub(super) fn exit(&mut self, label: Label) -> Result<()> {
        self.push(Op::Exit(label), &[], Vec::new()).map(drop)
    }

    /// A block that `fill` can leave by the label.
    pub(super) fn scope(
        &mut self,
        fill: impl FnOnce(&mut Self, Label) -> Result<()>,
    ) -> Result<()> {
        let label = self.builder.label();
        let block = self.block(|this| fill(this, label).map(|()| Vec::new()))?;
        self.push(Op::Scope(label), &[], vec![block]).map(drop)
    }

    /// A loop that `round` can leave by the label.
    pub(super) fn forever(
        &mut self,
        round: impl FnOnce(&mut Self, Label) -> Result<()>,
    ) -> Result<()> {
        let label = self.builder.label();
        let block = self.block(|this| round(this, label).map(|()| vec![this.constant(true)]))?;
        self.push(Op::Loop(label), &[], vec![block]).map(drop)
    }

    fn repeat(
        &mut self,
        name: tree::Label,
        over: Option<(&Pattern, Inner)>,
        body: &Expr,
        sink: Sink,
    ) -> Result<()> {
        let round = |this: &mut Self, label| {
            this.scope(|this, next| {
                this.enclosing.push(Enclosing { name, sink, exits: [label, next] });
                this.deliver(body, Sink::Nowhere).map(|()| _ = this.enclosing.pop())
            })
        };
        let Some((pattern, items)) = over else { return self.forever(round) };
        let items = self.value(items)?;
        self.for_each(items, |this, item, label| {
            this.bind(pattern, Place::Value(item)).and_then(|()| round(this, label))
        })
    }

    /// Where only one condition of an arm can fail, the other arms are its `else`. Otherwise it jumps over them.
    fn cases(&mut self, arms: &[Arm], sink: Sink) -> Result<()> {
        let Some(((conditions, body), others)) = arms.split_first() else { return Ok(()) };
        if conditions.len() <= 1 || others.is_empty() {
            return self.arm(conditions, &|this| this.deliver(body, sink), &|this| {
                this.cases(others, sink)
            });
        }
        self.scope(|this, end| {
            this.arm(
                conditions,
                &|this| this.deliver(body, sink).and_then(|()| this.exit(end)),
                &|_| Ok(()),
            )?;
            this.cases(others, sink)
        })
    }

    fn arm(
        &mut self,
        conditions: &[Condition],
        then: &dyn Fn(&mut Self) -> Result<()>,
        otherwise: &dyn Fn(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let Some((first, rest)) = conditions.split_first() else { return then(self) };
        let (holds, bound) = match first {
            Condition::Test(test) => (Some(self.value(test)?), None),
            Condition::Binds(pattern, place) => (None, Some((pattern, self.place(place)?))),
            Condition::Matches(pattern, place) => {
                let place = self.place(place)?;
                (self.test(pattern, place.clone())?, Some((pattern, place)))
            }
        };
        let taken = |this: &mut Self| {
            bound.map_or(Ok(()), |(pattern, place)| this.bind(pattern, place))?;
            this.arm(rest, then, otherwise)
        };
        match holds {
            Some(holds) => self.branch(holds, taken, otherwise),
            None => taken(self),
        }
    }

    /// A block that combines two values of a type, as the closure of `reduce::with` does.
    pub(super) fn combiner(
        &mut self,
        ty: &Type,
        patterns: &[Pattern],
        body: &Expr,
    ) -> Result<Block> {
        let params = self.builder.open(&[ty.clone(), ty.clone()]).map_err(ill_formed)?;
        let outer = (self.returns, std::mem::replace(&mut self.outermost, self.builder.depth()));
        patterns
            .iter()
            .zip(params)
            .try_for_each(|(pattern, param)| self.bind(pattern, Place::Value(param)))?;
        let result = self.op(Op::Variable(ty.clone()), &[])?;
        self.scope(|this, label| {
            this.returns =
                Some(Enclosing { name: 0, sink: Sink::Variable(result), exits: [label; 2] });
            this.deliver(body, Sink::Variable(result))
        })?;
        (self.returns, self.outermost) = outer;
        let result = self.op(Op::Load, &[result])?;
        Ok(self.builder.close(&[result]))
    }
}
