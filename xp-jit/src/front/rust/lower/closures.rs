//! Closures, and functions that are handed on as values.
//!
//! Rust's type system cannot tell xp anything about the type of a closure. So each closure gets a struct of its own in the IR,
//! which holds what it has captured, and the struct's type says which function a call of it means. A function that takes a
//! closure is lowered anew for each such type.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use xp_ir::{Function, Op, Struct, Type, Value};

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
    /// Its first parameter is a reference to the closure.
    Closure(Arc<Function>),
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
        let (mut captured, mut fields) = (Vec::new(), Vec::new());
        for &variable in closure.captured {
            let place = self.variables[variable].clone().expect("rustc has seen that it is bound");
            let value = if closure.moves { self.read(&place)? } else { self.borrow(&place)? };
            fields.push((self.tree.variables[variable].0.into(), self.ty(value)));
            captured.push(value);
        }
        let ty = self.new_callable_type(fields);
        let name = format!("{}_closure", self.tree.name);
        let function = Lowering::new(self.tree, self.fillings, self.callables, (&name, line))
            .finish(|inner| {
                let own = Place::Memory(inner.builder.param("captured", ty.clone().reference()));
                let params: Vec<_> = closure
                    .params
                    .iter()
                    .map(|&(hole, _)| inner.builder.param("item", inner.hole_type(hole)))
                    .collect();
                for (at, &variable) in closure.captured.iter().enumerate() {
                    let field = inner.part(&own, at)?;
                    let place =
                        if closure.moves { field } else { Place::Memory(inner.read(&field)?) };
                    inner.variables[variable] = Some(place);
                }
                for ((_, pattern), param) in closure.params.iter().zip(params) {
                    inner.bind(pattern, Place::Value(param))?;
                }
                inner.result = closure.result.map(|hole| inner.hole_type(hole));
                inner.body(&closure.body)
            })?;
        self.callables.known.insert(ty.clone(), Callable::Closure(function.into()));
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
            Some(Callable::Closure(function)) => {
                self.apply(&Target::Function(function), None, Some(callee), arguments)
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
