//! The arguments and settings of one recorded call.

use serde_json::{Value as Json, json};
use xp::{Array, DType, DynArray};

use crate::common::cases::layout;
use crate::common::data::{self, Convert};

pub struct Case {
    pub line: Json,
    pub memories: &'static Json,
}

impl Case {
    pub fn op(&self) -> &str {
        self.line["op"].as_str().unwrap()
    }

    pub fn setting(&self, name: &str) -> &Json {
        &self.line["with"][name]
    }

    pub fn integer(&self, name: &str) -> isize {
        self.setting(name).as_i64().unwrap() as isize
    }

    pub fn shape(&self) -> Vec<usize> {
        data::list(self.setting("shape"))
    }

    /// `None` for all.
    pub fn axes(&self) -> Option<Vec<isize>> {
        match self.setting("axis") {
            Json::Null => None,
            list @ Json::Array(_) => Some(data::list(list)),
            _ => Some(vec![self.integer("axis")]),
        }
    }

    /// That of an argument; in a call without any, that of the result.
    pub fn dtype(&self, at: usize) -> DType {
        data::dtype(self.line["args"].get(at).unwrap_or(&self.line["expect"][0]))
    }

    /// The only owner of its memory.
    pub fn untyped(&self, at: usize) -> DynArray {
        let arg = &self.line["args"][at];
        let values = arg.get("data").unwrap_or_else(|| self.memory(arg));
        let (shape, strides, offset) = layout(arg);
        let memory = data::upload(&json!({"dtype": arg["dtype"], "data": values}));
        memory.as_strided(shape, strides, offset).unwrap()
    }

    pub fn all_untyped(&self) -> Vec<DynArray> {
        (0..self.line["args"].as_array().unwrap().len()).map(|at| self.untyped(at)).collect()
    }

    pub fn array<T: Convert>(&self, at: usize) -> Array<T> {
        self.untyped(at).into_typed().unwrap()
    }

    /// `None` if the argument is an array.
    pub fn number<T: Convert>(&self, at: usize) -> Option<T> {
        let arg = &self.line["args"][at];
        (arg["number"] == true).then(|| T::from_json(&self.memory(arg)[layout(arg).2]))
    }

    fn memory(&self, arg: &Json) -> &Json {
        &self.memories[arg["dtype"].as_str().unwrap()]
    }
}
