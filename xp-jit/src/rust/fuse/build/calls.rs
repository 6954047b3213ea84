//! The steps that are calls: of device functions, of other fused functions, and of what looks along axes.

use super::{Builder, declared};
use crate::rust::fuse::graph::{Along, Kind, Reduction, Reductions};
use crate::rust::fuse::marks;
use crate::rust::fuse::template::{Called, Inlined, Reducer, Stored, What};
use crate::rust::fuse::variables::{Scope, Var};
use crate::{DType, Result, StructType, bail};

impl Builder<'_> {
    pub(super) fn call(
        &mut self,
        scope: &mut Scope,
        name: &'static str,
        code: &str,
        called: Called,
    ) -> Result<()> {
        scope.holds.insert(name, called.result);
        let args = self.listed(scope, code);
        let kind = match called.what {
            What::Function(function) => {
                let comma = if args.is_empty() { "" } else { ", " };
                let call = format!("{function}(_xp{}({}){comma}{code})", self.frame, self.line);
                self.define(scope, name, "auto", &call, false);
                return Ok(());
            }
            What::Fused(function) => return self.inline(scope, name, function, &args),
            What::Coordinate => Kind::Coordinate(self.along(&args)?),
            What::Count => Kind::Count(self.along(&args)?),
            What::Reduction(reducer, ty, bytes) => self.reduction(reducer, ty, bytes, &args)?,
        };
        self.supplied(scope, name, kind);
        Ok(())
    }

    fn inline(
        &mut self,
        outer: &mut Scope,
        name: &str,
        function: Inlined,
        args: &[Var],
    ) -> Result<()> {
        if self.open.contains(&function.id) {
            bail!(
                Definition,
                "`{}` leads back to itself, and device code has no recursion",
                function.name
            );
        }
        self.open.push(function.id);
        let (mut template, caller) = ((function.template)(self.program), (self.frame, self.line));
        let mut scope = self.enter(&template);
        for (param, &arg) in template.params.iter().zip(args) {
            scope.known.insert("_argument".into(), arg);
            scope.holds.insert(param.name, param.holds);
            self.value(&mut scope, param.name, &declared(param), &marks::whole("_argument"));
        }
        self.steps(&mut scope, &mut template)?;
        self.open.pop();
        (self.frame, self.line) = caller;
        outer.known.insert(name.into(), scope.known["_result"]);
        Ok(())
    }

    fn here(&self) -> String {
        format!("{}:{}", self.graph.frames[self.frame].0, self.line)
    }

    /// Of the first two arguments.
    fn along(&self, args: &[Var]) -> Result<Along> {
        let Some(axes) = self.variables[args[1]].axes else {
            bail!(
                Definition,
                "the axes at {} must be known before any kernel runs; use a constant, or a parameter of the type `Axis`",
                self.here()
            );
        };
        Ok(Along { of: self.named(args[0]).node, axes })
    }

    fn reduction(
        &mut self,
        reducer: Reducer,
        ty: String,
        bytes: usize,
        args: &[Var],
    ) -> Result<Kind> {
        let (along, number) = (self.along(args)?, self.graph.reductions.len());
        let combine = args.get(2).map(|&var| self.named(var));
        let mut used = [along.of].into_iter().chain(combine.as_ref().map(|combine| combine.node));
        if used.any(|id| self.graph.nodes[id].is_affected) {
            bail!(
                Definition,
                "`{}` at {} takes a value from a whole array that the function may write; return that value, and reduce it in another call",
                reducer.name(),
                self.here()
            );
        } else if number == Reductions::BITS as usize {
            bail!(Definition, "a fused function can have {number} reductions; split this one");
        }
        let result = if reducer.needs_positions() { "usize" } else { &ty };
        self.graph.reductions.push(Reduction {
            reducer,
            node: self.graph.nodes.len(),
            along,
            operand: self.named(args[0]).name,
            kept: slot(result, bytes),
            ty,
            combine,
            bytes,
        });
        Ok(Kind::Reduced(number))
    }
}

/// A type of which an array can hold any value of this type and size. The engines load one of up to
/// 16 bytes as they do a number.
fn slot(ty: &str, bytes: usize) -> Stored {
    let numbers = [DType::U8, DType::U16, DType::U32, DType::U64, DType::C128];
    let dtype = numbers.into_iter().find(|dtype| dtype.size() >= bytes);
    let dtype =
        dtype.unwrap_or_else(|| DType::Struct(StructType::of_bytes(bytes.next_multiple_of(16))));
    Stored { ty: format!("rs::reduce::Slot<{ty}, {}>", dtype.size()), dtype }
}
