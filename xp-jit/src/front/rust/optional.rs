//! Parameters that may be given no array.
//!
//! A launch passes such a parameter as if it were not optional, with zeros for `None`. After the last parameter come the
//! flags that say which are there. So nothing behind the front end knows of optional arrays.

use std::sync::Arc;

use xp_ir::{Builder, Function, Op, Type};

use super::program::Target;
use super::{Arguments, Called, Packer, Program, Value};
use crate::Strided;
use crate::fuse::ill_formed;

impl Program {
    /// The function that takes the values of these parameters, and then their flags. Each of `optional` has a position, and
    /// whether the parameter is an array that may be written.
    pub fn with_flags(&mut self, called: Called, optional: &[(usize, bool)]) -> Called {
        let Target::Function(function) = called.0 else { return called };
        Called(match with_flags(function, optional) {
            Ok(outer) => Target::Function(outer.into()),
            Err(why) => {
                self.refuse(ill_formed(why));
                Target::Refused
            }
        })
    }
}

fn with_flags(function: Arc<Function>, optional: &[(usize, bool)]) -> xp_ir::Result<Function> {
    let (mut builder, params) = (
        Builder::starting_at(function.name(), function.position().clone()),
        &function.body().params,
    );
    let name = |position: usize| function.name_of(params[position]).unwrap_or_default();
    let declare = |(position, &param)| {
        let (ty, is_writable) =
            match (function.type_of(param), optional.iter().find(|one| one.0 == position)) {
                (Type::Option(inner), Some(&(_, writes))) => {
                    (&**inner, writes || function.is_writable(param))
                }
                (ty, _) => (ty, function.is_writable(param)),
            };
        if is_writable {
            builder.writable_param(name(position), ty.clone())
        } else {
            builder.param(name(position), ty.clone())
        }
    };
    let mut arguments: Vec<_> = params.iter().enumerate().map(declare).collect();
    for &(position, _) in optional {
        let parts =
            [builder.param(&format!("has_{}", name(position)), Type::Bool), arguments[position]];
        let option = Op::Aggregate(function.type_of(params[position]).clone());
        // SAFETY: the value is one of its type wherever the flag is set.
        arguments[position] = unsafe { builder.push(option, &parts, Vec::new()) }?[0];
    }
    // SAFETY: the function gets the arguments that it declares.
    let results = unsafe { builder.push(Op::Call(function.clone()), &arguments, Vec::new()) }?;
    builder.finish(&results)
}

impl<'a> Packer<'a> {
    /// A slice, or a view of this rank, or zeros in its place. It gives the flag.
    pub fn optional(
        &mut self,
        name: &'a str,
        array: Option<&'a Strided>,
        writes: bool,
        rank: Option<usize>,
    ) -> bool {
        self.param(name, |packer| match (array, rank) {
            (Some(array), None) => packer.contiguous(array, writes),
            (Some(array), Some(rank)) => packer.strided(array, writes, rank),
            (None, _) => {
                packer
                    .params
                    .push_words(std::iter::repeat_n(0, rank.map_or(2, |rank| 1 + 2 * rank.max(1))));
                Ok(())
            }
        });
        array.is_some()
    }

    /// The flag of an optional parameter.
    pub fn flag(&mut self, is_present: bool) {
        self.push(&[is_present.into()]);
    }
}

impl<'a> Arguments<'a> {
    /// A value that is the same for every element, or zeros in its place. It gives the flag.
    pub fn optional<T: Value>(&mut self, name: &'a str, value: Option<&'a T>) -> bool {
        match value {
            Some(value) => self.value(name, value),
            None => self.whole().param(name, |packer| packer.field_if::<T>(None)),
        }
        value.is_some()
    }
}
