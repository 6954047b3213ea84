//! Closures, and functions that are handed on as values.
//!
//! Rust's type system cannot tell xp anything about the type of a closure. So each closure gets a struct of its own in the IR,
//! which holds what it has captured, and the struct's type says which function a call of it means. A function that takes a
//! closure is lowered anew for each such type.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use xp_ir::{Function, Op, Struct, Type, Value};

use super::captures::Capture;
use super::places::Place;
use super::{Lowering, lower};
use crate::front::rust::program::{Filling, Target};
use crate::front::rust::tree::{Closure, Hole, Tree};
use crate::{Result, bail};

/// What a call of a value means, by the value's type, for all functions of one program.
#[derive(Default)]
pub(in crate::front::rust) struct Callables {
    known: HashMap<Type, Callable>,
    count: usize,
    /// Whether some lowering has failed, and has said where.
    pub(super) has_failed: bool,
}

#[derive(Clone)]
enum Callable {
    /// Its first parameters are the addresses of the variables that it has captured.
    Closure(Arc<Function>, Vec<Capture>),
    /// With the type of its result, if it needs to be told that.
    Named(Target, Option<Type>),
}

/// A function that takes closures.
pub(in crate::front::rust) struct Template {
    tree: &'static Tree,
    fillings: Vec<Filling>,
    /// By the types of the arguments.
    instances: RefCell<HashMap<Vec<Type>, Arc<Function>>>,
}

impl Template {
    pub(in crate::front::rust) fn new(tree: &'static Tree, fillings: Vec<Filling>) -> Self {
        Self { tree, fillings, instances: RefCell::default() }
    }

    pub(super) fn param_types(&self) -> Vec<Option<Type>> {
        let ty = |hole: Hole| match &self.fillings[hole] {
            Filling::Type(ty) | Filling::WritableSlice(ty) => Some(ty.clone()),
            _ => None,
        };
        self.tree.params.iter().map(|param| ty(param.1)).collect()
    }
}

impl Lowering<'_> {
    /// A struct that no other callable has. Sources show only the last part of its name.
    fn new_callable_type(&mut self, fields: Vec<(String, Type)>) -> Type {
        self.callables.count += 1;
        let name = format!("{}::closure", self.callables.count);
        Type::Struct(Struct { name, fields, ..Struct::default() }.into())
    }

    pub(super) fn closure(&mut self, line: u32, closure: &'static Closure) -> Result<Value> {
        let places: Vec<_> = closure
            .captured
            .iter()
            .map(|&variable| {
                self.variables[variable].clone().expect("rustc has seen that it is bound")
            })
            .collect();
        let types: Vec<_> = places.iter().map(|place| self.type_at(place)).collect();
        let name = format!("{}_closure", self.tree.name);
        let function = Lowering::new(self.tree, self.fillings, self.callables, (&name, line))
            .finish(|inner| {
                for (&variable, ty) in closure.captured.iter().zip(types) {
                    let address =
                        inner.builder.param(inner.tree.variables[variable].0, ty.reference());
                    inner.variables[variable] = Some(Place::Memory(address));
                }
                let params: Vec<_> = closure
                    .params
                    .iter()
                    .map(|&(hole, _)| inner.builder.param("item", inner.hole_type(hole)))
                    .collect();
                for ((_, pattern), param) in closure.params.iter().zip(params) {
                    inner.bind(pattern, Place::Value(param))?;
                }
                inner.result = closure.result.map(|hole| inner.hole_type(hole));
                inner.body(&closure.body)
            })?;
        let (mut captures, mut captured, mut fields) = (Vec::new(), Vec::new(), Vec::new());
        for (at, place) in places.iter().enumerate() {
            captures.push(if closure.moves {
                Capture::Copy
            } else {
                Capture::of(&function, function.body().params[at])
            });
            captured.push(self.captured(&captures[at], place)?);
            fields
                .push((self.tree.variables[closure.captured[at]].0.into(), self.ty(captured[at])));
        }
        let ty = self.new_callable_type(fields);
        self.callables.known.insert(ty.clone(), Callable::Closure(function.into(), captures));
        self.op(Op::Aggregate(ty), &captured)
    }

    /// The value that the name of a function or a method stands for.
    pub(super) fn function_value(&mut self, hole: Hole, told: Option<Hole>) -> Result<Value> {
        let Filling::Called(called, _) = &self.fillings[hole] else {
            unreachable!("it is for a callee")
        };
        let (named, ty) = (
            Callable::Named(called.0.clone(), told.map(|hole| self.hole_type(hole))),
            self.new_callable_type(Vec::new()),
        );
        self.callables.known.insert(ty.clone(), named);
        self.op(Op::Aggregate(ty), &[])
    }

    /// Calls the closure or the function in a place, or behind references there.
    pub(super) fn invoke(&mut self, callee: &Place, arguments: &[Value]) -> Result<Value> {
        let callee = self.behind_references(callee.clone())?;
        match self.callables.known.get(&self.type_at(&callee)).cloned() {
            Some(Callable::Closure(function, captures)) => {
                self.with_captures(&callee, &captures, |this, addresses| {
                    this.apply(
                        &Target::Function(function),
                        None,
                        None,
                        &[&addresses, arguments].concat(),
                    )
                })
            }
            Some(Callable::Named(target, told)) => self.apply(&target, told, None, arguments),
            None => bail!(
                Definition,
                "device code cannot call {}; pass a closure or a `#[device]` function",
                self.type_at(&callee)
            ),
        }
    }

    pub(super) fn instance(
        &mut self,
        template: &Template,
        arguments: &[Value],
    ) -> Result<Arc<Function>> {
        let types: Vec<_> = arguments.iter().map(|&argument| self.ty(argument)).collect();
        if let Some(known) = template.instances.borrow().get(&types) {
            return Ok(known.clone());
        }
        let function = Arc::new(lower(template.tree, &template.fillings, &types, self.callables)?);
        template.instances.borrow_mut().insert(types, function.clone());
        Ok(function)
    }
}
