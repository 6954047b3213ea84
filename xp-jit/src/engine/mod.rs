//! The engines, which run a front end's [`Body`](body::Body) over a call's arrays.
//!
//! Each of `map`, `reduce`, `rows` and `scan` is a [`Strategy`], and has the same parts: `plan` chooses a
//! schedule for the call's layouts, `source` writes the text of a variant, and `schedules/` has the C++ templates
//! that the text instantiates. [`Engine`] is the launch path that all four share.

pub(crate) mod axes;
pub(crate) mod body;
mod elements;
pub(crate) mod fields;
pub(crate) mod guards;
mod launch;
pub(crate) mod loops;
pub(crate) mod map;
mod parts;
pub(crate) mod reduce;
pub(crate) mod rows;
pub(crate) mod scan;
pub(crate) mod signature;
#[cfg(test)]
mod tests;
pub(crate) mod value;

pub(crate) use launch::{Engine, Strategy};
