//! `#[device]` functions whose code is C++.

use std::sync::Arc;

use xp_ir::{Builder, Cpp, Function, Op, Position, Type, Value};

use super::program::Target;
use super::{Called, Program};
use crate::fuse::ill_formed;

impl Program {
    /// A function in C++. If there is a function `elsewhere`, the C++ runs only on NVIDIA's GPUs.
    ///
    /// # Safety
    ///
    /// Both have the signature of one `unsafe fn`, whose callers vouch for the C++.
    pub unsafe fn cpp(&mut self, cpp: Cpp, elsewhere: Option<Called>) -> Called {
        let elsewhere = match elsewhere {
            Some(Called(Target::Function(function))) => Some(function),
            Some(_) => return Called(Target::Refused),
            None => None,
        };
        match calling(cpp, elsewhere) {
            Ok(function) => Called(Target::Function(function.into())),
            Err(why) => {
                self.refuse(ill_formed(why));
                Called(Target::Refused)
            }
        }
    }
}

/// A function of the IR around the C++, so that it can have a rule and be passed as a value, as any other can.
fn calling(cpp: Cpp, elsewhere: Option<Arc<Function>>) -> xp_ir::Result<Function> {
    let mut builder = Builder::starting_at(&cpp.name, cpp.position.clone());
    builder.track_caller();
    let params: Vec<_> =
        cpp.params.iter().map(|(name, ty)| builder.param(name, ty.clone())).collect();
    let push = |builder: &mut Builder, op, operands: &[Value], blocks| {
        // SAFETY: the calls get the function's own arguments, and its caller vouches for the C++.
        unsafe { builder.push(op, operands, blocks) }
    };
    let results = match elsewhere {
        None => push(&mut builder, Op::Cpp(cpp.into()), &params, Vec::new())?,
        Some(function) => {
            let test = Op::Cpp(is_on_cuda(cpp.position.clone()).into());
            let (condition, mut sides) = (push(&mut builder, test, &[], Vec::new())?, Vec::new());
            for call in [Op::Cpp(cpp.into()), Op::Call(function)] {
                builder.open(&[])?;
                let results = push(&mut builder, call, &params, Vec::new())?;
                sides.push(builder.close(&results));
            }
            push(&mut builder, Op::If, &condition, sides)?
        }
    };
    builder.finish(&results)
}

fn is_on_cuda(position: Position) -> Cpp {
    Cpp {
        name: "is_on_cuda".into(),
        position,
        params: Vec::new(),
        result: Type::Bool,
        types: Vec::new(),
        constants: Vec::new(),
        preamble: String::new(),
        code: "return rs::is_cuda;".into(),
        needs_gpu: false,
        is_pure: true,
    }
}
