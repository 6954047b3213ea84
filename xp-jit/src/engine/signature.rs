//! The parameters of a body.

use std::sync::Arc;

use crate::DType;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    Fixed(DType),
    Placeholder(char),
    /// A type in C++ that a body in Rust declares. rustc has checked the argument.
    Declared(Arc<str>),
    /// For a body in Rust: the offsets of a layout, in place of an array.
    Position,
}

#[derive(Clone, Debug)]
pub(crate) struct Param {
    pub name: String,
    pub ty: Type,
    /// The body indexes it itself, and it takes no part in broadcasting.
    pub raw: bool,
    /// For a body in Rust: the number of items, if the body takes them as a bundle (include/xp/walk/bundle.cuh).
    pub bundle: Option<u8>,
    /// An output, or an input marked `_non_const`.
    pub written: bool,
}

/// The parameters of a body: its inputs, and then its outputs.
#[derive(Clone, Debug)]
pub(crate) struct Signature {
    pub params: Vec<Param>,
    pub input_count: usize,
}

impl Signature {
    pub(crate) fn inputs(&self) -> &[Param] {
        &self.params[..self.input_count]
    }

    pub(crate) fn outputs(&self) -> &[Param] {
        &self.params[self.input_count..]
    }
}
