//! Functions whose code is text in C++.

use crate::{Constant, Position, Type};

/// A function in C++, which [`Op::Cpp`](crate::Op::Cpp) calls. No pass looks into its code.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cpp {
    /// The name that sources and messages show.
    pub name: String,
    /// Where the code begins.
    pub position: Position,
    /// The name and the type of each parameter.
    pub params: Vec<(String, Type)>,
    /// The type of the result.
    pub result: Type,
    /// The types that the code knows by name.
    pub types: Vec<(String, Type)>,
    /// The constants that the code knows by name.
    pub constants: Vec<(String, Constant)>,
    /// The includes and declarations that the code needs before it.
    pub preamble: String,
    /// The statements.
    pub code: String,
    /// Whether the preamble and the code are compiled only for a GPU. No other device may reach the call.
    pub needs_gpu: bool,
    /// Whether the result follows from the arguments alone, and the call does nothing else.
    pub is_pure: bool,
}
